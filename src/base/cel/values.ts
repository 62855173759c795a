import type { Json } from "../json/json.ts";
import type { Value } from "../model/common.ts";

/**
 * JSON as a CEL value. Whole numbers become ints, so that they can index a list, and objects become maps, so that a
 * key such as `constructor` is data. `Attributes` and their values are CEL values as they are.
 */
export function jsonToCel(json: Json | undefined): Value {
  if (json === undefined) return null;
  if (typeof json === "number") return Number.isSafeInteger(json) ? BigInt(json) : json;
  if (typeof json !== "object" || json === null) return json;
  if (Array.isArray(json)) return json.map(jsonToCel);
  return new Map(Object.entries(json).map(([key, item]) => [key, jsonToCel(item)]));
}
