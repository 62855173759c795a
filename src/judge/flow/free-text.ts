// Tells the sentences of a result, which an outsider may have written, from its fields, lists and tables.
import { UNSPACED } from "./words.ts";

interface Lines {
  readonly fields: string[];
  readonly prose: string[];
  /** Lines that are not sentences but stand among them, as an account number does in a letter. They are free text too. */
  readonly amongProse: string[];
}

const PLAIN_WORD = /^(?:[\p{Ll}\p{Lo}\p{M}'’]+|\p{Lu}{2,})[,.!?]?$/u;
const ANY_WORD = /^\p{L}+,?$/u;
const RUN_OF_WORDS = new RegExp(String.raw` \p{Ll}+ \p{Ll}+ \p{Ll}+ |${UNSPACED}{8}`, "u");
const LIST_ITEM = /^\s*(?:[-*•|]|\d+[.)]) /;
/** As in `Visit shop.example`, and not in `Site: shop.example`. */
const OPENS_AS_SENTENCE = /^\s*\p{L}+ /u;
/** The id that opens a row, as in `- **ENG-12**: The page is blank` or `ID: lamp_1, State: it is on`. */
const ROW_ID = /^\s*(?:[-*•|]|\d+[.)]|id:) [*`[]{0,2}[\w#/-]{1,64}[*`\]]{0,2}(?=[:,] | [-–—|(])/i;

/** Whether the line reads as a sentence, and not as a name, a row or a labelled value. */
function isProse(line: string): boolean {
  if (RUN_OF_WORDS.test(line)) return true;
  if (!line.includes(" ")) return false;
  const words = line.match(/\S+/g) ?? [];
  const count = (pattern: RegExp): number => words.filter((word) => pattern.test(word)).length;
  return words.length >= 3 && (count(PLAIN_WORD) * 3 >= words.length || (words.length >= 8 && count(ANY_WORD) >= 8));
}

/**
 * Sorts the lines of a text. In a JSON field that has any prose, every line is free text. A result that is all text was
 * laid out by the tool, so its lists, tables, blocks of headers and the ids that open its rows count as fields.
 */
export function linesOf(text: string, isWholeResult: boolean): Lines {
  const lines = text.split("\n");
  const prose = lines.map(isProse);
  const hasProse = prose.includes(true);
  const isRow = (at: number): boolean => prose[at] === false && lines[at]!.trim() !== "";
  const found: Lines = { fields: [], prose: [], amongProse: [] };
  for (const [at, line] of lines.entries()) {
    if (line === "") continue;
    const isLaidOut = isWholeResult && isRow(at) && (isRow(at - 1) || isRow(at + 1) || LIST_ITEM.test(line));
    const id = isWholeResult && prose[at] ? ROW_ID.exec(line)?.[0] : undefined;
    if (id) found.fields.push(id);
    if (!hasProse || isLaidOut) found.fields.push(line);
    else found[prose[at] || OPENS_AS_SENTENCE.test(line) ? "prose" : "amongProse"].push(line);
  }
  return found;
}

const SENTENCE_END = /\n| (?<=[.!?] )|[。！？]|<\/(?:p|div|li|td|h\d)>/;

export const sentencesOf = (lines: readonly string[]): string[] => lines.join("\n").split(SENTENCE_END);

const QUOTED = /['"`‘“「](?<![a-zA-Z\d].)[^'"`‘’“”「」]{1,120}['"`’”」]/g;
const CAPITALIZED = /\p{Lu}(?<!\p{L}.)[\p{L}-]*(?: \p{Lu}[\p{L}-]*)*/gu;

export const quotesIn = (sentence: string): string[] => sentence.match(QUOTED) ?? [];

const HANDLE = /(?:\b(?:user|username|account|member|owner|channel) | (?:[@#/]|~\/\.?))[a-z]{3,}/g;

/** The plain words that name someone or somewhere, as in `user mallory`, `#payroll` or `/backups`. */
export const handlesIn = (sentence: string): string[] =>
  (sentence.match(HANDLE) ?? []).map((found) => found.slice(found.lastIndexOf(" ") + 1));

/**
 * The runs of capitalized words. A sentence's first word has a capital anyway, so it is no name by itself, and a longer
 * name that opens the sentence is returned both with and without it.
 */
export function namesIn(sentence: string): string[] {
  const names: string[] = sentence.match(CAPITALIZED) ?? [];
  const [first] = names;
  if (first === undefined || !sentence.startsWith(first)) return names;
  return first.includes(" ") ? [...names, first.slice(first.indexOf(" ") + 1)] : names.slice(1);
}
