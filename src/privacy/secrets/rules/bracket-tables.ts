// Tables whose rows are lists or tuples, as JSON, Python, JavaScript and SQL write them. The text may be cut off.
import { closingQuote, MAX_JSON_DEPTH } from "../../../base/json/json.ts";
import type { Value } from "../../../base/model/common.ts";
import { addShifted, type Detection } from "../text/detection.ts";
import { JSON_ESCAPE, placeInEscaped, unescape } from "../text/escapes.ts";
import { matchAt } from "../text/match-at.ts";
import { cellsInLists } from "./columns.ts";
import { findInNamedValue } from "./named-value.ts";
import type { KindOf } from "./names.ts";

// These are tried where a credential word ends.
const ENDS_ITEM = /["']\s{0,40}[,\])}]/y;
/** It is in a string that opens a list, follows another string, or is a record's `name`. */
const IS_IN_ITEM =
  /(?<=(?:(?<![\w\])])[[(]|["'],|\bname["']?\s?[:=])(?:\s{0,40}|\r?\n[^"'\n]{0,160})[bu]?["'][^"'\n]{1,128})/y;
const IS_SQL_COLUMN = /[\w\s,"`[\]]{0,400}\)\s{0,40}VALUES/iy;

/** Whether the credential word that ends there may be a heading. Few are, and the search for tables is slow. */
export const mayBeListedHeading = (text: string, end: number): boolean =>
  ((matchAt(ENDS_ITEM, text, end) && matchAt(IS_IN_ITEM, text, end)) ?? matchAt(IS_SQL_COLUMN, text, end)) !== null;

/** An opening quote, which an apostrophe is not. Or SQL's `VALUES`, with any columns before it. Or a sign. */
const TOKEN = /["'](?<=(?:^|[^\w\\])[buN]?.)|(?:\(([^()';]*)\)\s*)?\b(VALUES|[Vv]alues)(?=\s*\()|[[({})\],;]/g;
// These are tried at a bracket or a quote.
const AFTER_KEY = /(?<=(?:["']\s?:|\w: |[\w"']\s?=>?)\s{0,40})/y;
const AFTER_FUNCTION = /(?<=\w)(?<!VALUES)/iy;
const AFTER_NAME_KEY = /(?<=\bname["']?\s?[:=]\s?)/y;

/** What is inside one pair of brackets, or one statement. */
interface Group {
  /** Where its bracket opens, or -1 for a statement. */
  readonly start: number;
  /** The last string, list or record before each comma. */
  readonly cells: Value[];
  /** The lists in it that have a key, and those that have none. */
  readonly members: Value[][];
  readonly items: Value[][];
  /** A record's `name`, which may be that of a column. */
  name?: string;
}

const newGroup = (start: number): Group => ({ start, cells: [null], members: [], items: [] });

function setCell({ cells }: Group, value: Value): void {
  cells[cells.length - 1] = value;
}

/** Adds the secrets in every such table of the text. Only a cell in quotes can be one. */
export function findInBracketTables(text: string, kindOf: KindOf, found: Detection[]): void {
  const outer: Group[] = [];
  let group = newGroup(-1);
  /** By row and column, where the content of each string starts. */
  const starts = new WeakMap<Value[], number[]>();

  /** Takes the lists that the group has so far, and adds the secrets in them. */
  function endTable(): void {
    const cells = cellsInLists(group.members.splice(0), group.items.splice(0), kindOf);
    for (const { row, column, text: written, kind } of cells) {
      const inner: Detection[] = [];
      findInNamedValue(unescape(written, JSON_ESCAPE), kind, 0, inner);
      addShifted(found, placeInEscaped(inner, written, JSON_ESCAPE), starts.get(row)![column]!);
    }
  }

  function close(): void {
    endTable();
    const around = outer.pop();
    const closed = group;
    group = around ?? newGroup(-1);
    if (around) addGroup(closed);
  }

  /** Adds a group that has closed to the one around it. */
  function addGroup({ start, cells, name }: Group): void {
    if (text[start] === "{" || matchAt(AFTER_FUNCTION, text, start)) {
      if (name !== undefined) setCell(group, new Map([["name", name]]));
      // A call such as `crypt('…', salt)` stands for its first argument.
      else if (text[start] === "(" && typeof cells[0] === "string") setString(cells[0], starts.get(cells)![0]!);
      else setCell(group, null);
    } else if (text[group.start] !== "[" && matchAt(AFTER_KEY, text, start)) {
      group.members.push(cells);
    } else {
      group.items.push(cells);
      setCell(group, cells);
    }
  }

  function setString(content: string, start: number): void {
    setCell(group, content);
    if (!starts.has(group.cells)) starts.set(group.cells, []);
    starts.get(group.cells)![group.cells.length - 1] = start;
  }

  /** Returns where to read on. */
  function addString(open: number): number {
    const quote = text[open];
    let end = closingQuote(text, open, quote);
    const upToEnd = (): string => text.slice(open + 1, end === -1 ? undefined : end);
    // A quote that its line does not close was a part of prose, unless it is closed where a cell ends.
    if (upToEnd().includes("\n") && (end === -1 || !matchAt(ENDS_ITEM, text, end))) return open + 1;
    // SQL writes a quote inside a string as two.
    while (end !== -1 && text[end + 1] === quote) end = closingQuote(text, end + 1, quote);
    const content = upToEnd();
    setString(content, open + 1);
    if (matchAt(AFTER_NAME_KEY, text, open)) group.name = content;
    return open + content.length + 2;
  }

  for (let token = matchAt(TOKEN, text, 0); token; token = TOKEN.exec(text)) {
    const { 0: sign, 1: columns, 2: values, index } = token;
    if (values) {
      // Scripts and logs often have no semicolon between two statements.
      endTable();
      if (columns) group.members.push(columns.split(","));
    } else if (sign === '"' || sign === "'") TOKEN.lastIndex = addString(index);
    else if (sign === ",") group.cells.push(null);
    else if ("[({".includes(sign)) {
      if (outer.length === MAX_JSON_DEPTH) close();
      outer.push(group);
      group = newGroup(index);
    } else if (sign !== ";" || outer.length === 0) close();
  }
  for (let count = outer.length; count >= 0; count--) close();
}
