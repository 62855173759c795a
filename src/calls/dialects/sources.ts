import { isJsonObject, stringifyJson, type Json } from "../../base/json/json.ts";
import type { Attributes, Value } from "../../base/model/common.ts";
import { valueAtPath } from "../../sdk/tools/template.ts";
import { parseAttribute } from "./embedded.ts";

/** Values that stand for "not recorded". */
const PLACEHOLDERS = ["", "__REDACTED__", "<REDACTED>", "[REDACTED]", "<not specified>"];

/** A path with dots may also be one key. */
const fieldAt = (holder: Json, path: string): Json | undefined =>
  isJsonObject(holder) && Object.hasOwn(holder, path) ? holder[path] : valueAtPath(holder, path);

/**
 * What a source names: `key` is an attribute, `key#a.b` a field of the JSON in it, and `key#` all of that JSON.
 * Undefined where nothing was recorded.
 */
export function valueAt(attributes: Attributes, source: string): Value | undefined {
  const split = source.indexOf("#");
  let value = attributes.get(split === -1 ? source : source.slice(0, split));
  if (value !== undefined && split !== -1) {
    const field = fieldAt(parseAttribute(value), source.slice(split + 1));
    value = typeof field === "object" && field !== null ? stringifyJson(field) : field;
  }
  return typeof value === "string" && PLACEHOLDERS.includes(value) ? undefined : (value ?? undefined);
}

/** A string, number or boolean as text. */
export const asPlainText = (value: Value | undefined): string | undefined =>
  value === undefined || typeof value === "object" ? undefined : String(value);
