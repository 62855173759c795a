// Values under a heading that names a credential: in CSV, Markdown, and what database shells and other commands print.
import { addShifted, type Detection } from "./detection.ts";
import { lineAfter, lineBefore, linesAfter } from "./lines.ts";
import { needing, type Sense, type SenseOf } from "./names.ts";
import { findInWritten } from "./written-value.ts";

/** Tried in this order. Each pattern matches a separator, or a quoted cell, which may hold one. */
const SEPARATORS = [/[|│┃]/g, /"[^"]*"|,/g, /"[^"]*"|;/g, /\t/g, / {2,}/g];
/** After a credential word, the rest of a row of headings. */
const REST_OF_HEADINGS = /["'`*)]{0,2}(?: ?|(?: ?[|│┃,;\t]| {2})[\p{L}\w .()/#"'`*|│┃,;\t-]{0,400})\r?\n/uy;
const HEADING = /^[\s"'`*(]*(?:[\p{L}_#][\p{L}\w .()/#-]{0,39}["'`*]*\s*)?$/u;
const LAST_CELL = /[^\p{L}\w]+[\p{L}\w]*(?: [\p{L}\w]+)?$/u;
/** A call, a statement, or a list that goes on. */
const CODE = /\w\(|[,;]\s*$/;
/** Rules, and rows with a cell that is empty or goes on, have another number of cells. So many in a row end the table. */
const MAX_ODD_ROWS = 3;

interface Cell {
  readonly start: number;
  readonly text: string;
}

function cellsOf(line: string, separator: RegExp): Cell[] {
  const cells: Cell[] = [];
  let start = 0;
  for (const { 0: found, index } of line.matchAll(separator)) {
    if (found.startsWith('"')) continue;
    cells.push({ start, text: line.slice(start, index) });
    start = index + found.length;
  }
  return [...cells, { start, text: line.slice(start) }];
}

/** Notes each heading that names a credential. */
function addColumns(cells: readonly Cell[], senseOf: SenseOf, columns: Map<number, Sense>): void {
  for (const [column, { text }] of cells.entries()) {
    const sense = senseOf(text.replace(/["'`*]/g, "").trim());
    // A table in a manual has such headings too, over plain words and the names of fields.
    if (sense?.needs === "any" || sense?.needs === "token") columns.set(column, needing("mixed", sense));
  }
}

/** A margin before the line may spoil two cells. */
const areHeadings = (cells: readonly Cell[]): boolean => cells.slice(2).every(({ text }) => HEADING.test(text));

/** A margin has separators too, so the one that counts is next to the cell that ends between these two. */
function separatorBetween(before: string, after: string): RegExp | undefined {
  const beside = /[\p{L}\w]/u.test(after) ? after : (LAST_CELL.exec(before.slice(-64))?.[0] ?? "");
  return SEPARATORS.find((separator) => beside.replaceAll('"', "").search(separator) !== -1);
}

/** Adds the secrets in the table that has this credential word in a heading. Returns how far it read. */
export function findInTable(text: string, at: number, wordEnd: number, senseOf: SenseOf, found: Detection[]): number {
  REST_OF_HEADINGS.lastIndex = wordEnd;
  if (!REST_OF_HEADINGS.test(text)) return at;
  const [before, after] = [lineBefore(text, wordEnd), lineAfter(text, wordEnd)];
  let readTo = wordEnd + after.length;
  const separator = CODE.test(before + after) ? undefined : separatorBetween(before, after);
  if (!separator) return readTo;
  const headings = cellsOf(before + after, separator);
  const columns = new Map<number, Sense>();
  if (areHeadings(headings)) addColumns(headings, senseOf, columns);
  if (columns.size === 0) return readTo;

  let oddRows = 0;
  for (const { lineStart, start, end } of linesAfter(text, at)) {
    const cells = cellsOf(text.slice(lineStart, end), separator);
    oddRows = cells.length === headings.length ? 0 : oddRows + 1;
    if (oddRows === MAX_ODD_ROWS) break;
    if (oddRows > 0) continue;
    for (const [column, sense] of columns) {
      const cellStart = lineStart + cells[column]!.start;
      // The first cell may begin with a margin.
      const from = Math.max(start, cellStart);
      const cell = text.slice(from, cellStart + cells[column]!.text.length).trimEnd();
      const inner: Detection[] = [];
      findInWritten(cell, cell.length - cell.trimStart().length, sense, "loose", inner);
      addShifted(found, inner, from);
    }
    // Another table of the same width may follow.
    if (areHeadings(cells)) addColumns(cells, senseOf, columns);
    readTo = end;
  }
  return readTo;
}
