import { endOfJsonString } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { findInBracketTables } from "./bracket-tables.ts";
import type { CleanText } from "./clean-text.ts";
import { addShifted, detectionAt, type Detection, type PatternRule } from "./detection.ts";
import { JsonSearch } from "./json.ts";
import { matchAt } from "./match-at.ts";
import { findInNamedValue } from "./named-value.ts";
import { CURSOR, isTelling, type Sense, type SenseOf } from "./names.ts";
import type { Prefilter } from "./prefilter.ts";
import { MAX_DEPTH, prefilterFor, type Scan } from "./prose.ts";
import { recurrenceOf, roleOf, type Key, type ListReader } from "./structure.ts";

interface FinderOptions {
  readonly senseOf: SenseOf;
  /** More words that a credential's name may hold. */
  readonly nameLiterals: readonly string[];
  readonly patterns: readonly PatternRule[];
  readonly isExempt: (detection: Detection) => boolean;
}

const MAX_QUIET_LENGTH = 64;
/** Such a key holds no escape, JSON or assignment, so judging it never asks about another key. */
const PLAIN_KEY = /^[\w.$-]{0,128}$/;
const ONE_RUN = /^[\w+/-]*={0,2}$/;
const DOCUMENT_START = /^\s{0,200}(?=\[|")/;
const OBJECT_START = /\{\s{0,200}"/g;

/**
 * Finds the secrets in one text. Most keys and values are quiet, which means that they are short and the prefilter has
 * no hit in them. Such a text is a secret only if its name says so, and as a name it says nothing.
 */
export class Finder {
  readonly keyOf = memoizeByName((name): Key => ({
    name,
    sense: this.#options.senseOf(name),
    role: roleOf(name),
    recurrence: recurrenceOf(name),
    isClean: this.#isQuiet(name) || (PLAIN_KEY.test(name) && !this.#hasPatterns && this.#inProse(name, 0).length === 0),
  }));
  /** For a name that was read from content. One with a digit may be a secret itself, so it is not remembered. */
  readonly senseOf: SenseOf = (name) => (/\d/.test(name) ? this.#options.senseOf(name) : this.keyOf(name).sense);
  /** For a table's cell or a list's item, which is seldom a name and so is never remembered. */
  readonly senseOfItem: SenseOf = (item) => (this.#isQuiet(item) ? undefined : this.#options.senseOf(item));
  readonly #options: FinderOptions;
  /** A pattern rule must see every text, so with one nothing is quiet. */
  readonly #hasPatterns: boolean;
  readonly #prefilter: Prefilter<Scan>;

  constructor(options: FinderOptions) {
    this.#options = options;
    this.#hasPatterns = options.patterns.length > 0;
    this.#prefilter = prefilterFor(options.nameLiterals);
  }

  /** Whether a text is known to hold no secret without a search. */
  isClean(text: string, sense: Sense | undefined): boolean {
    return !isTelling(sense) && this.#isQuiet(text);
  }

  /** Where the JSON string that opens there closes, or -1 unless it is quiet. */
  closeOfQuietString(text: string, open: number): number {
    const limit = Math.min(text.length, open + MAX_QUIET_LENGTH);
    const close = this.#hasPatterns ? -1 : this.#prefilter.endOfQuiet(text, open, limit);
    return close === limit ? -1 : close;
  }

  /** Searches JSON as JSON, and the text around it as prose. `sense` is that of the text's key. Detections may overlap. */
  inText(text: string, sense: Sense | undefined, depth: number, clean?: CleanText): Detection[] {
    const found: Detection[] = [];
    let json: JsonSearch | undefined;
    let proseStart = 0;
    let hasProse = false;
    const addProse = (end: number) => {
      const prose = text.slice(proseStart, end);
      if (json && prose.trim() === "") return;
      hasProse = true;
      addShifted(found, this.#inProse(prose, depth), proseStart);
    };
    for (let start = depth < MAX_DEPTH ? startOfJson(text) : -1; start !== -1;) {
      json ??= new JsonSearch(text, this, depth, found, clean);
      const end = json.read(start, sense);
      if (end > start) {
        addProse(start);
        proseStart = end;
      }
      start = startOfObject(text, Math.max(end, start + 1));
    }
    addProse(text.length);
    if (json && json.headings > 0) findInBracketTables(text, this.senseOfItem, found);
    if (sense && hasProse) findInNamedValue(text, sense, 0, found);
    if (found.length === 0) return found;
    // A cursor often encodes a `key` or `token` of its own, so only a known format counts in it.
    const isCursor = sense === CURSOR && ONE_RUN.test(text);
    return found.filter((detection) => !this.#options.isExempt(detection) && (detection.rank > 0 || !isCursor));
  }

  /** An item may be the value of the one before it, or an argument of the command that the list spells. */
  inListItem(text: string, sense: Sense | undefined, list: ListReader, depth: number): Detection[] {
    const given = isTelling(sense) || text.startsWith("-") ? sense : (list.sense ?? sense);
    const found = this.isClean(text, given) ? [] : this.inText(text, given, depth);
    const leadIn = list.advance(text, this.senseOfItem);
    if (found.length > 0 || leadIn === undefined || text.length > 256) return found;
    const inCommand = this.inText(leadIn + text, undefined, MAX_DEPTH).filter(({ start }) => start >= leadIn.length);
    addShifted(found, inCommand, -leadIn.length);
    return found;
  }

  /** Numbers are counts, even under `token`. Only a password can be one, or what a pattern rule asks for. */
  inNumber(number: string | bigint, sense: Sense | undefined): Detection | undefined {
    const mayBePassword = sense?.needs === "any" && sense.rule !== "token";
    if (!mayBePassword && !this.#hasPatterns) return undefined;
    const digits = String(number);
    const found = mayBePassword && /^\d{4}\d*$/.test(digits) ? [detectionAt(digits, 0, digits.length, sense.rule)] : [];
    if (/^-?\d+$/.test(digits)) for (const pattern of this.#options.patterns) pattern(digits, found);
    return found.find((detection) => !this.#options.isExempt(detection));
  }

  #isQuiet(text: string): boolean {
    const { length } = text;
    return length <= MAX_QUIET_LENGTH && !this.#hasPatterns && this.#prefilter.endOfQuiet(text, 0, length) === length;
  }

  #inProse(text: string, depth: number): Detection[] {
    const found: Detection[] = [];
    for (const pattern of this.#options.patterns) pattern(text, found);
    this.#prefilter.scan(text, { finder: this, found, depth, wordEnd: -1, tokenEnd: -1 });
    return found;
  }
}

function startOfObject(text: string, from: number): number {
  // Most text has no brace, and `indexOf` finds that out quicker than a pattern.
  const brace = text.indexOf("{", from);
  if (brace === -1) return -1;
  for (let match = matchAt(OBJECT_START, text, brace); match; match = OBJECT_START.exec(text)) {
    // One string in braces is code, as in Ruby's `fetch("PASSWORD") { "…" }`.
    if (!text.startsWith(" }", endOfJsonString(text, OBJECT_START.lastIndex - 1))) return match.index;
  }
  return -1;
}

/** A list or a string only counts as the whole text: within prose, `env["KEY"] = …` is something else. */
function startOfJson(text: string): number {
  if (text.startsWith('{"')) return 0;
  const start = DOCUMENT_START.exec(text)?.[0].length;
  const isDocument =
    start !== undefined && (text[start] === "[" || text.slice(endOfJsonString(text, start)).trim() === "");
  return isDocument ? start : startOfObject(text, 0);
}
