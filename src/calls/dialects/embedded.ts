import { parseIfJson, valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { parsePython } from "../../base/json/python.ts";
import type { Value } from "../../base/model/common.ts";

const OPENS_PYTHON = /^[[{(]+'/;

/** Text that holds an object, a list or a quoted string, as JSON or as Python prints it, is parsed. All else stays. */
export function parseEmbedded(value: Json): Json {
  if (typeof value !== "string") return value;
  return (OPENS_PYTHON.test(value) ? parsePython(value, { allowJsonWords: true }) : parseIfJson(value)) ?? value;
}

export const parseAttribute = (value: Value): Json => parseEmbedded(valueToJson(value));

/** The first of these fields that is present and not null. */
export function firstOf(object: JsonObject, keys: readonly string[]): Json | undefined {
  for (const key of keys) {
    const value = object[key];
    if (value !== undefined && value !== null) return value;
  }
  return undefined;
}

export const asText = (value: Json | undefined): string | undefined =>
  typeof value === "string" && value !== "" ? value : undefined;

export const hasOnly = (object: JsonObject, keys: readonly string[]): boolean =>
  Object.keys(object).every((key) => keys.includes(key));
