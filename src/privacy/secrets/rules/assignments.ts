import type { Detection } from "../text/detection.ts";
import { lineAfter } from "../text/lines.ts";
import { matchAt, read } from "../text/match-at.ts";
import {
  AFTER_CALL,
  AFTER_LABEL,
  AFTER_VALUE,
  FALLBACK,
  IS_FORM_CONTROL,
  LINK,
  OPENS_BLOCK,
  STATEMENT,
  TRANSLATED_STATEMENT,
  UNSPACED_SCRIPT,
} from "./assignment-syntax.ts";
import { NEAR } from "./literals.ts";
import { findInNamedValue } from "./named-value.ts";
import { MAX_NAME_LENGTH, requiring, kindOfParameter, SOME_CREDENTIAL, type NameKind, type KindOf } from "./names.ts";
import { findBesideLabel, findInBlock } from "./records.ts";
import { looksRandom } from "./values.ts";
import { findInQuoted, findInWritten, withoutClosers } from "./written-value.ts";

/** A dash ends a shell variable's name, as in `${PASSWORD-default}`, and is a part of any other. */
const NAME_REST = /(?<=\$\{[A-Z\d_]{0,96})[A-Z\d_]+(?=-)|[\w.-]*/y;
const NAME_HEAD = new RegExp(`(?<=([\\w.-]{0,${MAX_NAME_LENGTH}}))`, "y");
/** A diff's `-` and grep's `file-12-` would be read as the start of a name. */
const MARGIN = /^.{0,96}-\d{1,7}-(?=[A-Za-z_])|^-(?=[A-Z])/;
const ENDS_UNSPACED = new RegExp(`(?<=${UNSPACED_SCRIPT})`, "y");
const PARAMETER = /[^\s"'`&#<>\\]*/y;
const COOKIES = /(?=[\w.-]{1,128}=)[^\r\n"'`\\]*/y;
const ELEMENT_TEXT = /[^<\n]{0,8192}(?=<\/)/y;

interface Name {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

/**
 * Finds the value of the name around a credential word, in the syntax of shells, headers, URLs, YAML, XML, flags, source
 * code and prose. `wordEnd` is `at` for an English word, and else where the word ends. Returns how far it read.
 */
export function findAssignment(text: string, at: number, wordEnd: number, kindOf: KindOf, found: Detection[]): number {
  const isTranslated = wordEnd > at;
  const end =
    isTranslated && matchAt(ENDS_UNSPACED, text, wordEnd) ? wordEnd : wordEnd + read(NAME_REST, text, wordEnd).length;
  const whole = text.slice(at - matchAt(NAME_HEAD, text, at)![1]!.length, end);
  const written = whole.includes("-") ? whole.replace(MARGIN, "") : whole;
  const start = end - written.length;
  const name = { text: written, start, end };

  const link = matchAt(LINK, text, end);
  const fallback = read(FALLBACK, text, end);
  const statement =
    matchAt(STATEMENT, text, end) ??
    (isTranslated && !link?.groups!.assigned ? matchAt(TRANSLATED_STATEMENT, text, end) : null);
  const isLabel = matchAt(AFTER_LABEL, text, start);
  const leading = matchAt(AFTER_VALUE, text, start);
  // Most credential words are just words in a sentence.
  const isLinked = link && !(link.groups!.spaced && !/^--|_/.test(name.text));
  if (!isLinked && !fallback && !statement && !isLabel && !leading) return end;
  const kind = kindAt(text, name, kindOf);
  if (!kind || kind.needs === "harmless") return end;

  if (fallback) findInQuoted(text, end + fallback.length, kind, found);
  if (isLabel) findBesideLabel(text, start, kind, found);
  if (leading) findBefore(text, name, leading, kind, found);
  const stated = statement ? findFrom(text, name, end + statement[0].length, requiring("token", kind), found) : 0;
  const length = Math.max(stated, isLinked ? findAfterLink(text, name, link, kind, found) : 0);
  // A value may hold the next name, as in `auth: password: x`, but reading a long one again would be quadratic.
  return length > NEAR ? end + length : end;
}

const isParameter = (text: string, { start, end }: Name): boolean =>
  text[end] === "=" && (/[?&]/.test(text.charAt(start - 1)) || text.startsWith("&amp;", start - 5));

function kindAt(text: string, name: Name, kindOf: KindOf): NameKind | undefined {
  const { start, end } = name;
  const own = isParameter(text, name) || (start === 0 && text[end] === "=") ? kindOfParameter(name.text) : undefined;
  // "API key" and "page token" are names of two words.
  const wordBefore = /^(?:key|token)$/i.test(name.text) && /[\w.-]+ $/.exec(text.slice(Math.max(0, start - 16), start));
  return own ?? kindOf(wordBefore ? wordBefore[0] + name.text : name.text);
}

/** Adds a value that stands before its name. Prose also puts branches, files and error codes "into" or "in" such a name. */
function findBefore(text: string, name: Name, leading: RegExpExecArray, kind: NameKind, found: Detection[]): void {
  const { verb, written = "", preposition } = leading.groups!;
  const isField = matchAt(IS_FORM_CONTROL, text, name.end);
  const isPlain = preposition === undefined || (preposition === "into" && isField);
  const isLikely = verb || isField || preposition === "as" || preposition === "is";
  if (!isPlain && !isLikely) return;
  findInWritten(text, name.start - written.length, isPlain ? kind : requiring("mixed", kind), "loose", found);
}

/** Adds the value at `at` or, where the line ends there, on the next. */
function findFrom(text: string, name: Name, at: number, kind: NameKind, found: Detection[]): number {
  if (matchAt(OPENS_BLOCK, text, at)) findInBlock(text, name.start, kind, kind, found);
  return findInWritten(text, at, kind, "loose", found);
}

/** Returns the length of a value that has no quotes. */
function findAfterLink(text: string, name: Name, link: RegExpExecArray, kind: NameKind, found: Detection[]): number {
  const { assigned, listed, element, heading, spaced } = link.groups!;
  const at = name.end + link[0].length;
  const before = text.charAt(name.start - 1);
  const isFlag = name.text.startsWith("--");
  const isSetting = kind.needs === "any" && name.text.includes("_");
  const findUpTo = (pattern: RegExp) => {
    const value = read(pattern, text, at);
    findInNamedValue(withoutClosers(value), kind, at, found);
    return value.length;
  };

  if (element) return before === "<" ? findUpTo(ELEMENT_TEXT) : 0;
  if (heading !== undefined) {
    // A page's text has "Password" on one line and the password on the next. The name may also end a path or a CSV row.
    const isLabel = /password|api_key/.test(kind.rule) && !/[/,;]/.test(before);
    if (isLabel) findInBlock(text, name.start, SOME_CREDENTIAL, requiring("mixed", kind), found);
    return 0;
  }
  const opening = listed || spaced ? null : matchAt(OPENS_BLOCK, text, at);
  if (opening) {
    const isString = opening[1] !== undefined || assigned?.endsWith(" =");
    findInBlock(text, name.start, kind, isString ? kind : requiring("token", kind), found);
    return 0;
  }
  if (listed && !isFlag) {
    // The second argument of `getenv("DB_PASSWORD", …)` is a value. In a list, the next item may be one more name.
    const isSibling = /^[a-z]/.test(name.text) && /^.[a-z_]*password/.test(lineAfter(text, at));
    const isArgument = isSetting && !isSibling && matchAt(AFTER_CALL, text, name.start);
    findInQuoted(text, at, isArgument ? kind : requiring("mixed", kind), found);
    return 0;
  }
  // With only a space between them, the two may be unrelated, unless the name is plainly a setting's.
  if (spaced && !isFlag)
    return findInWritten(text, at, isSetting ? requiring("token", kind) : SOME_CREDENTIAL, "loose", found);

  if (findInQuoted(text, at, kind, found)) return 0;
  if (isParameter(text, name)) return findUpTo(PARAMETER);
  if (kind.needs === "cookie" && read(COOKIES, text, at)) return findUpTo(COOKIES);
  if (text.startsWith("${", name.start - 2)) {
    // A default, as in `${PASSWORD:-…}`. After `:?` comes a message.
    const [whole = "", value = ""] = /^(?::[-=]?|[-=])(?![?+])([^}]*)(?=\})/.exec(lineAfter(text, name.end)) ?? [];
    findInNamedValue(value, kind, name.end + whole.length - value.length, found);
    return 0;
  }
  if (/^(?:this|self)\./.test(name.text) || (assigned?.startsWith(":") && isOutput(text, name, at))) return 0;
  // In a usage line, a flag is followed by `<value>`, `VALUE` or the next flag.
  const isTight = assigned === "=" || (isFlag && !/^(?:[<[A-Z]+(?![^\s\]>,])|-)/.test(lineAfter(text, at)));
  const tightSpacing = /^[A-Z\d_]+$/.test(name.text) ? "variable" : "tight";
  return findInWritten(text, at, kind, isTight ? tightSpacing : "loose", found);
}

/** Whether a name and a colon are a test's verdict (`PASS: test_a1`) or grep's margin (`/etc/passwd:1:`). */
function isOutput(text: string, name: Name, at: number): boolean {
  const rest = lineAfter(text, at).trimEnd();
  if (text[name.start - 1] === "/") return /^\d+:/.test(rest);
  if (name.text.toLowerCase() !== "pass") return false;
  if (/\b(?:user(?:name)?|login|email) ?[:=]/i.test(text.slice(Math.max(0, name.start - 96), name.start))) return false;
  return (
    /[\s/:]|test/i.test(rest) ||
    !(name.text === "pass" || (rest.length >= 12 && looksRandom(rest)) || /\w[!@#$%&*]/.test(rest))
  );
}
