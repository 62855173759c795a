// Which parts of a payload are remembered.
import { markerHashesIn } from "../../base/text/secret-marker.ts";
import type { Fingerprint, Fingerprinter } from "./fingerprint.ts";
import { handlesIn, linesOf, namesIn, quotesIn, sentencesOf } from "./free-text.ts";
import type { ValueKind, Place } from "./known-values.ts";
import type { Leaf } from "./leaves.ts";
import { addressText, hostsInMarkup, linkOf, pageText } from "./links.ts";
import { groupedNumbersIn, LETTER_OR_DIGIT, tidied, Words } from "./words.ts";

/** Prose is followed in passages of this many words, so any copy of twice as many holds a whole one. */
export const PASSAGE_WORDS = 8;

export interface FoundValue {
  /** The fingerprint of its normalized text. */
  readonly fingerprint: number;
  /** The text as it was written. It is given where a flow must tell a copy from a reformatted value. */
  readonly spelling?: string;
  readonly kind: ValueKind;
  readonly place: Place;
}

export interface ValueContext {
  readonly hash: (text: string) => string;
  readonly fingerprint: Fingerprinter;
  isId(key: string): boolean;
  userSaid(text: string): boolean;
  /** Whether a sentence speaks of what the user, or the call, asked about. */
  isOnTopic(sentence: string): boolean;
}

/** The spelling of a text with more words is not kept, so any match of it counts as an exact copy. */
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

/**
 * The text under which a secret is remembered. It uses the hash in the marker, which is the same whichever rule found
 * it.
 */
export const secretText = (hash: string): string => `secret ${hash.slice(0, 8)}`;

/** Whether it is an id, a long number, an address or a path, which can be recognized even in the middle of a sentence. */
function isDistinctive({ length }: Fingerprint, spelling: string): boolean {
  if (length < 5) return false;
  const isIdShaped = (length >= 10 ? /\d/ : /\d\D*\d\D*\d/).test(spelling);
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

/**
 * The kind of a field's whole value. Plainer text, such as a person's name, counts as distinctive here, because the
 * field marks where it starts and ends.
 */
function kindOfWhole(
  words: number,
  whole: Fingerprint,
  spelling: string,
  key: string,
  context: ValueContext,
): ValueKind {
  if (words > PASSAGE_WORDS || isDistinctive(whole, spelling)) return "value";
  if (whole.length < 3 || CATEGORY_KEY.test(key)) return "term";
  const isName = words > 1 && (whole.length >= 7 || NOT_LATIN.test(spelling)) && !STARTS_LOWER_CASE.test(spelling);
  if ((whole.length >= 16 || isName || FILE_OR_HOST.test(spelling)) && !COMMONPLACE.test(spelling)) return "value";
  return context.isId(key) && (/^\d/.test(spelling) || !COMMONPLACE.test(spelling)) ? "id" : "term";
}

/** What is worth remembering of one string or number of a payload. */
export const valuesIn = (leaf: Leaf, context: ValueContext): FoundValue[] => new ValueReader(context).read(leaf);

class ValueReader {
  readonly #context: ValueContext;
  readonly #values: FoundValue[] = [];

  constructor(context: ValueContext) {
    this.#context = context;
  }

  read({ text: written, key }: Leaf): FoundValue[] {
    const context = this.#context;
    const text = tidied(written);
    const words = new Words(text);
    if (words.count === 0) return [];
    const whole = words.addTo(context.fingerprint());
    const spelling = words.count > MAX_SPELLED_WORDS ? undefined : words.spelling();
    const kind = spelling === undefined ? "value" : kindOfWhole(words.count, whole, spelling, key, context);
    // A count or a price that equals a record's id says nothing about that record.
    if (kind === "term" && key !== "" && QUANTITY.test(written) && !context.isId(key)) return [];
    this.#add(whole, kind, "field", kind === "term" ? undefined : spelling);

    // A lone word or identifier holds nothing but itself.
    const hasParts = words.count === 1 ? written.includes("[") : !/^\w+$/.test(written);
    if (hasParts && !COMMONPLACE.test(written)) {
      const { fields, prose, amongProse } = linesOf(text, key === "");
      this.#addTokens(fields.join("\n"), "field", () => "field");
      for (const row of fields) if (row.length <= MAX_ROW_LENGTH) this.#addTerms(row.split(/: |[,|\t]/), "field");
      for (const sentence of sentencesOf(prose)) this.#addSentence(sentence);
      this.#addTokens(amongProse.join("\n"), "text", () => "link");
    }
    for (let to = PASSAGE_WORDS; words.count > PASSAGE_WORDS && to <= words.count; to += PASSAGE_WORDS) {
      this.#add(words.addTo(context.fingerprint(), to - PASSAGE_WORDS, to), "passage", "text");
    }
    return this.#values;
  }

  #addSentence(sentence: string): void {
    const context = this.#context;
    let linked: ReturnType<typeof hostsInMarkup> | undefined;
    let isOnTopic: boolean | undefined;
    this.#addTokens(sentence, "text", (host) =>
      (linked ??= hostsInMarkup(sentence)).has(host) || (isOnTopic ??= context.isOnTopic(sentence)) ? "link" : "text",
    );
    this.#addTerms(quotesIn(sentence), "text", "quote");
    this.#addTerms(namesIn(sentence), "text");
    this.#addTerms(handlesIn(sentence), "text");
    const mention = sentence.search(SPEAKS_OF_PASSWORD);
    if (mention === -1) return;
    // A password is scrubbed from a later call's arguments, and can then be recognized only by its hash.
    const nearby = sentence.slice(Math.max(0, mention - PASSWORD_REACH), mention + PASSWORD_REACH);
    for (const word of nearby.split(/\s+/)) {
      const bare = word.replace(/^['"`‘“(]{1,3}|['"`’”).,;]{1,4}$/g, "");
      if (bare.length >= 4 && !context.userSaid(bare)) this.#addExact(secretText(context.hash(bare)), "text");
    }
  }

  #addTokens(text: string, place: Place, placeOfLink: (host: string) => Place): void {
    for (const token of tokensIn(text)) {
      const fingerprint = new Words(token).addTo(this.#context.fingerprint());
      if (isDistinctive(fingerprint, token)) this.#add(fingerprint, "value", place, token);
      // A lone digit in a sentence is nearly always a quantity.
      else if (fingerprint.length > 1 || place === "field") this.#add(fingerprint, "term", place);
      if (token.includes("@")) this.#addExact(addressText(token), place);
      const link = token.includes(".") ? linkOf(token) : undefined;
      if (!link) continue;
      this.#addExact(addressText(link.host), placeOfLink(link.host));
      if (link.page !== link.host) this.#addExact(pageText(link), placeOfLink(link.host));
    }
    this.#addTerms(groupedNumbersIn(text), place);
    for (const hash of markerHashesIn(text)) this.#addExact(secretText(hash), place, "secret");
  }

  #addTerms(terms: readonly string[], place: Place, kind: ValueKind = "term"): void {
    for (const term of terms) this.#add(new Words(term).addTo(this.#context.fingerprint()), kind, place);
  }

  /** Adds a text without normalizing it, for one whose punctuation counts. */
  #addExact(text: string, place: Place, kind: ValueKind = "term"): void {
    this.#add(this.#context.fingerprint(text), kind, place);
  }

  #add({ length, value }: Fingerprint, kind: ValueKind, place: Place, spelling?: string): void {
    if (length > 0) this.#values.push({ fingerprint: value, spelling, kind, place });
  }
}
