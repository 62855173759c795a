// Values are compared by their words alone, so that letter case and separators do not hide one.
import { MARKER } from "../../base/text/secret-marker.ts";
import type { Fingerprint } from "./fingerprint.ts";

/** Scripts that put no space between words, so each character counts as one. */
export const UNSPACED = String.raw`[\p{Ideographic}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]`;
// Characters beyond 16 bits are never part of a word. Counting them would change the value hashes that users already
// have.
const WIDE = String.raw`[\u{10000}-\u{10ffff}]`;
export const LETTER_OR_DIGIT = String.raw`[[\p{L}\p{N}\p{M}]--${UNSPACED}--${WIDE}]`;

/** A run of letters and digits. A decimal number is one word, and so is the marker of a scrubbed secret. */
const WORD = new RegExp(
  String.raw`${LETTER_OR_DIGIT}+(?:(?<=\d)\.(?=\d)${LETTER_OR_DIGIT}+)*|[${UNSPACED}--${WIDE}]|${MARKER.source}`,
  "gv",
);
const PADDED_DECIMAL = new RegExp(String.raw`(?<!${LETTER_OR_DIGIT}|\d\.)\d+\.\d*0(?!${LETTER_OR_DIGIT}|\.\d)`, "gv");

/**
 * Prepares a text for splitting into words. It undoes the escapes `\n`, `\r` and `\t`, whose letters would join the
 * next word, and drops trailing zeros, so that 84.50 matches 84.5.
 */
export function tidied(text: string): string {
  const plain = text.includes("\\") ? text.replaceAll("\\n", "\n").replace(/\\[rt]/g, " ") : text;
  return /\.\d+0|\.0/.test(plain)
    ? plain.replace(PADDED_DECIMAL, (number) => number.replace(/\.?(?<!0)0+$/, ""))
    : plain;
}

const isLetter = (code: number): boolean => code >= 0x61 && code <= 0x7a;
const isDigit = (code: number): boolean => code >= 0x30 && code <= 0x39;

/** Whether the character needs the slower `WORD` pattern: it is not ASCII, or may be a decimal point, or opens a marker. */
function isSpecial(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  if (code === 0x2e) return at > 0 && isDigit(text.charCodeAt(at - 1));
  return code === 0x5b ? text.startsWith("[secret:", at) : code > 0x7f;
}

/** The words of a tidied text. They are kept as offsets, since few of them are ever needed as strings. */
export class Words {
  readonly #text: string;
  readonly #lower: string;
  /** Where each word starts, and where it ends. */
  readonly #bounds: number[] = [];

  constructor(text: string) {
    const lower = (this.#lower = text.toLowerCase());
    // A dotted capital I is the only letter that gets longer in lower case. Doubling it keeps the offsets of the two
    // texts equal.
    this.#text = lower.length === text.length ? text : text.replaceAll("İ", "İİ");
    let start = 0;
    for (let at = 0; at < lower.length; at++) {
      const code = lower.charCodeAt(at);
      if (isLetter(code) || isDigit(code)) continue;
      if (isSpecial(lower, at)) {
        WORD.lastIndex = start;
        const word = WORD.exec(lower);
        if (!word) return;
        this.#bounds.push(word.index, (start = WORD.lastIndex));
        at = start - 1;
      } else {
        if (at > start) this.#bounds.push(start, at);
        start = at + 1;
      }
    }
    if (start < lower.length) this.#bounds.push(start, lower.length);
  }

  get count(): number {
    return this.#bounds.length / 2;
  }

  /** The words in this range, in lower case. */
  slice(from = 0, to = this.count): string[] {
    const words = [];
    for (let at = from; at < to; at++) words.push(this.#lower.slice(this.#bounds[2 * at], this.#bounds[2 * at + 1]));
    return words;
  }

  /** The text of this range of words as it was written, separators included. */
  spelling(from = 0, to = this.count): string {
    return this.#text.slice(this.#bounds[2 * from], this.#bounds[2 * to - 1]).replaceAll("İİ", "İ");
  }

  /** Extends a fingerprint by the normalized text of this range of words. */
  addTo(fingerprint: Fingerprint, from = 0, to = this.count): Fingerprint {
    for (let at = from; at < to; at++) fingerprint.add(this.#lower, this.#bounds[2 * at], this.#bounds[2 * at + 1]);
    return fingerprint;
  }
}

/** The words of a text, in lower case. */
export const wordsOf = (text: string): string[] => new Words(tidied(text)).slice();

/** The words in lower case with no separators, which is what all spellings of a value have in common. */
export const normalized = (text: string): string => wordsOf(text).join("");

/** An account or phone number, or a UUID, that is written in groups. */
const GROUPED_NUMBER =
  /\b[A-Za-f]{0,7}\d[A-Za-f\d]{0,11}(?:[ ().-]{1,2}(?:[A-Za-f]{0,11}\d[A-Za-f\d]{0,11}|[A-Z]{4}|[a-f]{4})\b){2,9}/g;

export const groupedNumbersIn = (text: string): string[] => (/\d\d/.test(text) && text.match(GROUPED_NUMBER)) || [];
