import { isDigit } from "./characters.ts";
import type { Words } from "./words.ts";

/** Prose is followed in passages of this many words, so any copy of twice as many holds a whole one. */
export const PASSAGE_WORDS = 8;

/**
 * `id` is only distinctive because its key says that it is one, such as `user_id: 417`. `passage` is a piece of a longer
 * text. All else is a `value`.
 */
export const KINDS = ["value", "id", "passage"] as const;
export type Kind = (typeof KINDS)[number];

const MIN_LENGTH = 5;
const ID_KEY =
  /(?:^|[_.-])(?:ids?|key|ref|number|no|sku|slug|login|handle|username)$|[a-z](?:Ids?|IDs?|Key|Ref|Number)$|^IDs?$/;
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
const FILE_OR_HOST = /\w\.[a-z]{2,5}$/;
const STARTS_LOWER_CASE = /(?:^|[\s_-])\p{Ll}/u;
const NOT_LATIN = /[^\0-\u024f]/;

export const isIdKey = (key: string): boolean => ID_KEY.test(key);

const SPACE = 32;
const SLASH = 47;
const COLON = 58;
const AT = 64;
const BRACKET = 91;
const JOINERS = new Uint8Array(2 ** 16);
for (const code of Buffer.from("-_.@+")) JOINERS[code] = 1;

/** Spares the many dotted and hyphenated names in code a test against `ADDRESS`. */
function mayBeAddress(words: Words, from: number, to: number): boolean {
  const { codes } = words;
  for (let position = words.end(from), end = words.start(to - 1); position < end; position++) {
    if (codes[position] === AT || codes[position] === SLASH) return true;
  }
  return codes[words.start(from)] === BRACKET;
}

/** An id, a long number, an address or a path: something that stands out even in the middle of a sentence. */
function standsOut(words: Words, from: number, to: number): boolean {
  const length = words.length(from, to);
  if (length < MIN_LENGTH) return false;
  const digits = words.digits(from, to);
  const isIdShaped = digits >= 3 || (digits > 0 && length >= 10);
  if (!isIdShaped && !mayBeAddress(words, from, to)) return false;
  const spelling = words.spelling(from, to);
  return (isIdShaped || ADDRESS.test(spelling)) && !COMMONPLACE.test(spelling);
}

/** A field's whole value may be plainer, such as a person's name, because the field marks where it starts and ends. */
function kindOfWhole(words: Words, key: string): Kind | undefined {
  const { count } = words;
  if (count > PASSAGE_WORDS || standsOut(words, 0, count)) return "value";
  const length = words.length(0, count);
  if (length < 3 || CATEGORY_KEY.test(key)) return undefined;
  const spelling = words.spelling(0, count);
  const isName = count > 1 && (length >= 7 || NOT_LATIN.test(spelling)) && !STARTS_LOWER_CASE.test(spelling);
  if ((length >= 16 || isName || FILE_OR_HOST.test(spelling)) && !COMMONPLACE.test(spelling)) return "value";
  return isIdKey(key) && (isDigit(spelling.charCodeAt(0)) || !COMMONPLACE.test(spelling)) ? "id" : undefined;
}

type Gap = "token" | "path" | "break";

/** What the text before a word joins it to: `-` continues a token, `/` continues a path, and a space ends both. */
function gapBefore(words: Words, word: number): Gap {
  if (word === words.count) return "break";
  const from = words.end(word - 1);
  const first = words.codes[from]!;
  if (first === SPACE) return "break";
  if (JOINERS[first] === 1) return words.start(word) === from + 1 ? "token" : "break";
  return first === SLASH || (first === COLON && words.text.startsWith("://", from)) ? "path" : "break";
}

type Found = (from: number, to: number, kind: Kind) => void;

function offer(words: Words, from: number, to: number, found: Found): void {
  if (to - from < words.count && standsOut(words, from, to)) found(from, to, "value");
}

/** Offers the tokens from `from` up to the next break, and the path that they make. Returns the word after it. */
function offerPath(words: Words, from: number, found: Found): number {
  for (let word = from + 1, tokenStart = from; ; word++) {
    const gap = gapBefore(words, word);
    if (gap === "token") continue;
    offer(words, tokenStart, word, found);
    if (gap === "break" && from < tokenStart) offer(words, from, word, found);
    if (gap === "break") return word;
    tokenStart = word;
  }
}

/** The next word that has a digit, is a marker or comes before `@` or `/`. Nothing stands out without one. */
function nextNotable(words: Words, from: number): number {
  const { codes, count } = words;
  let word = from;
  for (; word < count; word++) {
    const after = codes[words.end(word)];
    if (words.digits(word, word + 1) > 0 || after === SLASH || after === AT) break;
    if (codes[words.start(word)] === BRACKET) break;
  }
  return word;
}

/** Calls `found` with each stretch of a field's words that is distinctive enough to be followed. */
export function findValues(words: Words, key: string, found: Found): void {
  const { count } = words;
  if (count === 0) return;
  const wholeKind = kindOfWhole(words, key);
  if (wholeKind) found(0, count, wholeKind);

  for (let word = nextNotable(words, 0); word < count; word = nextNotable(words, word)) {
    while (word > 0 && gapBefore(words, word) !== "break") word--;
    word = offerPath(words, word, found);
  }

  if (count <= PASSAGE_WORDS) return;
  for (let word = 0; word + PASSAGE_WORDS <= count; word += PASSAGE_WORDS) found(word, word + PASSAGE_WORDS, "passage");
}
