import { closingQuote, MAX_JSON_DEPTH, parseJson } from "../../base/json/json.ts";
import type { CleanTextCache, Passages } from "./clean-text-cache.ts";
import type { Finder } from "./finder.ts";
import { isSensitive, type NameKind } from "./rules/names.ts";
import { findKeyLine, isKeyOpenAfter } from "./rules/private-keys.ts";
import { isLabel, ListReader, SECRET_DATA, kindOfMember, kindOfValue, type KeyInfo } from "./structure.ts";
import { addShifted, type Detection } from "./text/detection.ts";
import { JSON_ESCAPE, placeInEscaped, unescape } from "./text/escapes.ts";

/** A string, by the positions of its quotes. One that was cut off closes at the end of the text. */
interface Quoted {
  readonly open: number;
  readonly close: number;
  /** It is sure to be clean unless its key says otherwise. As a key, it has no role and names no credential. */
  readonly isTrivial: boolean;
}

const [QUOTE, COMMA, COLON, SPACE, LINE_FEED, RETURN, TAB] = [0x22, 0x2c, 0x3a, 0x20, 0x0a, 0x0d, 0x09];
const [OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = [0x7b, 0x7d, 0x5b, 0x5d];
const END_OF_TEXT = -1;
const SCALAR = /-?\d[\d.eE+-]*|true|false|null/y;
const KUBERNETES_SECRET = /"kind": ?"Secret(?:List)?"/;
/** Each passage costs a digest, so short messages are noted together. */
const MIN_PASSAGE_LENGTH = 1024;

const isSpace = (code: number): boolean => code === SPACE || code === LINE_FEED || code === RETURN || code === TAB;

/**
 * Searches JSON token by token instead of parsing it. So it may be cut off, a detection never leaves its string, and
 * every other byte stays as it was. Each method that reads a value returns whether the text is still JSON.
 */
export class JsonSearch {
  /** How many strings could be the heading of a column of credentials. */
  headings = 0;
  readonly #text: string;
  readonly #finder: Finder;
  readonly #depth: number;
  readonly #found: Detection[];
  readonly #passages: Passages | undefined;
  #at = 0;
  #memberStart = 0;
  #isKubernetesSecret: boolean | undefined;
  /** Between the first and last lines of a private key that comes as a string for each line. */
  #isInPrivateKey = false;

  /** With `clean`, it passes over the objects of a list that it found clean before. */
  constructor(text: string, finder: Finder, depth: number, found: Detection[], clean?: CleanTextCache) {
    this.#text = text;
    this.#finder = finder;
    this.#depth = depth;
    this.#found = found;
    this.#passages = text.length < MIN_PASSAGE_LENGTH ? undefined : clean?.passagesIn(text);
  }

  /** Reads the value that opens at `start`. Returns where it ends or, if it stops being JSON, where its last member began. */
  read(start: number, kind: NameKind | undefined): number {
    this.#at = this.#memberStart = start;
    return this.#value(kind, 0) ? this.#at : this.#memberStart;
  }

  #value(kind: NameKind | undefined, nesting: number, list?: ListReader): boolean {
    const code = this.#peek();
    if (code === OPEN_BRACE) return nesting < MAX_JSON_DEPTH && this.#object(kind, nesting + 1);
    if (code === OPEN_BRACKET) return nesting < MAX_JSON_DEPTH && this.#list(kind, nesting + 1);
    if (code !== QUOTE) return code === END_OF_TEXT || this.#scalar(kind);
    const string = this.#string();
    if (string) this.#search(string, kind, list);
    return string !== undefined;
  }

  #object(kind: NameKind | undefined, nesting: number): boolean {
    let label: NameKind | undefined;
    /** The `value` member, in case its label comes later. */
    let value: { key: KeyInfo; string: Quoted } | undefined;
    for (this.#at++; this.#hasMore();) {
      const name = this.#peek() === QUOTE ? this.#string() : undefined;
      if (!name) return false;
      this.#memberStart = name.open;
      // Looking a key up costs more than all else here, and most keys say nothing.
      let key = name.isTrivial && !isSensitive(kind) ? undefined : this.#key(name);
      const code = this.#peek();
      if (code !== QUOTE) {
        const isSecretData = code === OPEN_BRACE && key?.role === "data" && this.#holdsKubernetesSecret();
        if (!this.#value(isSecretData ? SECRET_DATA : key && kindOfMember(key, kind, label), nesting)) return false;
        continue;
      }
      const string = this.#string();
      if (!string) return false;
      if (!key && string.isTrivial) continue;
      key ??= this.#key(name);
      const content = this.#search(string, kindOfMember(key, kind, label));
      if (key.role === "value") value = { key, string };
      if (key.role !== "label") continue;

      const named = this.#finder.kindOf(content);
      if (!isLabel(key.name, named) || (isSensitive(label) && !isSensitive(named))) continue;
      label = named;
      if (isSensitive(label)) this.headings++;
      if (value) this.#search(value.string, kindOfValue(value.key.name, label));
      value = undefined;
    }
    return true;
  }

  #list(kind: NameKind | undefined, nesting: number): boolean {
    const listStart = this.#at;
    const reader = new ListReader();
    for (this.#at++; this.#hasMore();) {
      const isObject = this.#peek() === OPEN_BRACE;
      if (!(isObject ? this.#passage(kind, nesting, listStart) : this.#value(kind, nesting, reader))) return false;
    }
    return true;
  }

  /** Reads some objects of a list and notes them if they are clean, or passes over those that were noted before. */
  #passage(kind: NameKind | undefined, nesting: number, listStart: number): boolean {
    const start = this.#at;
    // A conversation grows at its end, so its earlier messages keep their position in their list.
    const position = (start - listStart) * MAX_JSON_DEPTH + nesting;
    // What stands around a passage may make a secret of what was clean elsewhere.
    const standsAlone = this.#passages && !kind && !this.#isInPrivateKey && !this.#holdsKubernetesSecret();
    const passages = standsAlone ? this.#passages : undefined;
    this.#at += passages?.lengthAt(start, position) ?? 0;
    if (this.#at > start) {
      this.#memberStart = this.#at;
      return true;
    }
    const hitsBefore = this.#found.length + this.headings;
    for (;;) {
      if (!this.#value(kind, nesting)) return false;
      const end = (this.#memberStart = this.#at);
      const isClean = this.#found.length + this.headings === hitsBefore && !this.#isInPrivateKey;
      // The last object may have been cut off.
      if (!passages || !isClean || end === this.#text.length) return true;
      if (end - start >= MIN_PASSAGE_LENGTH) {
        // The only part of a message is noted with that message.
        if (start > listStart + 1 || this.#text[end] !== "]") passages.add(start, end, position);
        return true;
      }
      if (this.#peek(COMMA) !== OPEN_BRACE) return true;
    }
  }

  #scalar(kind: NameKind | undefined): boolean {
    const start = (SCALAR.lastIndex = this.#at);
    if (!SCALAR.test(this.#text) || !this.#endToken(SCALAR.lastIndex)) return false;
    const detection = this.#finder.inNumber(this.#text.slice(start, this.#at), kind);
    if (detection) this.#found.push({ ...detection, start, end: this.#at, quote: '"' });
    return true;
  }

  #string(): Quoted | undefined {
    const open = this.#at;
    const trivialClose = this.#finder.closeOfTrivialString(this.#text, open);
    const close = trivialClose === -1 ? closingQuote(this.#text, open) : trivialClose;
    if (close === -1) return { open, close: (this.#at = this.#text.length), isTrivial: false };
    return this.#endToken(close + 1) ? { open, close, isTrivial: trivialClose !== -1 } : undefined;
  }

  /** Moves to the end of a token, and returns whether what follows may follow it in JSON. */
  #endToken(end: number): boolean {
    this.#at = end;
    const next = end < this.#text.length ? this.#text.charCodeAt(end) : SPACE;
    return isSpace(next) || next === COMMA || next === COLON || next === CLOSE_BRACE || next === CLOSE_BRACKET;
  }

  /** Moves past white space and the separator, and returns the character that follows. */
  #peek(separator = COLON): number {
    for (; this.#at < this.#text.length; this.#at++) {
      const code = this.#text.charCodeAt(this.#at);
      if (code !== separator && !isSpace(code)) return code;
    }
    return END_OF_TEXT;
  }

  /** Moves to the next member or item, or else past the end of the object or list. */
  #hasMore(): boolean {
    const code = this.#peek(COMMA);
    if (code !== CLOSE_BRACE && code !== CLOSE_BRACKET) return code !== END_OF_TEXT;
    this.#at++;
    return false;
  }

  /** Its `kind` may stand anywhere, and makes secrets of all `data`. */
  #holdsKubernetesSecret(): boolean {
    return (this.#isKubernetesSecret ??= this.#text.includes("Secret") && KUBERNETES_SECRET.test(this.#text));
  }

  #key(name: Quoted): KeyInfo {
    const spelled = this.#finder.keyOf(this.#text.slice(name.open + 1, name.close));
    return spelled.isClean ? spelled : this.#finder.keyOf(this.#search(name, undefined));
  }

  /** Searches one string and returns its content. */
  #search({ open, close, isTrivial }: Quoted, kind: NameKind | undefined, list?: ListReader): string {
    const raw = this.#text.slice(open + 1, close);
    if (isTrivial && !list && !isSensitive(kind)) return raw;
    const content = raw.includes("\\") ? contentOf(this.#text.slice(open, close + 1), raw) : raw;
    const keyLine = this.#isInPrivateKey ? findKeyLine(content) : undefined;
    this.#isInPrivateKey = isKeyOpenAfter(content, this.#isInPrivateKey);
    const inner = list
      ? this.#finder.inListItem(content, kind, list, this.#depth + 1)
      : this.#finder.inText(content, kind, this.#depth + 1);
    if (list?.isAtHeading) this.headings++;
    if (keyLine) inner.push(keyLine);
    const placed = placeInEscaped(inner, raw, JSON_ESCAPE);
    for (const detection of placed) detection.quote &&= JSON.stringify(detection.quote).slice(1, -1);
    addShifted(this.#found, placed, open + 1);
    return content;
  }
}

function contentOf(quoted: string, raw: string): string {
  // A failed parse costs more than unescaping a short string by hand, and hostile input could fail at every one.
  return (raw.length < 256 ? undefined : (parseJson(quoted) as string | undefined)) ?? unescape(raw, JSON_ESCAPE);
}
