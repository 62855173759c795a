import { hash } from "node:crypto";
import { stringifyJson, type JsonObject } from "../../base/json/json.ts";

const hashes = new WeakMap<JsonObject, string>();

/** SHA-256, in hex, of the schema as JSON with sorted keys and no white space. */
export function schemaHash(schema: JsonObject): string {
  if (!hashes.has(schema)) hashes.set(schema, hash("sha256", stringifyJson(schema, true)));
  return hashes.get(schema)!;
}
