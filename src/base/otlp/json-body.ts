import { endOfJsonString, quoteUnsafeIntegers } from "../json/json.ts";
import { MAX_VALUES, tooMany } from "./decoding.ts";
import { Refusal } from "./request.ts";

/** The limit on `{`, `[` and `,` in a body. One attribute has four of them. */
const MAX_STRUCTURE = 4 * MAX_VALUES;
const BARE_LONG_INTEGER = /[:,[]\s{0,200}-?\d{16}/;

/** Parses a request body, with 64-bit integers exact. */
export function parseJsonBody(body: Uint8Array): unknown {
  const text = new TextDecoder().decode(body);
  if (text.length > MAX_STRUCTURE) checkStructure(text);
  try {
    return JSON.parse(BARE_LONG_INTEGER.test(text) ? quoteUnsafeIntegers(text) : text);
  } catch {
    // The parser's own message quotes the body.
    throw new Refusal("malformed", "the body is not valid JSON, or is cut off");
  }
}

/**
 * Refuses a body with too many objects before it is parsed. `JSON.parse` cannot be stopped half way, and `[{},{},…]`
 * takes twenty times its size in memory.
 */
function checkStructure(text: string): void {
  const token = /["{[,]/g;
  let count = 0;
  while (token.test(text)) {
    if (text[token.lastIndex - 1] === '"') token.lastIndex = endOfJsonString(text, token.lastIndex - 1);
    else if (++count > MAX_STRUCTURE) throw tooMany(MAX_STRUCTURE, "JSON objects, arrays and commas");
  }
}
