// Decides when a coding agent's run is over. No log record says so, so it is inferred from the last spans.
import { stringAt } from "../../src/base/model/common.ts";
import type { Span } from "../../src/base/model/span.ts";
import { logKindOf, sessionOf, type LogKind } from "../../src/sdk/attributes/log-calls.ts";
import { hasRunningCall } from "./merge.ts";

/**
 * The kind of a span that was made from a log record. Where an agent sends no logs, its own span for a model call
 * counts as an answer if the output asks for no tool.
 */
function kindOf(span: Span): LogKind | undefined {
  const kind = logKindOf(span);
  if (kind || span.parentSpanId || stringAt(span.attributes, "gen_ai.operation.name") !== "llm_call") return kind;
  const output = stringAt(span.attributes, "gen_ai.output.messages");
  return output && !output.includes('"functionCall"') ? "answer" : undefined;
}

/** The span of this kind that ends last. */
const latest = (spans: readonly Span[], kind: LogKind): Span | undefined =>
  spans.reduce<Span | undefined>(
    (last, span) => (kindOf(span) === kind && span.endTimeUnixNano >= (last?.endTimeUnixNano ?? 0n) ? span : last),
    undefined,
  );

/**
 * Whether the model has given its last answer. A tool may run while the model still streams, so the answer must have
 * begun after every tool call ended.
 */
function hasFinalAnswer(spans: readonly Span[]): boolean {
  const answer = latest(spans, "answer");
  if (!answer) return false;
  const isLater = (span: Span): boolean => {
    const kind = kindOf(span);
    if (kind === "call" || kind === "decision") return span.endTimeUnixNano > answer.startTimeUnixNano;
    return span.startTimeUnixNano > answer.endTimeUnixNano;
  };
  return !spans.some(isLater);
}

/** The spans whose run is over. `isSettled` says that whatever was sent along with a span has had time to arrive. */
export function endedSpans(spans: readonly Span[], isSettled: (span: Span) => boolean): readonly Span[] {
  const isSession = spans.some(sessionOf);
  // A trace with any span that was not made from a log record will get a root, and it waits for that.
  if (!isSession && !spans.every(logKindOf)) return [];
  const prompt = isSession ? latest(spans.filter(isSettled), "prompt") : undefined;
  const isEarlier = (span: Span): boolean => span.startTimeUnixNano < (prompt?.startTimeUnixNano ?? 0n);
  const current = spans.filter((span) => !isEarlier(span));
  return current.every(isSettled) && hasFinalAnswer(current) && !hasRunningCall(current)
    ? spans
    : spans.filter(isEarlier);
}
