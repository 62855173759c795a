// Values that stand apart from their name: on the next line, or in another field of the record that the name labels.
import type { Detection } from "../text/detection.ts";
import { lineAfter, lineBefore, linesAfter, previousLine } from "../text/lines.ts";
import { matchAt } from "../text/match-at.ts";
import { findInNamedValue } from "./named-value.ts";
import { requiring, type NameKind, type KindOf } from "./names.ts";
import { findInWritten } from "./written-value.ts";

const MAX_RECORD_LINES = 10;
/** Each line of a list may be a name that opens a list, so reading to the end each time would be quadratic. */
const MAX_BLOCK_LINES = 64;
/** `value: `, `ParameterValue=`, `default = `, `text: `, `<value>` or `<string>`. */
const VALUE_FIELD =
  /(?<![\w.])(?:(?:parameter|string|default)?_?value|default|(text))["']?[ \t]*(?:=>|[:=])[ \t]*|(?<![\w/])(?:value|string)>/i;
const LABEL_FIELD = /(?<![\w.])(?:name|key|parameterkey)["']?[ \t]*[:=>]/i;
/** How an object, an element or a call closes, further on in a line or at the start of one. */
const RECORD_END = /\}|\/>|["']>|\)/;
const LINE_AFTER_RECORD = /^[}\]]|^- |^\/?>/;
/** The element or object that is still open at the end of a text. */
const OPEN_RECORD = /(?:<\w+ |\{)[^<>{}]*$/;
/** Markdown's fence, or a line under a heading. */
const RULE = /^(?:```[a-z]{0,5}|[-=]{3,})$/;
/** One word or string, which is no `name: value` or `name=value` itself. */
const LONE_VALUE = /^(?:"[^"]*"|'[^']*'|`[^`]+`|(?![\w.-]+(?::|=[^=]))\S+)[,;)]*\s*$/;
/** A list under `secrets:` often holds the names of secrets, such as `postgres15-creds`. */
const SLUG = /^["']?[a-z]+\d{0,2}(?:[-_.][a-z]+\d{0,2})+["']?\s*$/;

/** Adds the secret in the `value` or `default` field of a line, and returns whether it has one. */
function findInValueField(text: string, start: number, line: string, kind: NameKind, found: Detection[]): boolean {
  const field = VALUE_FIELD.exec(line);
  if (!field) return false;
  const [written, isText] = field;
  const spacing = /\w=$|>$/.test(written) ? "tight" : "loose";
  findInWritten(text, start + field.index + written.length, isText ? requiring("token", kind) : kind, spacing, found);
  return true;
}

/** For a name that ends its line with a colon, an equals sign or a brace. `lone` is the kind of a value that stands alone. */
export function findInBlock(text: string, nameStart: number, kind: NameKind, lone: NameKind, found: Detection[]): void {
  let fields = 0;
  let linesLeft = MAX_BLOCK_LINES;
  for (const { start, end, indent, isRemoved } of linesAfter(text, nameStart)) {
    if (linesLeft-- === 0) return;
    const line = text.slice(start, end);
    // After a line that a diff removes comes the one that takes its place.
    const isLast = !isRemoved;
    const item = indent >= 0 && line.startsWith("- ") ? line.slice(2) : "";
    if (fields === 0 && RULE.test(line)) continue;
    if (fields === 0 && LONE_VALUE.test(item)) {
      if (!SLUG.test(item)) findInWritten(text, end - item.length, lone, "loose", found);
    } else if (fields === 0 && LONE_VALUE.test(line)) {
      findInWritten(text, start, lone, "loose", found);
      if (isLast) return;
    } else {
      if (indent <= 0 || ++fields > MAX_RECORD_LINES) return;
      if (findInValueField(text, start, line, kind, found) && isLast) return;
    }
  }
}

/** For a name that is itself a value, as in `name: DB_PASSWORD` or `<input type="password" …>`. */
export function findBesideLabel(text: string, nameStart: number, kind: NameKind, found: Detection[]): void {
  const before = lineBefore(text, nameStart);
  const head = OPEN_RECORD.exec(before)?.[0] ?? "";
  const rest = lineAfter(text, nameStart);
  const [tail = ""] = rest.split(RECORD_END, 1);
  const endsOnLine = tail !== rest;
  if (findInValueField(text, nameStart - head.length, head + tail, kind, found) || endsOnLine) return;
  if (findBelowLabel(text, nameStart, kind, found)) return;

  // The value may come first in its item of a list.
  const previousEnd = nameStart - before.length - 1;
  const previous = lineBefore(text, Math.max(0, previousEnd));
  if (previous.includes("- value:") && !before.includes("- name:")) {
    findInValueField(text, previousEnd - previous.length, previous, kind, found);
  }
}

/** Returns whether the rest of the label's record has a value. */
function findBelowLabel(text: string, nameStart: number, kind: NameKind, found: Detection[]): boolean {
  let fields = 0;
  for (const { start, end, indent, isRemoved } of linesAfter(text, nameStart)) {
    const line = text.slice(start, end);
    if (indent < 0 || ++fields > MAX_RECORD_LINES || LINE_AFTER_RECORD.test(line)) return false;
    // Two labels in a row start alike, so the second one's `name:` is taken for a part of the margin.
    if (LABEL_FIELD.test(lineBefore(text, start).slice(-10) + line)) return false;
    if (findInValueField(text, start, line, kind, found) && !isRemoved) return true;
  }
  return false;
}

/** `textbox "Password" [ref=e5]: …` or `textbox "Password" focusable value=…`. */
const TEXTBOX = /textbox(?: ["'](.{0,200}?)["'])?(?: \[[^\]\n]{0,64}\]){0,8}(?:'?(:)[ \t]*|[a-z ]{0,80} value=)/y;
const TYPED_TEXT = /^(?:- )?text: /;

/** A label may go on, as "Password (8 or more)" does, so it is tried up to each of its words. */
function kindOfLabel(label: string, kindOf: KindOf): NameKind | undefined {
  const words = label.split(" ").slice(-12);
  const kinds = words.map((_, last) => kindOf(words.slice(0, last + 1).join(" ")));
  return kinds.findLast((kind) => kind?.needs === "any" || kind?.needs === "token");
}

/** Adds what a browser's accessibility snapshot shows in a password field. */
export function findInTextbox(text: string, at: number, kindOf: KindOf, found: Detection[]): number {
  const [written, label, colon] = matchAt(TEXTBOX, text, at) ?? [];
  // A field with no label of its own is named by the line before it.
  const kind = written && kindOfLabel(label ?? previousLine(text, at), kindOf);
  if (!written || !kind) return at;
  const addLine = (start: number) => {
    if (text[start] === '"' || !colon) findInWritten(text, start, kind, "variable", found);
    else findInNamedValue(lineAfter(text, start), kind, start, found);
  };
  addLine(at + written.length);
  let count = 0;
  for (const { start, end, indent } of linesAfter(text, at)) {
    if (indent <= 0 || ++count > MAX_RECORD_LINES) break;
    const field = TYPED_TEXT.exec(text.slice(start, end));
    if (field) addLine(start + field[0].length);
  }
  return at;
}
