// The library's operators cannot be replaced, so their operands and results pass through these.
import { Optional } from "@marcbachmann/cel-js";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { int64 } from "./conversions.ts";
import { fail, type Overloads } from "./overloads.ts";

/** Gives equal numbers one form, whatever their types, so that they are found in maps and lists. */
function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [key, canonical(item)]));
  if (value instanceof UnsignedInt) return value.value;
  return typeof value === "number" && Number.isInteger(value) ? BigInt(value) : value;
}

/** The library makes an object of a map, in which the keys 1, "1" and [1] are the same. */
function mapOf(keys: unknown[], values: unknown[]): Map<unknown, unknown> {
  const isKey = (key: unknown): boolean =>
    key instanceof UnsignedInt || ["string", "bigint", "boolean"].includes(typeof key);
  if (!keys.every(isKey)) fail("unsupported_key_type");
  const map = new Map(keys.map((key, index) => [canonical(key), values[index]]));
  return map.size === keys.length ? map : fail("repeated_key");
}

export const OPERANDS: Overloads = {
  "canonical(dyn): dyn": canonical,
  "mapOf(list, list): map": mapOf,
  // Asked whether a list has a field, the library says no. That would hide an object that was sent inside a list.
  "notList(dyn): dyn": (value: unknown) =>
    Array.isArray(value instanceof Optional ? value.orValue(null) : value) ? fail("no_such_overload") : value,
  "inRange(dyn): dyn": (value: unknown) => (typeof value === "bigint" ? int64(value) : value),
  // Text is ordered by its UTF-8 bytes.
  "ordered(dyn): dyn": (value: unknown) => (typeof value === "string" ? Buffer.from(value).toString("latin1") : value),
};
