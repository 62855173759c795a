import { isJsonObject, parseJson, valueToJson, type Json } from "../../src/base/json/json.ts";
import type { Value } from "../../src/base/model/common.ts";
import { SpanKind, StatusCode, type Span } from "../../src/base/model/span.ts";
import {
  DEPRECATED,
  KEY_TYPES,
  OPEN_PREFIXES,
  OPERATION_KEYS,
  REQUIRED,
  REQUIRED_OF_REMOTE_AGENT,
  type ValueType,
} from "../../src/calls/genai/conventions.ts";
import { NORMALIZED_KEY } from "../../src/sdk/attributes/genai.ts";

export type DepartureKind = "missing_required" | "wrong_type" | "deprecated" | "malformed" | "unknown_key";
export type Departure = readonly [kind: DepartureKind, key: string];

/** Every turn repeats the history before it, so a long one is checked at its two ends only. */
const MAX_PARSED_LENGTH = 16 * 1024;
const MAX_ADDED_KEYS = 256;
const FLATTENED = /^gen_ai\.(?:prompt|completion)(?=\.\d)/;

const isMessage = (item: Json): boolean =>
  isJsonObject(item) && typeof item.role === "string" && Array.isArray(item.parts);

function checkList(value: Value, isItem: (item: Json) => boolean): DepartureKind | undefined {
  if (typeof value !== "string" && !Array.isArray(value)) return "wrong_type";
  if (typeof value === "string") {
    if (!value.trimStart().startsWith("[") || !value.trimEnd().endsWith("]")) return "malformed";
    if (value.length > MAX_PARSED_LENGTH) return undefined;
  }
  const list = typeof value === "string" ? parseJson(value) : valueToJson(value);
  return Array.isArray(list) && list.every(isItem) ? undefined : "malformed";
}

const typed = (isRight: boolean): DepartureKind | undefined => (isRight ? undefined : "wrong_type");

const CHECKS: Record<ValueType, (value: Value) => DepartureKind | undefined> = {
  string: (value) => typed(typeof value === "string"),
  int: (value) => typed(typeof value === "bigint"),
  count: (value) => (typeof value === "bigint" && value < 0n ? "malformed" : CHECKS.int(value)),
  // JavaScript exporters send a whole double as an int.
  double: (value) =>
    typeof value === "number" ? (Number.isFinite(value) ? undefined : "malformed") : CHECKS.int(value),
  boolean: (value) => typed(typeof value === "boolean"),
  strings: (value) => typed(Array.isArray(value) && value.every((item) => typeof item === "string")),
  messages: (value) => checkList(value, isMessage),
  list: (value) => checkList(value, isJsonObject),
  any: () => undefined,
};

/** What is wrong with one attribute under the conventions' names, if anything. */
function departureOf(key: string, value: Value): Departure | undefined {
  const type = KEY_TYPES.get(key);
  if (type !== undefined) {
    const kind = CHECKS[type](value);
    return kind && [kind, key];
  }
  const deprecated = DEPRECATED.has(key) ? key : FLATTENED.exec(key)?.[0];
  if (deprecated !== undefined) return ["deprecated", deprecated];
  return OPEN_PREFIXES.some((prefix) => key.startsWith(prefix)) ? undefined : ["unknown_key", key];
}

function addMissing(span: Span, added: readonly Value[], departures: Departure[]): void {
  const sent = (key: string): Value | undefined => {
    const value = span.attributes.get(key);
    return value === undefined || value === "" || added.includes(key) ? undefined : value;
  };
  const need = (key: string): void => {
    if (sent(key) !== undefined) return;
    // A deprecated key stands in for its successor: that is one mistake, not two.
    if (departures.some(([kind, old]) => kind === "deprecated" && DEPRECATED.get(old) === key)) return;
    departures.push(["missing_required", key]);
  };
  const operation = sent("gen_ai.operation.name");
  const method = sent("mcp.method.name");
  if (typeof operation !== "string" && typeof method !== "string") {
    const isOperation = OPERATION_KEYS.some((key) => sent(key) !== undefined);
    return isOperation ? need("gen_ai.operation.name") : undefined;
  }
  const named = method === "tools/call" ? "execute_tool" : operation;
  for (const key of (typeof named === "string" && REQUIRED.get(named)) || []) need(key);
  if (operation === "invoke_agent" && span.kind === SpanKind.client) REQUIRED_OF_REMOTE_AGENT.forEach(need);
  if (span.statusCode === StatusCode.error) need("error.type");
  if (operation !== "execute_tool" && sent("server.address") !== undefined) need("server.port");
}

/** What the sender got wrong. Undefined for a span on which it used none of the conventions' keys. */
export function departuresOf(span: Span): Departure[] | undefined {
  const { attributes } = span;
  const normalized = attributes.get(NORMALIZED_KEY);
  // No stage adds more keys than this, and a sender may write anything.
  const added: readonly Value[] = Array.isArray(normalized) ? normalized.slice(-MAX_ADDED_KEYS) : [];
  let departures: Departure[] | undefined;
  for (const [key, value] of attributes) {
    if (!(key.startsWith("gen_ai.") || KEY_TYPES.has(key)) || added.includes(key)) continue;
    departures ??= [];
    const departure = departureOf(key, value);
    if (departure) departures.push(departure);
  }
  if (departures) addMissing(span, added, departures);
  return departures;
}
