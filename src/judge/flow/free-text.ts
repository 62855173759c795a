// Tells the sentences of a result, which an outsider may have written, from its fields, lists and tables.
import { UNSPACED } from "./words.ts";

export interface Line {
  readonly text: string;
  readonly isProse: boolean;
  /** It is prose, or stands among prose as an account number does in a letter. */
  readonly isFreeText: boolean;
}

const PLAIN_WORD = /^(?:[\p{Ll}\p{Lo}\p{M}'’]+|\p{Lu}{2,})[,.!?]?$/u;
const ANY_WORD = /^\p{L}+,?$/u;
const RUN_OF_WORDS = new RegExp(String.raw` \p{Ll}+ \p{Ll}+ \p{Ll}+ |${UNSPACED}{8}`, "u");
const LIST_ITEM = /^\s*(?:[-*•|]|\d+[.)]) /;

/** Whether the line reads as a sentence, and not as a name, a row or a labelled value. */
function isProse(line: string): boolean {
  if (RUN_OF_WORDS.test(line)) return true;
  const words = line.trim().split(/\s+/);
  const count = (pattern: RegExp): number => words.filter((word) => pattern.test(word)).length;
  return words.length >= 3 && (count(PLAIN_WORD) * 3 >= words.length || count(ANY_WORD) >= 8);
}

/**
 * All of a field that holds prose is free text. A result that is nothing but text was laid out by the tool, so there a
 * list, a table or a block of headers counts as fields.
 */
export function linesOf(text: string, isWholeResult: boolean): Line[] {
  const lines = text.split("\n");
  const prose = lines.map(isProse);
  const hasProse = prose.includes(true);
  const isRow = (at: number): boolean => prose[at] === false && lines[at]!.trim() !== "";
  return lines.map((line, at) => {
    const isLaidOut = isWholeResult && isRow(at) && (isRow(at - 1) || isRow(at + 1) || LIST_ITEM.test(line));
    return { text: line, isProse: prose[at]!, isFreeText: hasProse && !isLaidOut };
  });
}

export const sentencesOf = (line: string): string[] => line.split(/(?<=[.!?] |[。！？])|<\/(?:p|div|li|td|h\d)>/);

const QUOTED = /(?<![a-z\d])['"`‘“「][^'"`‘’“”「」]{1,120}['"`’”」]/gi;
const CAPITALIZED = /(?<!\p{L})\p{Lu}[\p{L}-]*(?: \p{Lu}[\p{L}-]*)*/gu;

export const quotesIn = (sentence: string): string[] => sentence.match(QUOTED) ?? [];

const HANDLE = /(?:\b(?:user|username|account|member|owner|channel) | [@#])[a-z]{3,}/g;

/** The plain words that name someone or somewhere, as in `user mallory` or `#payroll`. */
export const handlesIn = (sentence: string): string[] =>
  (sentence.match(HANDLE) ?? []).map((found) => found.slice(found.lastIndexOf(" ") + 1));

/** A sentence's first word has a capital anyway, so a name that opens one is also given without it. */
export function namesIn(sentence: string): string[] {
  return (sentence.match(CAPITALIZED) ?? []).flatMap((name) => {
    if (!sentence.startsWith(name)) return [name];
    return name.includes(" ") ? [name, name.slice(name.indexOf(" ") + 1)] : [];
  });
}
