// The one rule for tables of every syntax: which row holds the headings, and which cells they make secrets of.
import type { Value } from "../../../base/model/common.ts";
import { requiring, type NameKind, type KindOf } from "./names.ts";

/** How headings of credentials end. A bare `key` says too little, and `pass` is a statement. */
export const HEADING_LITERALS = "password,passwd,passphrase,pwd,secret,token,credential,apikey,_key, key".split(",");

export const LETTERS = String.raw`\w\xc0-\u24ff\u3000-\ud7ff`;
const WORD = `[${LETTERS}#/()-]{1,32}`;
const HEADING = new RegExp(`^(?:(?!\\d)${WORD}(?:[ .]${WORD}){0,3})?$`);

/** Database drivers describe a column with a record that has its `name`. */
function nameIn(cell: Value): string {
  const name = cell instanceof Map ? cell.get("name") : cell;
  return typeof name === "string" ? name.replace(/["'`*]/g, "").trim() : "";
}

export const isList = (value: Value): value is Value[] => Array.isArray(value);

export const isHeading = (cell: Value): boolean => HEADING.test(nameIn(cell));

/** What a heading says of its column. It requires more, since a manual has such headings over plain words too. */
export const kindOfColumn = (heading: NameKind | undefined): NameKind | undefined =>
  heading?.needs === "any" || heading?.needs === "token" ? requiring("mixed", heading) : undefined;

/** A cell under a credential's heading. */
export interface Cell {
  readonly row: Value[];
  readonly column: number;
  readonly text: string;
  readonly kind: NameKind;
}

/** Follows the rows of a table, and knows which of its columns hold credentials. */
export class Columns {
  readonly #kinds = new Map<number, NameKind>();
  readonly #kindOf: KindOf;
  #widest = 0;

  constructor(kindOf: KindOf) {
    this.#kindOf = kindOf;
  }

  get isEmpty(): boolean {
    return this.#kinds.size === 0;
  }

  addHeadings(row: Value[], firstColumn = 0): void {
    for (let column = firstColumn; column < row.length; column++) {
      const kind = kindOfColumn(this.#kindOf(nameIn(row[column]!)));
      if (kind) this.#kinds.set(column, kind);
    }
  }

  cellsIn(row: Value[]): Cell[] {
    if (this.isEmpty) return [];
    return row.flatMap((text, column) => {
      const kind = this.#kinds.get(column);
      return kind && typeof text === "string" ? { row, column, text, kind } : [];
    });
  }

  /**
   * Returns the row's cells that are under a credential's heading, and notes any headings that it holds itself. Those
   * are in the first full row, which a title may precede, or in a later row of plain words, which starts another table.
   */
  next(row: Value[]): Cell[] {
    const cells = this.cellsIn(row);
    const width = row.filter((cell) => cell !== "").length;
    if (width > this.#widest) this.addHeadings(row);
    // A table of settings has their names down its first column.
    else if (row.every(isHeading)) this.addHeadings(row, this.isEmpty ? 1 : 0);
    this.#widest = Math.max(this.#widest, width);
    return cells;
  }
}

/**
 * The cells under a credential's heading, among the lists that stand side by side in one list, record or statement.
 * `items` may be a table's rows. `members` have a name, so they are no rows, but one may hold the headings. And a list
 * of either sort may hold the rows, as in `{ "rows": [[…], …], "columns": […] }`.
 */
export function cellsInLists(members: Value[][], items: Value[][], kindOf: KindOf): Cell[] {
  const holders = members.concat(items).filter((list) => list.some(isList));
  if (items.length + holders.length === 0) return [];
  const columns = new Columns(kindOf);
  for (const member of members) columns.addHeadings(member);
  const cells = items.flatMap((row) => columns.next(row));
  return columns.isEmpty
    ? []
    : cells.concat(
        holders
          .flat()
          .filter(isList)
          .flatMap((row) => columns.cellsIn(row)),
      );
}
