import { isIdentifier } from "../../base/model/names.ts";
import { hasRecordId } from "./record-ids.ts";
import { GRAMMAR, UNSPACED_ROLES, VOCABULARY } from "./vocabulary.ts";

export type Hash = (text: string) => string;

/** Longer text is never a name, so none of the tests here looks at it. */
export const MAX_NAME_LENGTH = 200;

const HASHED = /^h_[0-9a-f]{16}$/;

export const isHashed = (text: string): boolean => HASHED.test(text);

/** Stands in for text that may not leave. Equal texts stay equal, and a second pass changes nothing. */
export const hashed = (text: string, hash: Hash): string => (isHashed(text) ? text : `h_${hash(text)}`);

const WORD = /v\d{1,2}(?:(?:alpha|beta)\d?)?|[A-Z]{2,}(?:ing|s)(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^ ._:/-]/g;
const API_VERSION = /^v\d/;
const ENDINGS = ["s", "es", "ed", "ing", "er", "ers", "or", "ors"];

/** Undoes English spelling too: "creating", "running", "queries". */
const isKnownStem = (stem: string): boolean =>
  stem.length > 2 &&
  [stem, `${stem}e`, stem.replace(/(.)\1$/, "$1"), stem.replace(/i$/, "y")].some((word) => VOCABULARY.has(word));

function isKnownWord(written: string): boolean {
  const word = written.toLowerCase();
  if (VOCABULARY.has(word) || API_VERSION.test(word)) return true;
  return ENDINGS.some((ending) => word.endsWith(ending) && isKnownStem(word.slice(0, -ending.length)));
}

/** Whether every word is in the vocabulary, however the words are joined: `tools/call`, `tool-calls`, `endTurn`. */
export const isKnown = (text: string): boolean =>
  text.length <= MAX_NAME_LENGTH && (text.match(WORD)?.every(isKnownWord) ?? false);

export const hasKnownWord = (text: string): boolean =>
  text.match(WORD)?.some((word) => word.length > 2 && isKnownWord(word)) ?? false;

const MAX_UNKNOWN_WORDS = 2;

/** Whether words form a name, as "Acme Billing Agent" does. In a sentence, the known words are mostly those of grammar. */
export function isPhraseName(text: string): boolean {
  const words = text.split(" ").filter((word) => !GRAMMAR.has(word.toLowerCase()));
  const known = words.filter(hasKnownWord).length;
  return known > 0 && words.length - known <= MAX_UNKNOWN_WORDS;
}

/** The start of a name such as `jira_to_slack`. With more words before the connector, it may be an order about someone. */
const CONNECTED = /^[^ _-]+[ _-](?:to|into|from|via|and|or)[ _-]/i;

/**
 * Whether words with hyphens or underscores between them read as a sentence, as `jane-has-diabetes` does. A name is
 * short or ends in a known noun, and where it has grammar, it has little else that is unknown.
 */
export function isJoinedSentence(text: string): boolean {
  const words = text.match(/[^ _-]+/g) ?? [];
  const rest = words.filter((word) => !GRAMMAR.has(word.toLowerCase()));
  const isUnknown = (word: string): boolean => !hasKnownWord(word) && !/^v?\d+$/.test(word);
  const grammar = words.length - rest.length;
  if (grammar === 1 && CONNECTED.test(text)) return rest.slice(1).filter(isUnknown).length >= MAX_UNKNOWN_WORDS;
  const unknown = rest.filter(isUnknown).length;
  if (grammar > 0) return unknown >= MAX_UNKNOWN_WORDS;
  return words.length > 3 && unknown > MAX_UNKNOWN_WORDS && !hasKnownWord(words.at(-1)!);
}

const IDEOGRAPHS = /[\p{sc=Han}\p{sc=Hangul}]/gu;
const UNSPACED_LETTERS =
  /[\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]/gu;
const UNSPACED_ROLE = new RegExp(`(?:${UNSPACED_ROLES.join("|")})$`);
/** About two words, counting three letters as one ideograph. */
const MAX_UNSPACED_LENGTH = 4;

/** Where no spaces show how many words there are, a name is a few characters and a role, such as "assistant". */
export function isUnspacedSentence(text: string): boolean {
  const rest = text.replace(UNSPACED_ROLE, "");
  const length = (rest.match(IDEOGRAPHS)?.length ?? 0) + (rest.match(UNSPACED_LETTERS)?.length ?? 0) / 3;
  return length > (rest !== text || hasKnownWord(text) ? MAX_UNSPACED_LENGTH : 0);
}

const SYMBOL = /^[A-Za-z_$*][\w$]*(?:(?:\.|::|#)[A-Za-z_$][\w$]*)*$/;

/** Text that a program could use as a symbol: `TypeError`, `ECONNRESET`, `java.net.SocketException`. No hyphens. */
export const isSymbol = (text: string): boolean =>
  text.length <= MAX_NAME_LENGTH && SYMBOL.test(text) && !hasRecordId(text);

const JOINED_WORDS = /[a-z][A-Z._:#]|[._:#][a-z]|[A-Z]{2}[a-z]/;
const NUMBER_PART = /[._]\d+(?![A-Za-z\d])/;

/** A symbol of several words, such as `processOrder`. People and records are not spelled that way; one word may be. */
export const isCodeName = (text: string): boolean =>
  isSymbol(text) && JOINED_WORDS.test(text) && !NUMBER_PART.test(text);

const ONE_CAPITALIZED_WORD = /^[A-Z](?:[a-z]+|[A-Z]+)$/;

/** One key of a payload. Maps are often keyed by a person or a record, so this is stricter than `isIdentifier`. */
export const isFieldName = (text: string): boolean =>
  isHashed(text) || isKnown(text) || (isIdentifier(text) && isSymbol(text) && !ONE_CAPITALIZED_WORD.test(text));

/** A dotted key or path, with each part hashed that is not a small index, or a field name that `fits` where it stands. */
export function safePath(path: string, hash: Hash, fits = (_part: string, _rest: string) => true): string {
  if (path.length > MAX_NAME_LENGTH) return hashed(path, hash);
  return path.replace(/[^.:[\]]+/g, (part, at: number) => {
    const isName = isFieldName(part) && fits(part, path.slice(at + part.length));
    return isName || /^\d{1,3}$/.test(part) ? part : hashed(part, hash);
  });
}
