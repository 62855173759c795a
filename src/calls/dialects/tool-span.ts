import type { Value } from "../../base/model/common.ts";
import { SpanKind, type Span } from "../../base/model/span.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { logKindOf, SAME_CALL } from "../../sdk/attributes/log-calls.ts";
import type { Cause } from "./cause.ts";
import { asPlainText, valueAt } from "./sources.ts";
import {
  EMPTY_WHEN_HIDDEN,
  MERGED_CALLS,
  STANDARD_KEYS,
  TOOL_DIALECTS,
  WRAPPER_CLASS,
  type SpanRole,
  type ValueSource,
  type ToolDialect,
} from "./tool-dialects.ts";

type DialectField = "name" | "callId" | "arguments" | "result" | "inputSchema" | "server" | "errorType" | "errorText";

const DIALECTS = Object.values(TOOL_DIALECTS);
const MARKER_KEYS = [...new Set(DIALECTS.flatMap(({ when = {} }) => Object.keys(when)))];
/** For each attribute that marks a tool span, the rows that each of its values selects. */
const MARKERS = MARKER_KEYS.map((key) => {
  const marked = DIALECTS.filter(({ when }) => when?.[key]);
  return { key, rowsByValue: groupBy<ToolDialect, Value | undefined>(marked, ({ when }) => when?.[key]) };
});

const dialectsNamed = memoizeByName((name) => DIALECTS.filter(({ spanName }) => spanName?.test(name)));

/** The dialects that match a span, in the table's order. */
function dialectsOf({ name, attributes }: Span): readonly ToolDialect[] {
  const matching = [...dialectsNamed(name)];
  for (const { key, rowsByValue } of MARKERS) {
    const value = attributes.get(key);
    if (value !== undefined) matching.push(...(rowsByValue.get(value) ?? []));
  }
  return matching.length < 2 ? matching : DIALECTS.filter((row) => matching.includes(row));
}

const CALL_KEYS = ["gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "error.type"];

/** Hand-written instrumentation often sets the standard keys of a call, and leaves out the operation's name. */
const isUndeclaredCall = ({ attributes }: Span): boolean =>
  attributes.has("gen_ai.tool.name") &&
  !attributes.has("gen_ai.operation.name") &&
  CALL_KEYS.some((key) => attributes.has(key));

/** A tool span in no particular dialect. Values are as the sender wrote them. */
export class ToolSpan {
  readonly #span: Span;
  readonly #rows: readonly ToolDialect[];

  private constructor(span: Span, rows: readonly ToolDialect[]) {
    this.#span = span;
    this.#rows = [...rows, STANDARD_KEYS];
  }

  /** Reads the span through the dialects that match it. Undefined for a span that is not a tool call. */
  static of(span: Span): ToolSpan | undefined {
    const rows = dialectsOf(span);
    if (rows.length === 0 && !isUndeclaredCall(span) && logKindOf(span) !== "exception") return undefined;
    if (rows.some(({ except }) => except?.test(span.name))) return undefined;
    const tool = new ToolSpan(span, rows);
    return tool.text("name") === MERGED_CALLS ? undefined : tool;
  }

  get name(): string | undefined {
    const { name: spanName } = this.#span;
    let name = this.text("name");
    for (const row of this.#rows) name ??= row.spanName?.exec(spanName)?.[1];
    if (name !== undefined && WRAPPER_CLASS.test(name)) return undefined;
    return name ?? (this.#rows.some((row) => row.namedAfterTool) ? spanName : undefined);
  }

  get role(): SpanRole {
    if (this.#span.attributes.has(SAME_CALL)) return "part";
    const role = this.#rows.find((row) => row.role)?.role ?? "framework";
    if (role !== "mcp" && role !== "by_kind") return role;
    if (this.#span.kind === SpanKind.server) return "server";
    return role === "mcp" || this.#span.kind === SpanKind.client ? "client" : "framework";
  }

  get resultIsData(): boolean {
    return this.#rows.some(({ resultIsData: when }) => when === true || (when && this.#matches(...when)));
  }

  /** Whether an `isError` result would have shown on the span, so that its silence is a success. */
  get showsToolErrors(): boolean {
    return this.#rows.some((row) => row.role === "mcp") && !this.#rows.some((row) => row.blindToToolErrors);
  }

  get flags(): Cause[] {
    const causes: Cause[] = [];
    for (const row of this.#rows) {
      for (const [source, pattern, cause] of row.flags ?? []) if (this.#matches(source, pattern)) causes.push(cause);
    }
    return causes;
  }

  value(field: DialectField): Value | undefined {
    for (const row of this.#rows) {
      for (const source of row[field] ?? []) {
        const value = this.#read(source);
        if (value === undefined) continue;
        return field === "result" && typeof value === "string" && row.unwrapResult ? row.unwrapResult(value) : value;
      }
    }
    return undefined;
  }

  text(field: DialectField): string | undefined {
    const value = this.value(field);
    return typeof value === "string" || typeof value === "bigint" ? String(value) : undefined;
  }

  #matches(source: string, pattern: RegExp): boolean {
    const text = asPlainText(this.#read(source));
    return text !== undefined && pattern.test(text);
  }

  #read(source: ValueSource): Value | undefined {
    if (typeof source === "string") {
      const value = valueAt(this.#span.attributes, source);
      return value === "{}" && EMPTY_WHEN_HIDDEN.has(source) ? undefined : value;
    }
    const { event, key } = source;
    const holder = this.#span.events.findLast(({ name, attributes }) => name === event && attributes.has(key));
    return holder && valueAt(holder.attributes, key);
  }
}

const SEPARATOR = /[_\-.:/]/;

/** Whether two names mean one tool. Frameworks put the server's name in front, as in `mcp__crm__search`. */
export function namesSameTool(a: string, b: string): boolean {
  if (a.length === b.length) return a === b;
  const [long, short] = a.length > b.length ? [a, b] : [b, a];
  return long.endsWith(short) && SEPARATOR.test(long.charAt(long.length - short.length - 1));
}

/** A name, and every shorter one that `namesSameTool` would accept for it. */
export const namesWithin = memoizeByName((name): readonly string[] => {
  const names = [name];
  for (let index = 1; index < name.length; index++) {
    if (SEPARATOR.test(name.charAt(index - 1)) && !SEPARATOR.test(name.charAt(index))) names.push(name.slice(index));
  }
  return names;
});
