// Values under a heading that names a credential: in CSV, Markdown, HTML, and what database shells and other commands print.
import { addShifted, type Detection } from "./detection.ts";
import { afterLastReturn, lineBefore, linesAfter, previousLine } from "./lines.ts";
import type { Sense, SenseOf } from "./names.ts";
import { senseOfColumn, type Columns } from "./structure.ts";
import { looksRandom } from "./values.ts";
import { findInWritten, read } from "./written-value.ts";

/** How such headings end. A bare `key` says too little, and `pass` is a statement. */
export const HEADING_LITERALS = "password,passwd,passphrase,pwd,secret,token,credential,apikey,_key, key".split(",");

/** Tried in this order. Each pattern matches a separator, or a quoted cell, which may hold one. */
const SEPARATORS = [/[|│┃]/g, /"[^"]*"|,/g, /"[^"]*"|;/g, /\t/g, / {2,}/g];
const LETTERS = String.raw`\w\xc0-\u24ff\u3000-\ud7ff`;
const WORD = `[${LETTERS}#/()-]{1,32}`;
const HEADING = new RegExp(`^(?:(?!\\d)${WORD}(?:[ .]${WORD}){0,3})?$`);
/** What may follow a credential word in a row of headings. */
const REST_OF_ROW = new RegExp(`["'\`*)]{0,2}(?:(?: ?[|│┃,;\\t]| {2})[${LETTERS} .()/#"'\`*|│┃,;\\t-]*| ?)`, "y");
const MAX_ROW_LENGTH = 4096;
const LETTER = new RegExp(`[${LETTERS}]`);
const LAST_CELL = new RegExp(`[^${LETTERS}]+[${LETTERS}]*(?: [${LETTERS}]+)?$`);
/** A call, a statement, or a list that goes on. */
const CODE = /\w\(|[,;]$/;
/** Rules, and rows with a cell that is empty or goes on, have another number of cells. So many in a row end the table. */
const MAX_ODD_ROWS = 3;
/** `kubectl` lists the names of secrets under that word. */
const SECRET_NAME = /^[a-z]+(?:-[a-z\d]{1,12}){1,8}$/;
/** The end of a table, the start of a row, or the start of a cell with the text that follows any inline tags. */
const HTML_PART = /<(?:(\/table)|(tr)|(th)|td)\b[^<>]*>(?:\s*<(?!\/|t[rhd])[^<>]*>){0,4}([^<]*)/gi;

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

const nameIn = (heading: string): string => heading.replace(/["'`*]/g, "").trim();

/** Notes each heading that names a credential. */
function addColumns(cells: readonly Cell[], senseOf: SenseOf, columns: Columns): void {
  for (const [column, { text }] of cells.entries()) {
    const sense = senseOfColumn(senseOf(nameIn(text)));
    if (sense) columns.set(column, sense);
  }
}

/** A margin before the line may spoil the first two cells. */
const areHeadings = (cells: readonly Cell[], from = 2): boolean =>
  cells.slice(Math.min(from, 2)).every(({ text }) => HEADING.test(nameIn(text)));

function findInCell({ start, text }: Cell, sense: Sense, found: Detection[]): void {
  const value = text.trim();
  if (sense.rule === "secret" && SECRET_NAME.test(value) && !looksRandom(value)) return;
  const inner: Detection[] = [];
  findInWritten(value, 0, sense, "loose", inner);
  addShifted(found, inner, start + text.indexOf(value));
}

/** A margin has separators too, so the one that counts is next to the cell that ends between these two. */
function separatorBetween(before: string, after: string): RegExp | undefined {
  const beside = LETTER.test(after) ? after : (LAST_CELL.exec(before.slice(-64))?.[0] ?? "");
  return SEPARATORS.find((separator) => beside.replaceAll('"', "").search(separator) !== -1);
}

/** The table's form, if the word that ends `before` is in one of its headings. */
function headerOf(before: string, after: string, above: string): { separator: RegExp; headings: Cell[] } | undefined {
  const separator = CODE.test(before + after) ? undefined : separatorBetween(before, after);
  if (!separator) return undefined;
  const headings = cellsOf(before + after, separator);
  const own = headings.findLastIndex(({ start }) => start < before.length);
  const hasNeighbour = headings.some(({ text }, column) => column !== own && /[^\s\d:+-]/.test(text));
  // A table of settings has their names down its first column, each under another row.
  const isFirst = !LETTER.test(before.slice(0, headings[own]?.start));
  if (isFirst && !/[:.!?]\s*$/.test(above) && cellsOf(above, separator).length === headings.length) return undefined;
  return hasNeighbour && areHeadings(headings, own + 1) ? { separator, headings } : undefined;
}

/** Adds the secrets in the table that has this credential word in a heading. Returns how far it read. */
export function findInTable(text: string, at: number, wordEnd: number, senseOf: SenseOf, found: Detection[]): number {
  const after = read(REST_OF_ROW, text, wordEnd);
  let readTo = wordEnd + after.length;
  if (!/[\r\n]/.test(text.charAt(readTo))) return readTo;
  const header = headerOf(afterLastReturn(lineBefore(text, wordEnd, MAX_ROW_LENGTH)), after, previousLine(text, at));
  if (!header) return readTo;
  const { separator, headings } = header;
  const columns: Columns = new Map();
  addColumns(headings, senseOf, columns);
  if (columns.size === 0) return readTo;

  let oddRows = 0;
  for (const { lineStart, start, end } of linesAfter(text, at, MAX_ROW_LENGTH)) {
    const cells = cellsOf(text.slice(lineStart, end), separator);
    oddRows = cells.length === headings.length ? 0 : oddRows + 1;
    if (oddRows === MAX_ODD_ROWS) break;
    if (oddRows > 0) continue;
    for (const [column, sense] of columns) {
      const cellStart = lineStart + cells[column]!.start;
      // The first cell may begin with a margin.
      const from = Math.max(start, cellStart);
      findInCell({ start: from, text: text.slice(from, cellStart + cells[column]!.text.length) }, sense, found);
    }
    // Another table of the same width may follow.
    if (areHeadings(cells)) addColumns(cells, senseOf, columns);
    readTo = end;
  }
  return readTo;
}

/** Adds the secrets in the HTML table whose first row starts at `at`. Returns how far it read. */
export function findInHtmlTable(text: string, at: number, senseOf: SenseOf, found: Detection[]): number {
  const senses: (Sense | undefined)[] = [];
  let column = 0;
  HTML_PART.lastIndex = at;
  for (let part = HTML_PART.exec(text); part; part = HTML_PART.exec(text)) {
    const [, isEnd, isRow, isHeading, content = ""] = part;
    if (isEnd) return part.index;
    const sense = senses[column];
    if (isHeading) senses[column] = senseOfColumn(senseOf(content.trim()));
    else if (sense && !isRow) findInCell({ start: HTML_PART.lastIndex - content.length, text: content }, sense, found);
    column = isRow ? 0 : column + 1;
  }
  return text.length;
}
