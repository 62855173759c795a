import { MARKER } from "../../base/text/secret-marker.ts";

/** A run of letters and digits. Values are compared by their words alone, so case and separators do not hide one. */
export interface Word {
  /** In lower case. */
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

/** Scripts that put no space between words, so each character counts as one. */
export const UNSPACED = String.raw`[\p{Ideographic}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]`;
// Published value hashes leave out the characters beyond 16 bits.
const WIDE = String.raw`[\u{10000}-\u{10ffff}]`;
export const LETTER_OR_DIGIT = String.raw`[[\p{L}\p{N}\p{M}]--${UNSPACED}--${WIDE}]`;

/** A decimal number is one word, and so is the marker of a scrubbed secret. */
const WORD = new RegExp(
  String.raw`${LETTER_OR_DIGIT}+(?:(?<=\d)\.(?=\d)${LETTER_OR_DIGIT}+)*|[${UNSPACED}--${WIDE}]|${MARKER.source}`,
  "gv",
);
const DECIMAL = /^\d+\.\d+$/;

/** In JSON that was recorded as text, the letter of an escape is not part of the next word. Positions stay the same. */
export const withoutEscapes = (text: string): string => text.replaceAll("\\n", " \n").replace(/\\[rt]/g, "  ");

export function wordsOf(text: string): Word[] {
  const plain = withoutEscapes(text);
  let position = 0;
  return (plain.match(WORD) ?? []).map((written) => {
    const start = plain.indexOf(written, position);
    position = start + written.length;
    // 84.50 in a sentence is the 84.5 of a JSON result.
    const word = written.endsWith("0") && DECIMAL.test(written) ? written.replace(/\.?(?<!0)0+$/, "") : written;
    return { text: word.toLowerCase(), start, end: start + word.length };
  });
}

/** What all spellings of a value have in common. */
export const joined = (words: readonly Word[]): string => words.map((word) => word.text).join("");

export const normalized = (text: string): string => joined(wordsOf(text));

/** The words as they stand in `text`, with all that is between them. */
export const spellingOf = (words: readonly Word[], text: string): string =>
  text.slice(words[0]?.start, words.at(-1)?.end);
