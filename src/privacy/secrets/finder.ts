import { endOfJsonString } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import type { CleanTextCache } from "./clean-text-cache.ts";
import { JsonSearch } from "./json.ts";
import { MAX_DEPTH, prefilterFor, type Scan } from "./prose.ts";
import { findInBracketTables } from "./rules/bracket-tables.ts";
import { findInNamedValue } from "./rules/named-value.ts";
import { CURSOR, isSensitive, type NameKind, type KindOf } from "./rules/names.ts";
import { recurrenceOf, roleOf, type KeyInfo, type ListReader } from "./structure.ts";
import { addShifted, detectionAt, type Detection, type PatternRule } from "./text/detection.ts";
import { read } from "./text/match-at.ts";
import type { Prefilter } from "./text/prefilter.ts";

interface FinderOptions {
  readonly kindOf: KindOf;
  /** More words that a credential's name may hold. */
  readonly nameLiterals: readonly string[];
  readonly patterns: readonly PatternRule[];
  readonly isExempt: (detection: Detection) => boolean;
}

const MAX_TRIVIAL_LENGTH = 64;
/** Such a key holds no escape, JSON or assignment, so judging it never asks about another key. */
const PLAIN_KEY = /^[\w.$-]{0,128}$/;
const ONE_RUN = /^[\w+/-]*={0,2}$/;
const DOCUMENT_START = /^\s{0,200}(?=\[|")/;
const OBJECT_START = /\{\s{0,200}"/y;

/**
 * Finds the secrets in one text. Most keys and values are trivial: they are short, and the prefilter has no hit in
 * them. Such a text is a secret only if its name says so, and as a name it says nothing.
 */
export class Finder {
  readonly keyOf = memoizeByName((name): KeyInfo => ({
    name,
    kind: this.#options.kindOf(name),
    role: roleOf(name),
    recurrence: recurrenceOf(name),
    isClean:
      this.#isTrivial(name) || (PLAIN_KEY.test(name) && !this.#hasPatterns && this.#inProse(name, 0).length === 0),
  }));
  /** For a name that was read from content. One with a digit may be a secret itself, so it is not remembered. */
  readonly kindOf: KindOf = (name) => (/\d/.test(name) ? this.#options.kindOf(name) : this.keyOf(name).kind);
  /** For a table's cell or a list's item, which is seldom a name and so is never remembered. */
  readonly kindOfItem: KindOf = (item) => (this.#isTrivial(item) ? undefined : this.#options.kindOf(item));
  readonly #options: FinderOptions;
  /** A pattern rule must see every text, so with one nothing is trivial. */
  readonly #hasPatterns: boolean;
  readonly #prefilter: Prefilter<Scan>;

  constructor(options: FinderOptions) {
    this.#options = options;
    this.#hasPatterns = options.patterns.length > 0;
    this.#prefilter = prefilterFor(options.nameLiterals);
  }

  /** Whether a text is known to hold no secret without a search. */
  isClean(text: string, kind: NameKind | undefined): boolean {
    return !isSensitive(kind) && this.#isTrivial(text);
  }

  /** Where the JSON string that opens there closes, or -1 unless it is trivial. */
  closeOfTrivialString(text: string, open: number): number {
    const limit = Math.min(text.length, open + MAX_TRIVIAL_LENGTH);
    const close = this.#hasPatterns ? -1 : this.#prefilter.endOfTrivial(text, open, limit);
    return close === limit ? -1 : close;
  }

  /** Searches JSON as JSON, and the text around it as prose. `kind` is that of the text's key. Detections may overlap. */
  inText(text: string, kind: NameKind | undefined, depth: number, clean?: CleanTextCache): Detection[] {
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
      const end = json.read(start, kind);
      if (end > start) {
        addProse(start);
        proseStart = end;
      }
      start = startOfObject(text, Math.max(end, start + 1));
    }
    addProse(text.length);
    if (json && json.headings > 0) findInBracketTables(text, this.kindOfItem, found);
    if (kind && hasProse) findInNamedValue(text, kind, 0, found);
    if (found.length === 0) return found;
    // A cursor often encodes a `key` or `token` of its own, so only a known format counts in it.
    const isCursor = kind === CURSOR && ONE_RUN.test(text);
    return found.filter((detection) => !this.#options.isExempt(detection) && (detection.rank > 0 || !isCursor));
  }

  /** An item may be the value of the one before it, or an argument of the command that the list spells. */
  inListItem(text: string, kind: NameKind | undefined, list: ListReader, depth: number): Detection[] {
    const given = isSensitive(kind) || text.startsWith("-") ? kind : (list.kind ?? kind);
    const found = this.isClean(text, given) ? [] : this.inText(text, given, depth);
    const leadIn = list.advance(text, this.kindOfItem);
    if (found.length > 0 || leadIn === undefined || text.length > 256) return found;
    const inCommand = this.inText(leadIn + text, undefined, MAX_DEPTH).filter(({ start }) => start >= leadIn.length);
    addShifted(found, inCommand, -leadIn.length);
    return found;
  }

  /** Numbers are counts, even under `token`. Only a password can be one, or what a pattern rule asks for. */
  inNumber(number: string | bigint, kind: NameKind | undefined): Detection | undefined {
    const mayBePassword = kind?.needs === "any" && kind.rule !== "token";
    if (!mayBePassword && !this.#hasPatterns) return undefined;
    const digits = String(number);
    const found = mayBePassword && /^\d{4}\d*$/.test(digits) ? [detectionAt(digits, 0, digits.length, kind.rule)] : [];
    if (/^-?\d+$/.test(digits)) for (const pattern of this.#options.patterns) pattern(digits, found);
    return found.find((detection) => !this.#options.isExempt(detection));
  }

  #isTrivial(text: string): boolean {
    const { length } = text;
    return (
      length <= MAX_TRIVIAL_LENGTH && !this.#hasPatterns && this.#prefilter.endOfTrivial(text, 0, length) === length
    );
  }

  #inProse(text: string, depth: number): Detection[] {
    const found: Detection[] = [];
    for (const pattern of this.#options.patterns) pattern(text, found);
    this.#prefilter.scan(text, { finder: this, found, depth, tokenEnd: -1 });
    return found;
  }
}

/** Leaps from brace to quote and on, which is quicker than a pattern, as most text has few of one or the other. */
function startOfObject(text: string, from: number): number {
  for (let brace = text.indexOf("{", from); brace !== -1;) {
    const quote = text.indexOf('"', brace);
    if (quote === -1) break;
    const last = text.lastIndexOf("{", quote);
    // One string in braces is code, as in Ruby's `fetch("PASSWORD") { "…" }`.
    if (read(OBJECT_START, text, last) && !text.startsWith(" }", endOfJsonString(text, quote))) return last;
    brace = text.indexOf("{", quote);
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
