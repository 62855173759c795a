// Tables with a row on each line: CSV, Markdown, and what database shells and other commands print.
import { addShifted, type Detection } from "../text/detection.ts";
import { afterLastReturn, lineBefore, linesAfter, previousLine } from "../text/lines.ts";
import { read } from "../text/match-at.ts";
import { Columns, isHeading, LETTERS, type Cell } from "./columns.ts";
import type { KindOf } from "./names.ts";
import { looksRandom } from "./values.ts";
import { findInWritten } from "./written-value.ts";

/** Tried in this order. Each pattern matches a separator, or a quoted cell, which may hold one. */
const SEPARATORS = [/[|│┃]/g, /"[^"]*"|,/g, /"[^"]*"|;/g, /\t/g, / {2,}/g];
/** What may follow a credential word in a row of headings. */
const REST_OF_ROW = new RegExp(`["'\`*)]{0,2}(?:(?: ?[|│┃,;\\t]| {2})[${LETTERS} .()/#"'\`*|│┃,;\\t-]*| ?)`, "y");
const MAX_ROW_LENGTH = 4096;
const LETTER = new RegExp(`[${LETTERS}]`);
const LAST_CELL = new RegExp(`[^${LETTERS}]+[${LETTERS}]*(?: [${LETTERS}]+)?$`);
/** A call, a statement, or a list that goes on. */
const CODE = /\w\(|[,;]$/;
/** A ruled line, or a row with an empty or wrapped cell, has another number of cells. This many in a row end the table. */
const MAX_ODD_ROWS = 3;
/** `kubectl` lists the names of secrets under that word. */
const SECRET_NAME = /^[a-z]+(?:-[a-z\d]{1,12}){1,8}$/;

/** The text of each cell, and where it starts. */
interface Row {
  readonly texts: string[];
  readonly starts: number[];
}

function splitRow(line: string, separator: RegExp): Row {
  const row: Row = { texts: [], starts: [0] };
  for (const { 0: found, index } of line.matchAll(separator)) {
    if (found.startsWith('"')) continue;
    row.texts.push(line.slice(row.starts.at(-1), index));
    row.starts.push(index + found.length);
  }
  row.texts.push(line.slice(row.starts.at(-1)));
  return row;
}

/** Adds the secret in a cell whose text starts at `start`. */
export function findInCell({ text, kind }: Cell, start: number, found: Detection[]): void {
  const value = text.trim();
  if (kind.rule === "secret" && SECRET_NAME.test(value) && !looksRandom(value)) return;
  const inner: Detection[] = [];
  findInWritten(value, 0, kind, "loose", inner);
  addShifted(found, inner, start + text.indexOf(value));
}

/** The separator next to the heading that ends `before`. Others on the line may belong to a margin, such as grep's. */
function separatorBetween(before: string, after: string): RegExp | undefined {
  const beside = LETTER.test(after) ? after : (LAST_CELL.exec(before.slice(-64))?.[0] ?? "");
  return SEPARATORS.find((separator) => beside.replaceAll('"', "").search(separator) !== -1);
}

/** The table's form, if the word that ends `before` is in one of its headings. */
function headerOf(before: string, after: string, above: string): { separator: RegExp; headings: string[] } | undefined {
  const separator = CODE.test(before + after) ? undefined : separatorBetween(before, after);
  if (!separator) return undefined;
  const { texts: headings, starts } = splitRow(before + after, separator);
  const own = starts.findLastIndex((start) => start < before.length);
  const hasNeighbour = headings.some((text, column) => column !== own && /[^\s\d:+-]/.test(text));
  // A table of settings has their names down its first column, each under another row.
  const isFirst = !LETTER.test(before.slice(0, starts[own]));
  if (isFirst && !/[:.!?]\s*$/.test(above) && splitRow(above, separator).texts.length === headings.length)
    return undefined;
  // A margin before the line may spoil the first two cells.
  return hasNeighbour && headings.slice(Math.min(own + 1, 2)).every(isHeading) ? { separator, headings } : undefined;
}

/** Adds the secrets in the table that has this credential word in a heading. Returns how far it read. */
export function findInTable(text: string, at: number, wordEnd: number, kindOf: KindOf, found: Detection[]): number {
  const after = read(REST_OF_ROW, text, wordEnd);
  let readTo = wordEnd + after.length;
  if (!/[\r\n]/.test(text.charAt(readTo))) return readTo;
  const header = headerOf(afterLastReturn(lineBefore(text, wordEnd, MAX_ROW_LENGTH)), after, previousLine(text, at));
  if (!header) return readTo;
  const columns = new Columns(kindOf);
  columns.next(header.headings);
  if (columns.isEmpty) return readTo;

  let oddRows = 0;
  for (const { lineStart, start, end } of linesAfter(text, at, MAX_ROW_LENGTH)) {
    const { texts, starts } = splitRow(text.slice(lineStart, end), header.separator);
    oddRows = texts.length === header.headings.length ? 0 : oddRows + 1;
    if (oddRows === MAX_ODD_ROWS) break;
    if (oddRows > 0) continue;
    // The first cells may begin with a margin.
    const startOf = (column: number) => Math.max(start, lineStart + starts[column]!);
    const row = texts.map((cell, column) => text.slice(startOf(column), lineStart + starts[column]! + cell.length));
    for (const cell of columns.next(row)) findInCell(cell, startOf(cell.column), found);
    readTo = end;
  }
  return readTo;
}
