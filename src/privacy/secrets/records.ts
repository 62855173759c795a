// Values that stand apart from their name: on the next line, or in another field of the record that the name labels.
import type { Detection } from "./detection.ts";
import { lineAfter, lineBefore, linesAfter } from "./lines.ts";
import { findInNamedValue } from "./named-value.ts";
import { needing, type Sense, type SenseOf } from "./names.ts";
import { findInWritten } from "./written-value.ts";

const MAX_RECORD_LINES = 10;
/** Each line of a list may be a name that opens a list, so reading to the end each time would be quadratic. */
const MAX_BLOCK_LINES = 64;
const VALUE_FIELD =
  /(?<![\w.])(?:(?:parameter|string|default)?_?value|default|(text))["']?[ \t]*(?:=>|[:=])[ \t]*|(?<![\w/])(?:value|string)>/i;
const LABEL_FIELD = /(?<![\w.])(?:name|key|parameterkey)["']?[ \t]*[:=>]/i;
const RECORD_END = /\}|\/>|["']>|\)/;
/** One word or string, which is no `name: value` or `name=value` itself. */
const LONE_VALUE = /^(?:"[^"]*"|'[^']*'|`[^`]+`|(?![\w.-]+(?::|=[^=]))\S+)[,;)]*\s*$/;
/** A list under `secrets:` often holds the names of secrets, such as `postgres15-creds`. */
const SLUG = /^["']?[a-z]+\d{0,2}(?:[-_.][a-z]+\d{0,2})+["']?\s*$/;

/** Adds the secret in the `value` or `default` field of a line, and returns whether it has one. */
function findInValueField(text: string, start: number, line: string, sense: Sense, found: Detection[]): boolean {
  const field = VALUE_FIELD.exec(line);
  if (!field) return false;
  const [written, isText] = field;
  const joint = /\w=$|>$/.test(written) ? "tight" : "loose";
  findInWritten(text, start + field.index + written.length, isText ? needing("token", sense) : sense, joint, found);
  return true;
}

/** For a name that ends its line with a colon, an equals sign or a brace. `lone` is the sense of a value that stands alone. */
export function findInBlock(text: string, nameStart: number, sense: Sense, lone: Sense, found: Detection[]): void {
  let count = 0;
  let linesLeft = MAX_BLOCK_LINES;
  for (const { start, end, indent, isRemoved } of linesAfter(text, nameStart)) {
    if (linesLeft-- === 0) return;
    const line = text.slice(start, end);
    if (count === 0 && /^(?:```[a-z]{0,5}|[-=]{3,})$/.test(line)) continue;
    if (count === 0 && indent >= 0 && line.startsWith("- ") && LONE_VALUE.test(line.slice(2))) {
      if (!SLUG.test(line.slice(2))) findInWritten(text, start + 2, lone, "loose", found);
    } else if (count === 0 && LONE_VALUE.test(line)) {
      findInWritten(text, start, lone, "loose", found);
      if (!isRemoved) return;
    } else if (indent <= 0 || ++count > MAX_RECORD_LINES) return;
    else if (findInValueField(text, start, line, sense, found) && !isRemoved) return;
  }
}

/** For a name that is itself a value, as in `name: DB_PASSWORD` or `<input type="password" …>`. */
export function findBesideLabel(text: string, nameStart: number, sense: Sense, found: Detection[]): void {
  const own = lineBefore(text, nameStart);
  const head = /(?:<\w+ |\{)[^<>{}]*$/.exec(own)?.[0] ?? "";
  const rest = lineAfter(text, nameStart);
  const end = rest.search(RECORD_END);
  const line = head + (end === -1 ? rest : rest.slice(0, end));
  if (findInValueField(text, nameStart - head.length, line, sense, found) || end !== -1) return;
  let count = 0;
  for (const { start, end, indent, isRemoved } of linesAfter(text, nameStart)) {
    const next = text.slice(start, end);
    // Two labels in a row start alike, so the second one's `name:` is taken for a part of the margin.
    const lead = lineBefore(text, start).slice(-10);
    if (indent < 0 || ++count > MAX_RECORD_LINES || /^[}\]]|^- |^\/?>/.test(next) || LABEL_FIELD.test(lead + next))
      break;
    if (findInValueField(text, start, next, sense, found) && !isRemoved) return;
  }
  // The value may come first in its item of a list.
  const lineEnd = nameStart - own.length - 1;
  const previous = lineBefore(text, Math.max(0, lineEnd));
  if (/- value:/.test(previous) && !/- name:/.test(own))
    findInValueField(text, lineEnd - previous.length, previous, sense, found);
}

const TEXTBOX = /textbox(?: ["'](.{0,200}?)["'])?(?: \[[^\]\n]{0,64}\]){0,8}(?:'?(:)[ \t]*|[a-z ]{0,80} value=)/y;
const TYPED_TEXT = /^(?:- )?text: /;

/** Adds what a browser's accessibility snapshot shows in a password field. */
export function findInTextbox(text: string, at: number, senseOf: SenseOf, found: Detection[]): number {
  TEXTBOX.lastIndex = at;
  const [written, label, colon] = TEXTBOX.exec(text) ?? [];
  if (!written) return at;
  // A field with no label of its own is named by the line before it. A label may go on, as "Password (8 or more)" does.
  const words = (label ?? lineBefore(text, Math.max(0, at - lineBefore(text, at).length - 1))).split(" ").slice(-12);
  const sense = words
    .map((_, last) => senseOf(words.slice(0, last + 1).join(" ")))
    .findLast((one) => one?.needs === "any" || one?.needs === "token");
  if (!sense) return at;
  const addLine = (start: number) => {
    if (text[start] === '"' || !colon) findInWritten(text, start, sense, "variable", found);
    else findInNamedValue(lineAfter(text, start), sense, start, found);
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
