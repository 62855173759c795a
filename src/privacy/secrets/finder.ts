import { endOfJsonString } from "../../base/json/json.ts";
import { codeAt } from "../../base/text/code-at.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { findAssignment } from "./assignments.ts";
import { ENDS_LISTED_HEADING, findInBracketTables } from "./bracket-tables.ts";
import { HEADING_LITERALS } from "./columns.ts";
import { decodeRun, endOfEncoded } from "./encoded.ts";
import { ANY_ESCAPE, ESCAPE_LITERALS, followsEscapeSign, placeInEscaped, unescape } from "./escapes.ts";
import { addShifted, detectionAt, mergeOverlaps, type Detection } from "./detection.ts";
import { FORMATS } from "./formats.ts";
import { JsonSearch } from "./json.ts";
import { findKubernetesData } from "./kubernetes.ts";
import { findInNamedValue } from "./named-value.ts";
import { CURSOR, isTelling, NAME_LITERALS, NAME_STEMS, type Sense, type SenseOf } from "./names.ts";
import { findAfterScheme, findByNearbyWords, NEARBY_LITERALS, noteWord, type Surroundings } from "./nearby.ts";
import { Prefilter, type Check } from "./prefilter.ts";
import { findPrivateKey, findPrivateKeyTail } from "./private-keys.ts";
import { findInTextbox } from "./records.ts";
import type { CleanText } from "./clean-text.ts";
import { SETTINGS } from "./settings.ts";
import { ShapeMatcher } from "./shape.ts";
import { recurrenceOf, ROLE_LITERALS, roleOf, type Key, type ListReader } from "./structure.ts";
import { findInHtmlTable, findInTable } from "./tables.ts";
import { TRANSLATED_LITERALS } from "./translations.ts";
import { read } from "./written-value.ts";

/** A rule with no literal to look for first. It reads every text and every integer. */
export type PatternRule = (text: string, found: Detection[]) => void;

export interface FinderOptions {
  readonly senseOf: SenseOf;
  /** More words that a credential's name may hold. */
  readonly nameLiterals: readonly string[];
  readonly patterns: readonly PatternRule[];
  readonly isExempt: (detection: Detection) => boolean;
}

interface Search extends Surroundings {
  readonly finder: Finder;
  readonly found: Detection[];
  readonly depth: number;
}

const SHAPES = [...FORMATS, ...SETTINGS].map((shape) => new ShapeMatcher(shape));
const UNPREFIXED_SHAPES = SHAPES.filter(({ prefixes }) => prefixes.length === 0);

/** Layers of JSON strings, escapes and base64 that are undone, one inside the other. */
const MAX_DEPTH = 8;

/** Longer text is scanned at once, without asking first whether it is quiet. */
const MAX_QUIET_LENGTH = 64;

