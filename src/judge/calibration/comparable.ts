import type { Json } from "../../base/json/json.ts";
import { isScrubbed } from "../../base/text/secret-marker.ts";
import { PLACEHOLDERS } from "../../calls/fields/vocabulary.ts";
import { readTimestamp } from "./timestamps.ts";

const MAX_ID_LENGTH = 256;
const MAX_VALUE_LENGTH = 64;
const MAX_VALUE_WORDS = 4;
const TRUTH = new Map(Object.entries({ true: "1", yes: "1", y: "1", false: "0", no: "0", n: "0" }));
const NUMBER = /^[$€£¥]?\s?([+-]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?(?:e[+-]?\d+)?)\s?%?$/;
const MASKED = /\*\*|••|xxx/;

/** An id in the one spelling that is compared, or undefined for a value that identifies nothing. */
export function comparableId(value: Json | undefined): string | undefined {
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  if (typeof value !== "string" || value.length > MAX_ID_LENGTH) return undefined;
  const id = value.trim().toLowerCase();
  return id === "" || PLACEHOLDERS.has(id) || MASKED.test(id) ? undefined : id;
}

/**
 * A value in a form that is equal for immaterial differences, or undefined for one that is no evidence: free text, a
 * timestamp, a placeholder or a scrubbed secret. The first character is its kind, `n` for a number or a truth value
 * and `t` for text, since a code against a label (`2` and `"approved"`) cannot be compared.
 */
export function comparableValue(value: Json | undefined): string | undefined {
  if (typeof value === "boolean") return value ? "n1" : "n0";
  // Most numbers need no rounding.
  if (typeof value === "number" && Math.abs(value) >= 1 && Math.round(value * 100) / 100 === value) return `n${value}`;
  if (typeof value === "number" || typeof value === "bigint") return comparableNumber(String(value));
  if (typeof value !== "string" || value.length > MAX_VALUE_LENGTH || isScrubbed(value)) return undefined;
  const text = value.trim().toLowerCase();
  if (PLACEHOLDERS.has(text) || MASKED.test(text) || text.includes("://")) return undefined;
  const truth = TRUTH.get(text);
  if (truth !== undefined) return `n${truth}`;
  if (/\d/.test(text)) {
    const number = NUMBER.exec(text)?.[1];
    if (number) return comparableNumber(number.replaceAll(",", ""));
    if (readTimestamp(value) !== undefined) return undefined;
  }
  if (/^[a-z]+$/.test(text)) return `t${text}`;
  const words = text.normalize("NFKC").match(/[\p{L}\p{M}\p{N}]+[+]*|-$/gu) ?? [];
  return words.length === 0 || (words.length > MAX_VALUE_WORDS && /\s/.test(text)) ? undefined : `t${words.join("")}`;
}

/** To the cent, or to three digits below 1, so that rounding and floating-point dust do not count. */
function comparableNumber(text: string): string {
  if (/^-?[1-9]\d*$/.test(text)) return `n${text}`;
  const number = Number(text);
  return `n${Number(Math.abs(number) < 1 ? number.toPrecision(3) : number.toFixed(2))}`;
}
