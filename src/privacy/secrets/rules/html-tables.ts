import type { Detection } from "../text/detection.ts";
import { matchAt } from "../text/match-at.ts";
import { Columns } from "./columns.ts";
import type { KindOf } from "./names.ts";
import { findInCell } from "./tables.ts";

export const HTML_LITERALS = ["<tr>", "<tr ", "<thead"];

/** A tag of a table, its attributes, and the text that follows any inline tags. */
const TAG = /<(\/?(?:table|thead|tr)|t[dh])\b([^<>]*)>(?:\s*<(?!\/?t[rhda])[^<>]*>){0,4}([^<]*)/gi;
const [COLSPAN, ROWSPAN] = [/colspan=["']?(\d+)/i, /rowspan=["']?(\d+)/i];
/** Spans count in the first columns only, so that a few characters cannot call for many cells. */
const MAX_SPANNED_COLUMNS = 32;
const MAX_NESTED_TABLES = 32;

/** Lays the cells of one table out in rows and columns. */
class HtmlTable {
  readonly #columns: Columns;
  /** For each column, how many rows its latest cell still spans. */
  #rowsTaken = Array<number>(MAX_SPANNED_COLUMNS).fill(0);
  #row = { texts: [] as string[], starts: [] as number[], isAllHeadings: true };

  constructor(kindOf: KindOf) {
    this.#columns = new Columns(kindOf);
  }

  addCell(isHeading: boolean, attributes: string, content: string, start: number): void {
    const { texts, starts } = this.#row;
    while ((this.#rowsTaken[texts.length] ?? 0) > 0) texts.push("");
    const first = texts.length;
    const end = Math.min(first + Number(COLSPAN.exec(attributes)?.[1] ?? 1), MAX_SPANNED_COLUMNS);
    starts[first] = start;
    // As many spaces as the entity has characters, so that positions stay right.
    texts.push(content.replaceAll("&nbsp;", "      "));
    while (texts.length < end) texts.push("");
    this.#rowsTaken.fill(Number(ROWSPAN.exec(attributes)?.[1] ?? 1), first, end);
    this.#row.isAllHeadings &&= isHeading;
  }

  endRow(found: Detection[]): void {
    const { texts, starts, isAllHeadings } = this.#row;
    if (texts.length === 0) return;
    for (const cell of this.#columns.next(texts)) findInCell(cell, starts[cell.column]!, found);
    if (isAllHeadings) this.#columns.addHeadings(texts);
    this.#rowsTaken = this.#rowsTaken.map((rows) => rows - 1);
    this.#row = { texts: [], starts: [], isAllHeadings: true };
  }
}

/** Adds the secrets in the HTML table whose first row starts at `at`. Returns how far it read. */
export function findInHtmlTable(text: string, at: number, kindOf: KindOf, found: Detection[]): number {
  const open = [new HtmlTable(kindOf)];
  for (let match = matchAt(TAG, text, at); match; match = TAG.exec(text)) {
    const [tag, attributes, content] = [match[1]!.toLowerCase(), match[2]!, match[3]!];
    const table = open.at(-1)!;
    if (tag === "td" || tag === "th") table.addCell(tag === "th", attributes, content, TAG.lastIndex - content.length);
    else if (tag === "table" && open.length < MAX_NESTED_TABLES) open.push(new HtmlTable(kindOf));
    else table.endRow(found);
    if (tag === "/table") open.pop();
    if (open.length === 0) return match.index;
  }
  for (const table of open) table.endRow(found);
  return text.length;
}