const MAX_INDENT = 200;
/** Such a key holds no escape, JSON or assignment, so judging it never asks about another key. */
const PLAIN_KEY = /^[\w.$-]{0,128}$/;
const ONE_RUN = /^[\w+/-]*={0,2}$/;
const DOCUMENT_START = /^\s{0,200}(?=\[|")/;

/** Finds the secrets in one text. */
export class Finder {
  /** For a name that was read from content. One with a digit may be a secret itself, so it is not remembered. */
  readonly senseOf: SenseOf = (name) => (/\d/.test(name) ? this.#options.senseOf(name) : this.keyOf(name).sense);
  readonly keyOf = memoizeByName((name): Key => ({
    name,
    sense: this.#options.senseOf(name),
    role: roleOf(name),
    recurrence: recurrenceOf(name),
    isClean: this.isQuiet(name) || (PLAIN_KEY.test(name) && this.#isCleanProse(name)),
  }));
  /** For a table's cell or a list's item, which is seldom a name and so is never remembered. */
  readonly senseOfItem: SenseOf = (item) => (this.isQuiet(item) ? undefined : this.#options.senseOf(item));
  readonly #options: FinderOptions;
  readonly hasPatterns: boolean;
  readonly #prefilter: Prefilter<Search>;
  /** Built once in a process, for all finders that have no literals of their own. */
  static #builtIn: Prefilter<Search> | undefined;

  constructor(options: FinderOptions) {
    this.#options = options;
    this.hasPatterns = options.patterns.length > 0;
    this.#prefilter =
      options.nameLiterals.length > 0
        ? Finder.#prefilterWith(options.nameLiterals)
        : (Finder.#builtIn ??= Finder.#prefilterWith([]));
  }

  static #prefilterWith(nameLiterals: readonly string[]): Prefilter<Search> {
    const on = (texts: readonly string[], check?: Check<Search>, isExact = false) =>
      texts.map((text) => ({ text, isExact, check }));
    const headings = [...HEADING_LITERALS, ...TRANSLATED_LITERALS, ...nameLiterals];
    const literals = [
      on([...NAME_STEMS, ...ROLE_LITERALS]),
      ...SHAPES.map((shape) => on(shape.prefixes, (text, at, _, { found }) => shape.match(text, at, found), true)),
      on(NAME_LITERALS, (text, at, end, { finder, found }) =>
        isInsideWord(text, end) ? at : findAssignment(text, at, at, finder.senseOf, found),
      ),
      on(nameLiterals, (text, at, _, { finder, found }) => findAssignment(text, at, at, finder.senseOf, found)),
      on(TRANSLATED_LITERALS, (text, at, end, { finder, found }) =>
        findAssignment(text, at, end, finder.senseOf, found),
      ),
      on(headings, (text, at, end, { finder, found }) => findInTable(text, at, end, finder.senseOfItem, found)),
      on(headings, (text, at, end, { finder, found }) => {
        if (!read(ENDS_LISTED_HEADING, text, end)) return at;
        findInBracketTables(text, finder.senseOfItem, found);
        return text.length;
      }),
      on(["<tr>", "<tr ", "<thead"], (text, at, _, { finder, found }) =>
        findInHtmlTable(text, at, finder.senseOfItem, found),
      ),
      on(["textbox"], (text, at, _, { finder, found }) => findInTextbox(text, at, finder.senseOf, found), true),
      on(NEARBY_LITERALS, noteWord),
      on(["bearer ", "bearer+", "basic "], (text, at, _, { found }) => findAfterScheme(text, at, found)),
      on(["-----BEGIN "], (text, at, _, { found }) => findPrivateKey(text, at, found)),
      on(["-----END "], (text, at, _, { found }) => findPrivateKeyTail(text, at, found)),
      on(["kind: Secret"], (text, _at, _end, { found }) => findKubernetesData(text, found)),
      on(ESCAPE_LITERALS, (text, at, _, { finder, found, depth }) => finder.#inEscapedLine(text, at, depth, found)),
    ];
    return new Prefilter(literals.flat(), (text, start, end, search) => search.finder.#inRun(text, start, end, search));
  }

  /** Whether a text is sure to be clean unless its name says otherwise, and as a name to tell nothing. Most short ones are. */
  isQuiet(text: string): boolean {
    const { length } = text;
    return length <= MAX_QUIET_LENGTH && !this.hasPatterns && this.#prefilter.endOfQuiet(text, 0, length) === length;
  }

  /** Where the JSON string that opens there closes, or -1 unless it is quiet. */
  closeOfQuietString(text: string, open: number): number {
    const limit = Math.min(text.length, open + MAX_QUIET_LENGTH);
    const close = this.hasPatterns ? -1 : this.#prefilter.endOfQuiet(text, open, limit);
    return close === limit ? -1 : close;
  }

  /** `sense` is what the text's key says about it. Detections may overlap. */
  inText(text: string, sense: Sense | undefined, depth: number, clean?: CleanText): Detection[] {
    const found: Detection[] = [];
    const jsonStart = depth < MAX_DEPTH ? startOfJson(text) : -1;
    if (jsonStart === -1) this.#inProse(text, depth, found);
    const isJson = jsonStart !== -1 && this.#inMixed(text, jsonStart, sense, depth, found, clean);
    if (sense && !isJson) findInNamedValue(text, sense, 0, found);
    if (found.length === 0) return found;
    if (!isJson) for (const detection of found) detection.isFinal = false;
    // A cursor often encodes a `key` or `token` of its own, so only a known format counts in it.
    const isCursor = sense === CURSOR && ONE_RUN.test(text);
    return found.filter((detection) => !this.#options.isExempt(detection) && (detection.rank > 0 || !isCursor));
  }

  /** An item may be the value of the one before it, or an argument of the command that the list spells. */
  inListItem(text: string, sense: Sense | undefined, list: ListReader, depth: number): Detection[] {
    const given = isTelling(sense) || text.startsWith("-") ? sense : (list.sense ?? sense);
    const found = !isTelling(given) && this.isQuiet(text) ? [] : this.inText(text, given, depth);
    const leadIn = list.advance(text, this.senseOfItem);
    if (found.length > 0 || leadIn === undefined || text.length > 256) return found;
    const inCommand = this.inText(leadIn + text, undefined, MAX_DEPTH).filter(({ start }) => start >= leadIn.length);
    addShifted(found, inCommand, -leadIn.length);
    return found;
  }

  /** Numbers are counts, even under `token`. Only a password can be one, or what a pattern rule asks for. */
  inNumber(digits: string, sense: Sense | undefined): Detection | undefined {
    const found: Detection[] = [];
    if (sense?.needs === "any" && sense.rule !== "token" && /^\d{4}\d*$/.test(digits)) {
      found.push(detectionAt(digits, 0, digits.length, sense.rule));
    }
    if (this.hasPatterns && /^-?\d+$/.test(digits)) {
      for (const pattern of this.#options.patterns) pattern(digits, found);
    }
    return found.find((detection) => !this.#options.isExempt(detection));
  }

  /** Searches JSON as JSON and the text around it as prose. Returns whether JSON was all there was. */
  #inMixed(
    text: string,
    first: number,
    sense: Sense | undefined,
    depth: number,
    found: Detection[],
    clean?: CleanText,
  ): boolean {
    const json = new JsonSearch(text, this, depth, found, clean);
    let proseStart = 0;
    let isAllJson = true;
    const inProse = (end: number) => {
      if (end === proseStart) return;
      const prose = text.slice(proseStart, end);
      if (prose.trim() === "") return;
      isAllJson = false;
      const inner: Detection[] = [];
      this.#inProse(prose, depth, inner);
      addShifted(found, inner, proseStart);
    };
    for (let start = first; start !== -1;) {
      const end = json.read(start, sense);
      if (end > start) {
        inProse(start);
        proseStart = end;
      }
      start = startOfObject(text, Math.max(end, start + 1));
    }
    inProse(text.length);
    if (json.headings > 0) findInBracketTables(text, this.senseOfItem, found);
    return isAllJson;
  }

  #isCleanProse(text: string): boolean {
    const found: Detection[] = [];
    this.#inProse(text, 0, found);
    return found.length === 0 && !this.hasPatterns;
  }

  #inProse(text: string, depth: number, found: Detection[]): void {
    for (const pattern of this.#options.patterns) pattern(text, found);
    this.#prefilter.scan(text, { finder: this, found, depth, wordEnd: -1, tokenEnd: -1 });
  }

  #inEscapedLine(text: string, at: number, depth: number, found: Detection[]): number {
    if (depth >= MAX_DEPTH) return text.length;
    const start = text.lastIndexOf("\n", at) + 1;
    // Elsewhere only the line is decoded, but UTF-16 runs through the whole text.
    const lineBreak = text[at] === "\0" ? -1 : text.indexOf("\n", at);
    const end = lineBreak === -1 ? text.length : lineBreak;
    const line = text.slice(start, end);
    const plain = unescape(line, ANY_ESCAPE);
    const inner = plain.length < line.length ? this.inText(plain, undefined, depth + 1) : [];
    if (inner.length === 0) return end;
    // How a quote would be spelled here is unknown, and a bare one could end the string around it.
    for (const detection of inner) detection.quote = "";
    addShifted(found, placeInEscaped(inner, line, ANY_ESCAPE), start);
    return end;
  }

  #inRun(text: string, start: number, runEnd: number, search: Search): number {
    const { found, depth } = search;
    for (const matcher of UNPREFIXED_SHAPES) matcher.match(text, start, found);
    findByNearbyWords(text, start, runEnd, search, found);
    if (depth >= MAX_DEPTH || followsEscapeSign(text, start)) return runEnd;
    const end = endOfEncoded(text, start, runEnd);
    const decoded = decodeRun(text, start, end);
    if (decoded === undefined) return end;
    const [first] = mergeOverlaps(this.inText(decoded, undefined, depth + 1));
    if (first) found.push(detectionAt(text, start, end, first.rule, first.rank));
    return end;
  }
}

/** Leaps from brace to quote and on, as most text has few of one or the other. */
function startOfObject(text: string, from: number): number {
  for (let brace = text.indexOf("{", from); brace !== -1;) {
    const quote = text.indexOf('"', brace);
    if (quote === -1) break;
    let last = quote - 1;
    while (isSpace(codeAt(text, last))) last--;
    if (codeAt(text, last) === 0x7b && quote - last <= MAX_INDENT + 1 && !isBlock(text, quote)) return last;
    brace = text.indexOf("{", quote);
  }
  return -1;
}

/** One string in braces is code, as in Ruby's `fetch("PASSWORD") { "…" }`. */
const isBlock = (text: string, quote: number): boolean => text.startsWith(" }", endOfJsonString(text, quote));

const isLowerCase = (code: number): boolean => code >= 0x61 && code <= 0x7a;
/** As `auth` is in "author", and `sig` in "signal". */
const isInsideWord = (text: string, end: number): boolean => isLowerCase(codeAt(text, end)) && text[end - 1] !== "=";

const isSpace = (code: number): boolean =>
  code === 0x20 || ((code < 0x20 || code >= 0xa0) && /\s/.test(String.fromCharCode(code)));

/** A list or a string only counts as the whole text: within prose, `env["KEY"] = …` is something else. */
function startOfJson(text: string): number {
  if (text.startsWith('{"')) return 0;
  const first = text.charAt(0);
  const indent = first === "[" || first === '"' || first === " " || first === "\n" ? DOCUMENT_START.exec(text) : null;
  if (indent && (text[indent[0].length] === "[" || isOneString(text))) return indent[0].length;
  return startOfObject(text, 0);
}

const isOneString = (text: string) => {
  const trimmed = text.trim();
  return endOfJsonString(trimmed, 0) === trimmed.length;
};
