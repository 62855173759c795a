// Makes a span of a record that tells of a prompt, a model call or a tool call.
import type { MasterKey } from "../../src/base/keys/key.ts";
import type { Value } from "../../src/base/model/common.ts";
import type { LogRecord } from "../../src/base/model/log.ts";
import { newLink, StatusCode, type Span } from "../../src/base/model/span.ts";
import { globMatcher } from "../../src/base/text/glob.ts";
import { commandResult } from "../../src/calls/dialects/agent-output.ts";
import { testsOf } from "../../src/calls/dialects/conditions.ts";
import {
  derivedSpanId,
  derivedTraceId,
  LOG_OUTCOME,
  sessionKey,
  type LogOutcome,
} from "../../src/sdk/attributes/log-calls.ts";
import type { LogDialect, SourceKey } from "./dialect.ts";
import { eventNamesOf, read, textAt, spanOf } from "./records.ts";

type SpanFields = Record<string, Value | undefined>;
/** Reads the value that a key of the dialect points to in one record. */
type TextOf = (key: SourceKey) => string | undefined;

const INTEGER = /^-?\d{1,15}$/;

const count = (text = ""): bigint | undefined => (INTEGER.test(text) ? BigInt(text) : undefined);

function promptFields(text: TextOf): SpanFields {
  const content = text("prompt");
  return { "gen_ai.input.messages": content && JSON.stringify([{ role: "user", parts: [{ type: "text", content }] }]) };
}

const modelFields = (text: TextOf): SpanFields => ({
  "gen_ai.operation.name": "chat",
  "gen_ai.request.model": text("name"),
  "gen_ai.usage.input_tokens": count(text("input_tokens")),
  "gen_ai.usage.output_tokens": count(text("output_tokens")),
});

function toolFields(text: TextOf, { unwrapResult = String }: LogDialect): SpanFields {
  const [recorded, exitCode = ""] = [text("result"), text("exit_code")];
  const output = recorded && unwrapResult(recorded);
  return {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": text("name"),
    "gen_ai.tool.call.id": text("call_id"),
    "gen_ai.tool.call.arguments": text("arguments"),
    "gen_ai.tool.call.result": INTEGER.test(exitCode) ? commandResult(exitCode, output) : output,
    "mcp.server.name": text("server"),
  };
}

/** The trace that the span waits in: the sender's own, or one that stands for its run or its session. */
function traceIdOf(record: LogRecord, text: TextOf, { ignoresTrace }: LogDialect): string | undefined {
  if (record.traceId && !ignoresTrace) return record.traceId;
  const [runId, sessionId = ""] = [text("run_id"), text("session_id")];
  const session = sessionKey(record.resource, sessionId);
  if (runId !== undefined) return derivedTraceId(session, runId);
  return sessionId ? session : undefined;
}

function setIds(span: Span, record: LogRecord, text: TextOf, row: LogDialect, key: MasterKey): void {
  // Calls that end in one millisecond may differ only in their arguments, which an id must not give away.
  const args = text("arguments");
  const call = text("call_id") ?? (args && key.hash(args));
  const identity = [row.kind, span.name, span.startTimeUnixNano, span.endTimeUnixNano, call];
  span.traceId = traceIdOf(record, text, row) ?? derivedTraceId(...identity);
  span.spanId = derivedSpanId(span.traceId, ...identity);
  const { traceId, spanId } = record;
  const isInTrace = traceId === span.traceId;
  // With no parent it would pass for a root, so it gets the id that its run's root will have.
  span.parentSpanId = (isInTrace && spanId) || derivedSpanId(span.traceId);
  if (!isInTrace && traceId && spanId) span.links.push({ ...newLink(), traceId, spanId });
}

/** The function that it returns gives undefined for a record that the row does not fit. */
export function compileDialect(row: LogDialect, masterKey: MasterKey): (record: LogRecord) => Span | undefined {
  const { kind = "call" } = row;
  const matchesEvent = globMatcher(row.event ?? "*");
  const required = testsOf(row.when, textAt);
  const continuations = testsOf(row.continues_when, textAt);
  const outcomes = [
    ["refused", testsOf(row.refused_when, textAt)],
    ["unknown_tool", testsOf(row.unknown_tool_when, textAt)],
    ["waiting", testsOf(row.waiting_when, textAt)],
    ["failed", testsOf(row.failed_when, textAt)],
  ] as const;

  function outcomeOf(record: LogRecord): LogOutcome | undefined {
    const stated = outcomes.find(([, tests]) => tests.some((test) => test(record)))?.[0];
    if (stated) return stated;
    if (read(record, row.error_type) !== undefined) return "failed";
    if (kind === "decision") return "allowed";
    // A record that lacks the attribute which would tell of a failure does not tell of a success.
    return read(record, Object.keys(row.failed_when ?? {})) === undefined ? undefined : "succeeded";
  }

  return (record) => {
    if (!eventNamesOf(record).some(matchesEvent) || !required.every((test) => test(record))) return undefined;
    const text: TextOf = (key) => textAt(record, row[key]);
    const isAnswer = kind === "model" && !continuations.some((test) => test(record));
    const span = spanOf(record, isAnswer ? "answer" : kind, Number(text("duration_ms")));
    const outcome = outcomeOf(record);
    const hasFailed = outcome === "failed" || outcome === "unknown_tool";
    const own = kind === "prompt" ? promptFields(text) : kind === "model" ? modelFields(text) : toolFields(text, row);
    const fields: SpanFields = {
      ...own,
      "gen_ai.conversation.id": text("session_id"),
      "error.type": text("error_type"),
      "error.message": hasFailed ? text("error_message") : undefined,
      [LOG_OUTCOME]: outcome,
    };
    for (const [key, value] of Object.entries(fields)) if (value !== undefined) span.attributes.set(key, value);
    if (kind !== "prompt") span.name = `${kind === "model" ? "chat" : "execute_tool"} ${text("name") ?? ""}`.trim();
    if (hasFailed) span.statusCode = StatusCode.error;

    setIds(span, record, text, row, masterKey);
    return span;
  };
}
