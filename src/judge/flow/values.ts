// Which parts of a payload are remembered.
import { markerHashesIn } from "../../base/text/secret-marker.ts";
import { handlesIn, linesOf, namesIn, quotesIn, sentencesOf } from "./free-text.ts";
import type { Kind, Place } from "./known-values.ts";
import type { Leaf } from "./leaves.ts";
import { addressText, hostsInMarkup, linkOf, pageText } from "./links.ts";
import { groupedNumbersIn, LETTER_OR_DIGIT, normalized, spellingOf, tidied, wordsOf } from "./words.ts";

/** Prose is followed in passages of this many words, so any copy of twice as many holds a whole one. */
export const PASSAGE_WORDS = 8;

export interface Value {
  /** Normalized. */
  readonly text: string;
  /** As written, where a flow tells a copy from a reformatted value. */
  readonly spelling?: string;
  readonly kind: Kind;
  readonly place: Place;
}

export interface ValueContext {
  readonly hash: (text: string) => string;
  isId(key: string): boolean;
  userSaid(text: string): boolean;
  /** Whether a sentence speaks of what the user, or the call, asked about. */
  isOnTopic(sentence: string): boolean;
}

/** A longer text that comes back counts as a copy, however it is spelled. */
const MAX_SPELLED_WORDS = 32;
/** A longer line is no row of a list or table. */
const MAX_ROW_LENGTH = 200;
/** How many characters from the word "password" one is looked for. */
const PASSWORD_REACH = 120;
const CATEGORY_KEY = /(?:status|state|type|kind|category|level|role|format|currency|unit|locale|zone|version)$/i;

