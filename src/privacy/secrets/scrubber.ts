import { globMatcher } from "../../base/text/glob.ts";
import { marker, markersIn } from "../../base/text/secret-marker.ts";
import type { CleanTextCache } from "./clean-text-cache.ts";
import { Finder } from "./finder.ts";
import { findCards } from "./rules/cards.ts";
import { ANY_SECRET, kindOfName, type NameKind } from "./rules/names.ts";
import { BUILT_IN_RULES } from "./rules/rule-names.ts";
import type { ListReader } from "./structure.ts";
import { detectionAt, mergeOverlaps, type Detection, type PatternRule } from "./text/detection.ts";

export interface ScrubberConfig {
  readonly hash: (secret: string) => string;
  readonly rules?: readonly { readonly name: string; readonly find: PatternRule }[];
  /** Globs for more names whose values are secrets. */
  readonly keys?: readonly string[];
  readonly cards?: boolean;
  /** Globs for names that are not those of credentials. */
  readonly allowKeys?: readonly string[];
  readonly allowValues?: readonly ((secret: string) => boolean)[];
  readonly disable?: readonly string[];
}

export interface ScrubOptions {
  /** Is called with the rule of each secret that is replaced. */
  readonly onScrub?: (rule: string) => void;
  /** Hashes each secret as it is spelled, not decoded, so that texts which differed still differ. */
  readonly keepsDistinct?: boolean;
  /** The passages of JSON that were found clean before, in the trace at hand. */
  readonly clean?: CleanTextCache;
}

type Range = Pick<Detection, "start" | "end">;

/** Markers are searched as runs of this character. It is valid in JSON, is part of no name, and reads as a placeholder. */
const BLANK = "\x7f";

/** Replacing one secret can bring another to light. Text that still changes after this many rounds is replaced whole. */
const MAX_ROUNDS = 6;

function anyGlob(globs: readonly string[]): (name: string) => boolean {
  const matchers = globs.map((glob) => globMatcher(glob.toLowerCase()));
  return (name) => matchers.some((matches) => matches(name.toLowerCase()));
}

const longestLiteral = (glob: string) => glob.split("*").reduce((a, b) => (b.length > a.length ? b : a));

/** Replaces the secrets in a text with markers. Its result is final: scrubbing that again changes nothing. */
export class Scrubber {
  readonly #hash: ScrubberConfig["hash"];
  readonly finder: Finder;
  readonly #ruleNames: ReadonlySet<string>;

  constructor({ hash, rules = [], keys = [], cards, allowKeys = [], allowValues = [], disable = [] }: ScrubberConfig) {
    this.#hash = hash;
    this.#ruleNames = new Set([...BUILT_IN_RULES, ...rules.map(({ name }) => name)]);
    const [isSecretKey, isAllowedKey] = [anyGlob(keys), anyGlob(allowKeys)];
    this.finder = new Finder({
      kindOf: (name) => (isAllowedKey(name) ? undefined : isSecretKey(name) ? ANY_SECRET : kindOfName(name)),
      nameLiterals: keys.map(longestLiteral),
      patterns: [...rules.map(({ find }) => find), ...(cards ? [findCards] : [])],
      isExempt: ({ rule, secret }) => disable.includes(rule) || allowValues.some((allows) => allows(secret)),
    });
  }

  /** `key` is the name that the text is the value of. */
  text(text: string, key?: string): string {
    return this.value(text, key === undefined ? undefined : this.finder.keyOf(key).kind);
  }

  /** Like `text`, for a caller that walks a structure and knows more than the key. `list` is the one that holds the text. */
  value(text: string, kind: NameKind | undefined, options: ScrubOptions = {}, list?: ListReader): string {
    if (!list && this.finder.isClean(text, kind)) return text;
    let current = text;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      // A marker with a rule that we do not know could carry anything, so it is read as ordinary text.
      const markers = markersIn(current, this.#ruleNames);
      const visible = replaced(current, markers, ({ start, end }) => BLANK.repeat(end - start));
      const found =
        list && round === 0
          ? this.finder.inListItem(visible, kind, list, 0)
          : this.finder.inText(visible, kind, 0, options.clean);
      const fresh = outside(mergeOverlaps(found), markers, current);
      if (fresh.length === 0) return current;
      current = replaced(current, fresh, ({ start, end, rule, secret, quote }) => {
        return quote + this.#marker(rule, options.keepsDistinct ? current.slice(start, end) : secret, options) + quote;
      });
    }
    return this.#marker(ANY_SECRET.rule, text, options);
  }

  /** The marker for an integer that is a secret, or else the integer. */
  integer(value: bigint, kind: NameKind | undefined, options: ScrubOptions): bigint | string {
    const detection = this.finder.inNumber(value, kind);
    if (!detection) return value;
    return this.#marker(detection.rule, options.keepsDistinct ? `${value}n` : detection.secret, options);
  }

  #marker(rule: string, secret: string, { onScrub }: ScrubOptions): string {
    onScrub?.(rule);
    return marker(rule, this.#hash(secret));
  }
}

/** The ranges are in order, and do not overlap. */
function replaced<Part extends Range>(
  text: string,
  parts: readonly Part[],
  replacement: (part: Part) => string,
): string {
  let [head, end] = ["", 0];
  for (const part of parts) {
    head += text.slice(end, part.start) + replacement(part);
    end = part.end;
  }
  return head + text.slice(end);
}

/** The parts of the detections that are not markers already. Both lists are in order. */
function outside(found: readonly Detection[], markers: readonly Range[], text: string): Detection[] {
  const parts: Detection[] = [];
  let next = 0;
  for (const detection of found) {
    let { start } = detection;
    const addUpTo = (end: number) => {
      const isWhole = start === detection.start && end === detection.end;
      if (end > start) parts.push(isWhole ? detection : detectionAt(text, start, end, detection.rule));
    };
    while (next < markers.length && markers[next]!.end <= start) next++;
    for (let index = next; index < markers.length && markers[index]!.start < detection.end; index++) {
      addUpTo(markers[index]!.start);
      start = markers[index]!.end;
    }
    addUpTo(detection.end);
  }
  return parts;
}
