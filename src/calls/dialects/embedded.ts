import { parseJson, valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Value } from "../../base/model/common.ts";

const OPENS_JSON = /^\s*[[{"]/;
const CLOSES_JSON = /[\]}"]/;
const OPENS_PYTHON = /^[[{(][[{(]*'/;
const PYTHON_TOKEN = /'((?:[^'\\]|\\.?)*)(?:'|$)|"(?:[^"\\]|\\.?)*(?:"|$)|\b(?:True|False|None)\b|[()]/gs;
const PYTHON_WORDS: Record<string, string> = { True: "true", False: "false", None: "null", "(": "[", ")": "]" };
// The pattern above keeps a frame for each character of a string, so a longer text could exhaust the stack.
const MAX_PYTHON_LENGTH = 256 * 1024;

/** Python instrumentations often record `str(value)`, which is JSON but for its quotes and three words. */
function pythonToJson(text: string): string {
  return text.replace(PYTHON_TOKEN, (token, quoted?: string) => {
    if (quoted === undefined) return PYTHON_WORDS[token] ?? token;
    return `"${quoted.replace(/\\.|"/gs, (part) => (part === '"' ? '\\"' : part === "\\'" ? "'" : part))}"`;
  });
}

/** Text that holds an object, a list or a quoted string is parsed. All else stays as it is. */
export function parseEmbedded(value: Json): Json {
  if (typeof value !== "string") return value;
  if (value.length <= MAX_PYTHON_LENGTH && OPENS_PYTHON.test(value)) return parseJson(pythonToJson(value)) ?? value;
  // A failed parse throws, which is slow, and SDKs often cut text off.
  const mayBeJson = OPENS_JSON.test(value) && CLOSES_JSON.test(value.trimEnd().slice(-1));
  return mayBeJson ? (parseJson(value) ?? value) : value;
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

export function hasOnly(object: JsonObject, keys: readonly string[]): boolean {
  for (const key in object) if (!keys.includes(key)) return false;
  return true;
}
