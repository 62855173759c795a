import type { Value } from "../model/common.ts";

/** JSON found inside telemetry. An integer that a double cannot hold is a `bigint`, so that long ids stay distinct. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** Deeper JSON is treated as plain text, so that code which walks a parsed value may recurse. */
export const MAX_JSON_DEPTH = 128;

/** About 10 MB of ordinary rows. JSON with more values is treated as plain text too. */
export const MAX_JSON_VALUES = 500_000;
/** `[{},{},…]` takes twenty times its size in memory, so many texts under the limit above could still fill it. */
const MIN_CHARACTERS_PER_CONTAINER = 5;
const FEW_CONTAINERS = 4096;

export const isJsonObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

// No JSON text holds a raw lone surrogate once it has crossed UTF-8, and an escaped one would have to be exactly this.
const BIGINT_TAG = "\udbff#int:";

/**
 * Whether parsing would build too much, found without building it, since `JSON.parse` cannot be stopped half way.
 * What such a text says is unknown, so nothing may call it healthy. Check this before any other parser of data too.
 */
export function isTooLargeToParse(text: string): boolean {
  if (text.length <= FEW_CONTAINERS) return false;
  const maxContainers = Math.max(FEW_CONTAINERS, text.length / MIN_CHARACTERS_PER_CONTAINER);
  let values = 0;
  let containers = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfJsonString(text, at) - 1;
    else if (character === "," || character === "{" || character === "[") {
      if (++values > MAX_JSON_VALUES || (character !== "," && ++containers > maxContainers)) return true;
    }
  }
  return false;
}

/** The parsed value, or undefined when the text is not JSON, is nested too deep or is too large to parse. */
export function parseJson(text: string): Json | undefined {
  if (isTooLargeToParse(text)) return undefined;
  try {
    const value = JSON.parse(text) as Json;
    const flaw = flawIn(value, MAX_JSON_DEPTH);
    if (flaw !== "rounded") return flaw ? undefined : value;
    return JSON.parse(quoteUnsafeIntegers(text, BIGINT_TAG), (_key, leaf: unknown) =>
      typeof leaf === "string" && leaf.startsWith(BIGINT_TAG) ? BigInt(leaf.slice(BIGINT_TAG.length)) : leaf,
    ) as Json;
  } catch {
    return undefined;
  }
}

/** Parses only what opens and closes as an object, a list or a string. A failed parse is slow, and SDKs cut text off. */
export const parseIfJson = (text: string): Json | undefined =>
  /^\s*[[{"]/.test(text) && /[\]}"]/.test(text.trimEnd().slice(-1)) ? parseJson(text) : undefined;

/** Whether a parsed value is nested too deep, or holds a number so large that it may have been rounded. */
function flawIn(value: Json, levels: number): "deep" | "rounded" | undefined {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER ? "rounded" : undefined;
  if (typeof value !== "object" || value === null) return undefined;
  if (levels === 0) return "deep";
  let found: "deep" | "rounded" | undefined;
  if (Array.isArray(value)) {
    for (const item of value) if ((found = flawIn(item, levels - 1) ?? found) === "deep") break;
  } else {
    for (const key in value) if ((found = flawIn(value[key] as Json, levels - 1) ?? found) === "deep") break;
  }
  return found;
}

/** Turns each bare integer beyond 2^53 into a string, because Node 20's `JSON.parse` rounds it and hides the source. */
export function quoteUnsafeIntegers(text: string, tag = ""): string {
  const token = /"|-?\d[\d.eE+-]*/g;
  let quoted = "";
  let copiedTo = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [found] = match;
    if (found === '"') {
      token.lastIndex = endOfJsonString(text, match.index);
    } else if (found.length > 15 && /^-?[1-9]\d{15,63}$/.test(found) && !Number.isSafeInteger(Number(found))) {
      quoted += `${text.slice(copiedTo, match.index)}"${tag}${found}"`;
      copiedTo = token.lastIndex;
    }
  }
  return quoted + text.slice(copiedTo);
}

/** The index of the first quote after `open` that no backslash escapes, or -1. */
export function closingQuote(text: string, open: number, quote = '"'): number {
  for (let at = text.indexOf(quote, open + 1); at !== -1; at = text.indexOf(quote, at + 1)) {
    let before = at - 1;
    while (text[before] === "\\") before--;
    if ((at - before) % 2 === 1) return at;
  }
  return -1;
}

/** The index just past the quote that closes the string opened at `open`, or the text's length if it is cut off. */
export const endOfJsonString = (text: string, open: number): number => closingQuote(text, open) + 1 || text.length;

/** Like `JSON.stringify`, with exact big integers. With `sortKeys`, equal values give equal text. */
export function stringifyJson(value: Json, sortKeys = false): string {
  if (sortKeys) return write(value, true);
  try {
    return JSON.stringify(value);
  } catch {
    return write(value, false);
  }
}

function write(value: Json, sortKeys: boolean): string {
  if (typeof value === "bigint") return value.toString();
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += (text && ",") + write(item, sortKeys);
    return `[${text}]`;
  }
  const keys = Object.keys(value);
  for (const key of sortKeys && keys.length > 1 ? keys.sort() : keys) {
    text += `${text && ","}${JSON.stringify(key)}:${write(value[key] ?? null, sortKeys)}`;
  }
  return `{${text}}`;
}

/** An attribute value in JSON's terms. Strings are not parsed, and bytes become base64. */
export function valueToJson(value: Value): Json {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(valueToJson);
  if (value instanceof Map) return Object.fromEntries(Array.from(value, ([key, item]) => [key, valueToJson(item)]));
  return Buffer.from(value).toString("base64");
}

/**
 * JSON as an attribute value, which is also a CEL value. Whole numbers become integers, so that they can index a list,
 * and objects become maps, so that a key such as `constructor` is data.
 */
export function jsonToValue(json: Json = null): Value {
  if (Array.isArray(json)) return json.map(jsonToValue);
  if (isJsonObject(json)) return new Map(Object.entries(json).map(([key, item]) => [key, jsonToValue(item)]));
  return typeof json === "number" && Number.isSafeInteger(json) ? BigInt(json) : json;
}
