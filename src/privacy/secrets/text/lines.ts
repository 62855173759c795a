// Tools print a margin before each line: a file name and line number, a container's name, a time, a commit, a diff mark.
// No list of those could be complete, so a margin is whatever two neighbouring lines start with alike.
import { matchAt, read } from "./match-at.ts";

/** How far a name's own line is read. A line may hold many names, and reading it whole at each would be quadratic. */
const MAX_LINE_LENGTH = 400;
const LINE = /[^\r\n]*/y;
/** Not the dash of a YAML list, nor a tag. */
const DIFF_MARK = /^(?!- (?! )|<\w+>)[-+^<>]/;
const TOKEN = /(\s*)(\([^()]*\)|\[[^[\]]*\]|[\da-f]{7,40}\b|\d+|[A-Za-z]+|\S)/y;

export interface Line {
  readonly lineStart: number;
  /** Where its own text starts, after the margin and the indent. */
  readonly start: number;
  readonly end: number;
  /** How much further it is indented than the line that it was compared with. */
  readonly indent: number;
  /** A diff takes it out, so the line that replaces it may follow. */
  readonly isRemoved: boolean;
}

/** What stands before `at` on its line. */
export function lineBefore(text: string, at: number, reach = MAX_LINE_LENGTH): string {
  const before = text.slice(Math.max(0, at - reach), at);
  return before.slice(before.lastIndexOf("\n") + 1);
}

export const previousLine = (text: string, at: number): string =>
  lineBefore(text, Math.max(0, at - lineBefore(text, at).length - 1));

/** A carriage return alone ends a line too, as in old spreadsheets' files. */
export const afterLastReturn = (text: string): string => text.slice(text.lastIndexOf("\r") + 1);

/** What stands from `at` to the end of its line. */
export function lineAfter(text: string, at: number, reach = MAX_LINE_LENGTH): string {
  const after = text.slice(at, at + reach);
  const end = after.search(/[\r\n]/);
  return end === -1 ? after : after.slice(0, end);
}

/** The lines after the one that `at` is on, less the blank ones. The margin is looked for in what stands before `at`. */
export function* linesAfter(text: string, at: number, reach = MAX_LINE_LENGTH): Generator<Line> {
  const reference = afterLastReturn(lineBefore(text, at));
  for (let end = at + lineAfter(text, at, reach).length; /[\r\n]/.test(text.charAt(end));) {
    const start = end + (text.startsWith("\r\n", end) ? 2 : 1);
    end = start + read(LINE, text, start).length;
    const line = text.slice(start, Math.min(end, start + MAX_LINE_LENGTH));
    const { offset, indent } = compare(reference.replace(DIFF_MARK, " "), line.replace(DIFF_MARK, " "));
    const isRemoved = DIFF_MARK.exec(line)?.[0] === "-";
    if (offset < line.length) yield { lineStart: start, start: start + offset, end, indent, isRemoved };
  }
}

function compare(reference: string, line: string): { offset: number; indent: number } {
  let [referenceMargin, margin] = [0, 0];
  let [left, right] = [tokenAt(reference, 0), tokenAt(line, 0)];
  while (left && right && left.form === right.form) {
    // A margin does not end in the middle of a word.
    if (!/^\w\w/.test(line.slice(right.end - 1))) [referenceMargin, margin] = [left.end, right.end];
    [left, right] = [tokenAt(reference, left.end), tokenAt(line, right.end)];
  }
  const indent = indentOf(line.slice(margin));
  return { offset: margin + indent, indent: indent - indentOf(reference.slice(referenceMargin)) };
}

const indentOf = (text: string): number => text.length - text.trimStart().length;

/** `form` leaves out what differs from one margin to the next: numbers, commits, authors, log levels and grep's `:` or `-`. */
function tokenAt(line: string, at: number): { form: string; end: number } | undefined {
  const [, space, token] = matchAt(TOKEN, line, at) ?? [];
  if (token === undefined) return undefined;
  const form = /^\w*\d/.test(token)
    ? "0"
    : space +
      token
        .replace(/^([([]).+/, "$1")
        .replace(/^[A-Z]+$/, "A")
        .replace(/[:+]/, "-");
  return { form, end: TOKEN.lastIndex };
}
