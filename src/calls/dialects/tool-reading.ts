import type { Span } from "../../base/model/span.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { perLayout, type Layout } from "./layout.ts";
import { STANDARD_KEYS, TOOL_DIALECTS, type Source, type ToolDialect } from "./tool-dialects.ts";

const FIELDS = ["name", "callId", "arguments", "result", "inputSchema", "server", "errorType", "errorText"] as const;
export type Field = (typeof FIELDS)[number];

type Rows = readonly ToolDialect[];

const ROWS: Rows = Object.values(TOOL_DIALECTS);

/** The rows of `TOOL_DIALECTS` that a span matches, merged into one. Each combination is merged once. */
export class ToolReading {
  static readonly NONE = new ToolReading([]);

  readonly sources: Readonly<Record<Field, readonly Source[]>>;
  readonly flags: NonNullable<ToolDialect["flags"]>;
  readonly spanNames: readonly RegExp[];
  readonly exceptions: readonly RegExp[];
  readonly role: NonNullable<ToolDialect["role"]>;
  readonly namedAfterTool: boolean;
  readonly resultIsData: boolean;
  /** Whether an `isError` result would have shown on the span, so that its silence is a success. */
  readonly showsToolErrors: boolean;
  readonly #rows: Rows;
  readonly #wider = new Map<Rows | ToolDialect, ToolReading>();

  private constructor(matched: Rows) {
    this.#rows = matched;
    const rows = [...matched, STANDARD_KEYS];
    const sourcesOf = (field: Field): Source[] => [...new Set(rows.flatMap((row) => row[field] ?? []))];
    this.sources = Object.fromEntries(FIELDS.map((field) => [field, sourcesOf(field)])) as Record<Field, Source[]>;
    this.flags = rows.flatMap((row) => row.flags ?? []);
    this.spanNames = rows.flatMap((row) => row.spanName ?? []);
    this.exceptions = rows.flatMap((row) => row.except ?? []);
    this.role = rows.find((row) => row.role)?.role ?? "framework";
    this.namedAfterTool = rows.some((row) => row.namedAfterTool);
    this.resultIsData = rows.some((row) => row.resultIsData);
    this.showsToolErrors = rows.some((row) => row.role === "mcp") && !rows.some((row) => row.blindToToolErrors);
  }

  with(more: Rows | ToolDialect): ToolReading {
    let wider = this.#wider.get(more);
    if (!wider) {
      const matched = new Set([this.#rows, more].flat());
      this.#wider.set(more, (wider = new ToolReading(ROWS.filter((row) => matched.has(row)))));
    }
    return wider;
  }
}

const readingByName = memoizeByName((name) =>
  ROWS.reduce((reading, row) => (row.spanName?.test(name) ? reading.with(row) : reading), ToolReading.NONE),
);

/** Each key that a row's `when` names, with the rows for each of its values. */
const MARKS = [...new Set(ROWS.flatMap(({ when = {} }) => Object.keys(when)))].map((key) => {
  const values = ROWS.flatMap(({ when }) => when?.[key] ?? []);
  const rowsFor = (value: string): Rows => ROWS.filter(({ when }) => when?.[key] === value);
  return { key, rowsByValue: new Map<unknown, Rows>(values.map((value) => [value, rowsFor(value)])) };
});
const marksIn = perLayout(({ mayHave }) => MARKS.filter(({ key }) => mayHave(key)));

export function toolReadingOf({ name, attributes }: Span, layout: Layout): ToolReading {
  let reading = readingByName(name);
  for (const { key, rowsByValue } of marksIn(layout)) {
    const rows = rowsByValue.get(attributes.get(key));
    if (rows) reading = reading.with(rows);
  }
  return reading;
}
