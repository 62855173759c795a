// What marks a span that was made from a log record, and which spans wait for each other.
import { hash } from "node:crypto";
import { stringAt, type Attributes, type Resource } from "../../base/model/common.ts";
import { RUN_ID, runIdOf, type Span } from "../../base/model/span.ts";
import type { AttributeSpec } from "./attribute-spec.ts";

export const LOG_KIND = "spanward.log.kind";
export const LOG_OUTCOME = "spanward.log.outcome";
export const SAME_CALL = "spanward.log.same_call";

/** `answer` is a model call that may be the run's last, and `model` one that cannot be. */
const LOG_KINDS = ["prompt", "model", "answer", "decision", "call", "exception", "evaluation", "secret"] as const;
export type LogKind = (typeof LOG_KINDS)[number];

/** Where two records of a call differ, the earlier one in this list counts. */
export const LOG_OUTCOMES = ["refused", "unknown_tool", "failed", "succeeded", "waiting", "allowed"] as const;
export type LogOutcome = (typeof LOG_OUTCOMES)[number];

export const LOG_CALL_ATTRIBUTES: readonly AttributeSpec[] = [
  { key: LOG_KIND, shape: LOG_KINDS, description: "The span was made from a log record of this kind." },
  { key: LOG_OUTCOME, shape: LOG_OUTCOMES, description: "What the log records of the call say became of it." },
];

export const JOINED_RUN_ATTRIBUTES: readonly AttributeSpec[] = [
  {
    key: RUN_ID,
    shape: "trace_id",
    description: "On each span of a run that came as logs or as several traces: the trace id of the run's root.",
  },
  { key: SAME_CALL, shape: "span_id", description: "This span shows the same call as that one, which left earlier." },
];

export const logKindOf = ({ attributes }: Span): LogKind | undefined => attributes.get(LOG_KIND) as LogKind | undefined;

/** The span's parent. A span that repeats a call which was already exported is read as if it were beneath that call. */
export const logicalParentId = (span: Span): string => stringAt(span.attributes, SAME_CALL) ?? span.parentSpanId;

/** Whether the span only holds evidence about another span, and is no step of a run. */
export const isLoggedEvidence = (span: Span): boolean =>
  ["exception", "evaluation", "secret"].includes(logKindOf(span) ?? "");

/** Ids that are derived, and not drawn at random, are the same when a request is sent again. */
export const derivedTraceId = (...parts: unknown[]): string => hash("sha256", parts.join("\n")).slice(0, 32);
export const derivedSpanId = (...parts: unknown[]): string => derivedTraceId(...parts).slice(0, 16);

export const sessionKey = (resource: Resource, sessionId: string): string =>
  derivedTraceId("session", stringAt(resource.attributes, "service.name"), sessionId);

/** Senders that start a trace for each model call and tool call, by `gen_ai.agent.name`. */
const TRACE_PER_CALL = ["gemini-cli"];

const sendsTracePerCall = (attributes: Attributes): boolean =>
  TRACE_PER_CALL.includes(stringAt(attributes, "gen_ai.agent.name") ?? "");

/** The key of the span's session, if only the times of that session's prompts can tell which run it belongs to. */
export function sessionOf({ attributes, resource, traceId }: Span): string | undefined {
  const isLogged = attributes.has(LOG_KIND);
  const sessionId = (isLogged || sendsTracePerCall(attributes)) && stringAt(attributes, "gen_ai.conversation.id");
  if (!sessionId || attributes.has(RUN_ID)) return undefined;
  const key = sessionKey(resource, sessionId);
  return isLogged && traceId !== key ? undefined : key;
}

/** Spans with one key must reach one collector, and are held together. For most spans it is the trace id. */
export const groupKeyOf = (span: Span): string => sessionOf(span) ?? runIdOf(span);

/** Whether no root may ever come to say that the span's run is over. */
export const mayLackRoot = (span: Span): boolean =>
  span.attributes.has(LOG_KIND) ? !isLoggedEvidence(span) : sessionOf(span) !== undefined;
