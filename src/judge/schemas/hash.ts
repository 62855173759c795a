import { createHash } from "node:crypto";
import { stringifyJson, type JsonObject } from "../../base/json/json.ts";

const hashes = new WeakMap<JsonObject, string>();

/** SHA-256, in hex, of the schema as JSON with sorted keys and no white space. */
export function schemaHash(schema: JsonObject): string {
  let hash = hashes.get(schema);
  if (hash === undefined) {
    hash = createHash("sha256").update(stringifyJson(schema, true)).digest("hex");
    hashes.set(schema, hash);
  }
  return hash;
}
