import type { Value } from "../../base/model/common.ts";
import { SpanKind, type Span } from "../../base/model/span.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import type { Cause } from "./cause.ts";
import { fieldAt } from "./embedded.ts";
import { layoutOf } from "./layout.ts";
import {
  EMPTY_WHEN_HIDDEN,
  MERGED_CALLS,
  PLACEHOLDERS,
  WRAPPER_CLASS,
  type Role,
  type Source,
} from "./tool-dialects.ts";
import { ToolReading, toolReadingOf, type Field } from "./tool-reading.ts";

const CALL_KEYS = ["gen_ai.tool.call.arguments", "gen_ai.tool.call.result", "error.type"];

/** Hand-written instrumentation often sets the standard keys of a call, and leaves out the operation's name. */
const isUndeclaredCall = ({ attributes }: Span): boolean =>
  attributes.has("gen_ai.tool.name") &&
  !attributes.has("gen_ai.operation.name") &&
  CALL_KEYS.some((key) => attributes.has(key));

/** A tool span in no particular dialect. Values are as the sender wrote them. */
export class ToolSpan {
  readonly #span: Span;
  readonly #reading: ToolReading;
  readonly #givenName: string | undefined;

  private constructor(span: Span, reading: ToolReading) {
    this.#span = span;
    this.#reading = reading;
    this.#givenName = this.text("name");
  }

  /** Undefined for a span that is not a tool call. */
  static of(span: Span, layout = layoutOf(span.attributes)): ToolSpan | undefined {
    const reading = toolReadingOf(span, layout);
    if (reading === ToolReading.NONE && !isUndeclaredCall(span)) return undefined;
    for (const exception of reading.exceptions) if (exception.test(span.name)) return undefined;
    const tool = new ToolSpan(span, reading);
    return tool.#givenName === MERGED_CALLS ? undefined : tool;
  }

  get name(): string | undefined {
    const { name: spanName } = this.#span;
    let name = this.#givenName;
    for (const pattern of this.#reading.spanNames) name ??= pattern.exec(spanName)?.[1];
    if (name !== undefined && WRAPPER_CLASS.test(name)) return undefined;
    return name ?? (this.#reading.namedAfterTool ? spanName : undefined);
  }

  get role(): Role {
    const { role } = this.#reading;
    if (role !== "mcp" && role !== "by_kind") return role;
    if (this.#span.kind === SpanKind.server) return "server";
    return role === "mcp" || this.#span.kind === SpanKind.client ? "client" : "framework";
  }

  get resultIsData(): boolean {
    return this.#reading.resultIsData;
  }

  get showsToolErrors(): boolean {
    return this.#reading.showsToolErrors;
  }

  get flags(): Cause[] {
    const causes: Cause[] = [];
    for (const flag of this.#reading.flags) {
      const value = this.#span.attributes.get(flag[0]);
      if (value === undefined || typeof value === "object") continue;
      const [, pattern, cause] = flag;
      if (pattern.test(String(value))) causes.push(cause);
    }
    return causes;
  }

  value(field: Field): Value | undefined {
    for (const source of this.#reading.sources[field]) {
      const value = this.#read(source);
      if (value === undefined || value === null) continue;
      if (typeof value === "string" && value.length < 16 && PLACEHOLDERS.has(value)) continue;
      if (value === "{}" && typeof source === "string" && EMPTY_WHEN_HIDDEN.has(source)) continue;
      return value;
    }
    return undefined;
  }

  text(field: Field): string | undefined {
    const value = this.value(field);
    return typeof value === "string" || typeof value === "bigint" ? String(value) : undefined;
  }

  #read(source: Source): Value | undefined {
    if (typeof source === "string") return this.#span.attributes.get(source);
    if ("field" in source) return fieldAt(this.#span.attributes, source.key, source.field);
    if (this.#span.events.length === 0) return undefined;
    const holder = this.#span.events.findLast(({ name, attributes }) => {
      return name === source.event && attributes.has(source.key);
    });
    return holder?.attributes.get(source.key);
  }
}

const SEPARATOR = /[_\-.:/]/;

/** Whether two names mean one tool. Frameworks put the server's name in front, as in `mcp__crm__search`. */
export function isSameTool(a: string, b: string): boolean {
  if (a.length === b.length) return a === b;
  const [long, short] = a.length > b.length ? [a, b] : [b, a];
  return long.endsWith(short) && SEPARATOR.test(long.charAt(long.length - short.length - 1));
}

/** A name, and every shorter one that `isSameTool` would accept for it. */
export const namesWithin = memoizeByName((name): readonly string[] => {
  const names = [name];
  for (let index = 1; index < name.length; index++) {
    if (SEPARATOR.test(name.charAt(index - 1)) && !SEPARATOR.test(name.charAt(index))) names.push(name.slice(index));
  }
  return names;
});