/** Values that two calls share by chance. */
const COMMONPLACE = new RegExp(
  `^(?:${[
    String.raw`\d{4}[-/]\d\d?[-/]\d\d?(?:[T ][\d:.]{2,18} ?(?:Z|UTC|[+-][\d:]{2,5})?)?`, // a date, with or without a time
    String.raw`\d\d?[-/.]\d\d?[-/.]\d{4}`,
    String.raw`[\d:.]{2,18}(?:Z|[+-]\d\d)|\d\d?:[\d:.]{2,15}`, // a time, or the end of one
    String.raw`\d{1,3}0{3,12}|9{5,12}`, // a round number
    String.raw`\d{1,5}(?:\.\d\d?)?(?:ms|px|[kmg]i?b|th)`, // a measure
    String.raw`v?\d\d?\.\d\d?\.\d\d?`, // a version
    String.raw`(?:sha|aes|iso|rfc|utf|http)-?\d{1,4}`,
    String.raw`(?:text|image|audio|application)/[a-z+.-]{1,32}`,
    String.raw`127\.0\.0\.1|0\.0\.0\.0|none|null|true|false|unknown|default`,
  ].join("|")})$`,
  "i",
);
const ADDRESS = /^\[secret:|\w@\w|\w\/[\w.-]{1,64}[/.]\w/;
const QUANTITY = /^-?[\d.]+$/;
const FILE_OR_HOST = /\w\.[a-z]{2,5}$/;
const STARTS_LOWER_CASE = /(?:^|[\s_-])\p{Ll}/u;
const NOT_LATIN = /[^\0-\u024f]/;
const SPEAKS_OF_PASSWORD = /pass(?:word|code|phrase|wort)|\bpin\b/i;

/** Words that are joined as in an id, an address or a path, or one word with a digit. */
const TOKEN = new RegExp(
  String.raw`\[secret:\w+:\w+\]|(?<!${LETTER_OR_DIGIT})(?=${LETTER_OR_DIGIT}*?(?:\d|[\-_.@+\/]${LETTER_OR_DIGIT}|:\/\/))` +
    String.raw`${LETTER_OR_DIGIT}+(?:(?:[\-_.@+]|:?\/+)${LETTER_OR_DIGIT}+)*`,
  "gv",
);

/** A secret is known by its marker's hash, whichever rule found it. */
export const secretText = (hash: string): string => `secret ${hash.slice(0, 8)}`;

/** An id, a long number, an address or a path: something that stands out even in the middle of a sentence. */
function standsOut(text: string, spelling: string): boolean {
  if (text.length < 5) return false;
  const isIdShaped = /\d\D*\d\D*\d/.test(text) || (text.length >= 10 && /\d/.test(text));
  return (isIdShaped || ADDRESS.test(spelling)) && !COMMONPLACE.test(spelling);
}

/** The tokens of a text, and the segments of those that are paths. */
export function tokensIn(text: string): string[] {
  const tokens: string[] = [];
  for (const token of text.match(TOKEN) ?? []) {
    if (token.includes("/")) for (const segment of token.split(/:?\/+/)) tokens.push(segment);
    tokens.push(token);
  }
  return tokens;
}

/** A field's whole value may be plainer, such as a person's name, because the field marks where it starts and ends. */
function kindOfWhole(
  words: readonly string[],
  text: string,
  spelling: string,
  key: string,
  context: ValueContext,
): Kind {
  if (words.length > PASSAGE_WORDS || standsOut(text, spelling)) return "value";
  if (text.length < 3 || CATEGORY_KEY.test(key)) return "term";
  const isName =
    words.length > 1 && (text.length >= 7 || NOT_LATIN.test(spelling)) && !STARTS_LOWER_CASE.test(spelling);
  if ((text.length >= 16 || isName || FILE_OR_HOST.test(spelling)) && !COMMONPLACE.test(spelling)) return "value";
  return context.isId(key) && (/^\d/.test(text) || !COMMONPLACE.test(spelling)) ? "id" : "term";
}

/** What is worth remembering of one string or number of a payload. */
export function valuesIn({ text: written, key }: Leaf, context: ValueContext): Value[] {
  const words = wordsOf(written);
  if (words.length === 0) return [];
  const text = words.join("");
  const spelling = words.length > MAX_SPELLED_WORDS ? undefined : spellingOf(written, words);
  const kind = spelling === undefined ? "value" : kindOfWhole(words, text, spelling, key, context);
  // A count or a price that equals a record's id says nothing about that record.
  if (kind === "term" && key !== "" && QUANTITY.test(written) && !context.isId(key)) return [];
  const values: Value[] = [{ text, spelling: kind === "term" ? undefined : spelling, kind, place: "field" }];
  if ((words.length === 1 && !written.includes("[")) || COMMONPLACE.test(written)) return values;

  for (const line of linesOf(tidied(written), key === "")) {
    if (line.kind === "prose") for (const sentence of sentencesOf(line.text)) addSentence(values, sentence, context);
    else addRow(values, line.text, line.kind === "aside" ? "text" : "field");
  }
  for (let from = 0; words.length > PASSAGE_WORDS && from + PASSAGE_WORDS <= words.length; from += PASSAGE_WORDS) {
    values.push({ text: words.slice(from, from + PASSAGE_WORDS).join(""), kind: "passage", place: "text" });
  }
  return values;
}

function addTerms(values: Value[], terms: readonly string[], place: Place, kind: Kind = "term"): void {
  for (const term of terms) values.push({ text: normalized(term), kind, place });
}

function addTokens(values: Value[], written: string, place: Place, placeOfLink: (host: string) => Place): void {
  for (const token of tokensIn(written)) {
    const text = normalized(token);
    if (standsOut(text, token)) values.push({ text, spelling: token, kind: "value", place });
    // A lone digit in a sentence is nearly always a quantity.
    else if (text.length > 1 || place === "field") values.push({ text, kind: "term", place });
    if (token.includes("@")) values.push({ text: addressText(token), kind: "term", place });
    const link = token.includes(".") ? linkOf(token) : undefined;
    if (!link) continue;
    values.push({ text: addressText(link.host), kind: "term", place: placeOfLink(link.host) });
    if (link.page !== link.host) values.push({ text: pageText(link), kind: "term", place: placeOfLink(link.host) });
  }
  addTerms(values, groupedNumbersIn(written), place);
  for (const hash of markerHashesIn(written)) values.push({ text: secretText(hash), kind: "secret", place });
}

function addRow(values: Value[], row: string, place: Place): void {
  addTokens(values, row, place, () => (place === "field" ? place : "link"));
  if (place === "field" && row.length <= MAX_ROW_LENGTH) addTerms(values, row.split(/: |[,|\t]/), place);
}

function addSentence(values: Value[], sentence: string, context: ValueContext): void {
  let linked: ReturnType<typeof hostsInMarkup> | undefined;
  let isOnTopic: boolean | undefined;
  addTokens(values, sentence, "text", (host) =>
    (linked ??= hostsInMarkup(sentence)).has(host) || (isOnTopic ??= context.isOnTopic(sentence)) ? "link" : "text",
  );
  addTerms(values, quotesIn(sentence), "text", "quote");
  addTerms(values, [...namesIn(sentence), ...handlesIn(sentence)], "text");
  const mention = sentence.search(SPEAKS_OF_PASSWORD);
  if (mention === -1) return;
  // A password is scrubbed from a later call's arguments, and can then be recognized only by its hash.
  const nearby = sentence.slice(Math.max(0, mention - PASSWORD_REACH), mention + PASSWORD_REACH);
  for (const word of nearby.split(/\s+/)) {
    const bare = word.replace(/^['"`‘“(]{1,3}|['"`’”).,;]{1,4}$/g, "");
    if (bare.length < 4 || context.userSaid(bare)) continue;
    values.push({ text: secretText(context.hash(bare)), kind: "term", place: "text" });
  }
}
