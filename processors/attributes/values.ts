// What the Collector makes of an attribute's value, so that both programs give the same result.
import { createHash } from "node:crypto";
import { stringifyJson, valueToJson } from "../../src/base/json/json.ts";
import type { Value } from "../../src/base/model/common.ts";
import { isInt64, parseDouble, parseInteger } from "../../src/base/text/numbers.ts";

export function asText(value: Value): string {
  const json = valueToJson(value) ?? "";
  return typeof json === "object" ? stringifyJson(json, true) : String(json);
}

function asInt(value: Value): Value {
  let integer: bigint | undefined;
  if (typeof value === "string") integer = parseInteger(value);
  else if (typeof value === "boolean") integer = BigInt(value);
  else if (typeof value === "number" && Number.isFinite(value)) integer = BigInt(Math.trunc(value));
  return integer !== undefined && isInt64(integer) ? integer : value;
}

function asDouble(value: Value): Value {
  if (typeof value === "string") return parseDouble(value) ?? value;
  return typeof value === "bigint" || typeof value === "boolean" ? Number(value) : value;
}

/** A value that cannot be converted stays as it is. */
export const CONVERSIONS = { string: asText, int: asInt, double: asDouble };

function bytesOf(value: string | boolean | bigint | number): Buffer {
  if (typeof value === "string") return Buffer.from(value);
  if (typeof value === "boolean") return Buffer.of(Number(value));
  const bytes = Buffer.alloc(8);
  if (typeof value === "bigint") bytes.writeBigInt64LE(value);
  else bytes.writeDoubleLE(value);
  return bytes;
}

/** SHA-256 in hex. A list, a map, bytes and the empty value become empty text. */
export const hashOf = (value: Value): string =>
  typeof value === "object" ? "" : createHash("sha256").update(bytesOf(value)).digest("hex");
