import type { LogRecord } from "../../src/base/model/log.ts";
import { newEvent, type Span } from "../../src/base/model/span.ts";
import { derivedSpanId, LOG_OUTCOME } from "../../src/sdk/attributes/log-calls.ts";
import { eventNamesOf, textAt, spanOf } from "./records.ts";

const EVALUATION = "gen_ai.evaluation.result";
const TOOL_EXCEPTION = "gen_ai.execute_tool.exception";
const SEVERITY_ERROR = 17;

/** Applications also log exceptions that they have dealt with, but not as errors. */
const isException = ({ attributes, severityNumber }: LogRecord, names: readonly string[]): boolean =>
  (attributes.has("exception.type") || attributes.has("exception.message")) &&
  (severityNumber >= SEVERITY_ERROR || names.some((name) => /^(?:[\w.]+\.)?exception$/.test(name)));

/** A span that only carries an exception or an evaluation to the span that it is about. */
export function evidenceOf(record: LogRecord): Span | undefined {
  if (!record.traceId || !record.spanId) return undefined;
  const names = eventNamesOf(record);
  const isEvaluation = names.includes(EVALUATION);
  if (!isEvaluation && !isException(record, names)) return undefined;

  const span = spanOf(record, isEvaluation ? "evaluation" : "exception");
  const prefix = isEvaluation ? "gen_ai.evaluation." : "exception.";
  const attributes = new Map([...record.attributes].filter(([key]) => key.startsWith(prefix)));
  const subject = textAt(record, ["gen_ai.evaluation.name", "exception.type"]);
  span.spanId = derivedSpanId(record.spanId, span.endTimeUnixNano, subject);
  span.events.push(newEvent(isEvaluation ? EVALUATION : "exception", span.endTimeUnixNano, attributes));
  if (names.includes(TOOL_EXCEPTION)) span.attributes.set(LOG_OUTCOME, "failed");
  return span;
}
