// Values are compared by their words alone, so that letter case and separators do not hide one.
import { MARKER } from "../../base/text/secret-marker.ts";

/** Scripts that put no space between words, so each character counts as one. */
export const UNSPACED = String.raw`[\p{Ideographic}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]`;
// Published value hashes leave out the characters beyond 16 bits.
const WIDE = String.raw`[\u{10000}-\u{10ffff}]`;
export const LETTER_OR_DIGIT = String.raw`[[\p{L}\p{N}\p{M}]--${UNSPACED}--${WIDE}]`;

/** A run of letters and digits. A decimal number is one word, and so is the marker of a scrubbed secret. */
const WORD = new RegExp(
  String.raw`${LETTER_OR_DIGIT}+(?:(?<=\d)\.(?=\d)${LETTER_OR_DIGIT}+)*|[${UNSPACED}--${WIDE}]|${MARKER.source}`,
  "gv",
);
const PLAIN_WORD = /^[a-z\d]+$/i;
const PADDED_DECIMAL = new RegExp(String.raw`(?<!${LETTER_OR_DIGIT}|\d\.)\d+\.\d*0(?!${LETTER_OR_DIGIT}|\.\d)`, "gv");

/** In JSON that was recorded as text, the letter of an escape is no part of a word. And 84.50 is the 84.5 of a result. */
export function tidied(text: string): string {
  const plain = text.includes("\\") ? text.replaceAll("\\n", "\n").replace(/\\[rt]/g, " ") : text;
  return /\.\d+0|\.0/.test(plain)
    ? plain.replace(PADDED_DECIMAL, (number) => number.replace(/\.?(?<!0)0+$/, ""))
    : plain;
}

/** In lower case. */
export const wordsOf = (text: string): string[] =>
  PLAIN_WORD.test(text) ? [text.toLowerCase()] : (tidied(text).toLowerCase().match(WORD) ?? []);

/** What all spellings of a value have in common. */
export const normalized = (text: string): string => wordsOf(text).join("");

/** A text from its first word to its last, as it is written. */
export function spellingOf(text: string, words: readonly string[]): string {
  const [plain, lower] = [tidied(text), text.toLowerCase()];
  return lower.startsWith(words[0]!) && lower.endsWith(words.at(-1)!) ? plain : spellerOf(text)(0, words.length);
}

/** An account or phone number, or a UUID, that is written in groups. */
const GROUPED_NUMBER =
  /\b[A-Za-f]{0,7}\d[A-Za-f\d]{0,11}(?:[ ().-]{1,2}(?:[A-Za-f]{0,11}\d[A-Za-f\d]{0,11}|[A-Z]{4}|[a-f]{4})\b){2,9}/g;

export const groupedNumbersIn = (text: string): string[] => (/\d\d/.test(text) && text.match(GROUPED_NUMBER)) || [];

/** Gives the words from `from` up to `to` as they are written, with all that stands between them. */
export function spellerOf(text: string): (from: number, to: number) => string {
  let found: RegExpExecArray[] | undefined;
  return (from, to) => {
    found ??= [...tidied(text).matchAll(WORD)];
    const [first, last] = [found[from], found[to - 1]];
    return first && last ? first.input.slice(first.index, last.index + last[0].length) : text;
  };
}
