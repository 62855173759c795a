import { stringAt, type Attributes } from "../../base/model/common.ts";
import { isRoot, type Span } from "../../base/model/span.ts";
import { bySpanStart, spansByTrace } from "../../base/model/trace.ts";
import { judgedCalls, type JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { latestSummary, RUN_PREFIX } from "../../sdk/attributes/run.ts";
import { withLatestVerdicts } from "./latest.ts";

/** One trace as it left the stages. */
export interface FinishedRun {
  readonly traceId: string;
  readonly caseId: string | undefined;
  readonly spans: readonly Span[];
  readonly root: Span | undefined;
  /** In start order, each once. */
  readonly calls: readonly JudgedCall[];
  /** The `spanward.run.*` attributes, without that prefix. Empty where the run has no summary. */
  readonly summary: Attributes;
}

const CASE_ID = "eval.case_id";
const AGENT_OPERATIONS = new Set(["invoke_agent", "invoke_workflow", "chat", "generate_content", "text_completion"]);

export const operationOf = (span: Span): string => stringAt(span.attributes, "gen_ai.operation.name") ?? "";

/** Every trace among the spans, in the order in which they started. */
export const finishedRuns = (spans: readonly Span[]): FinishedRun[] =>
  Array.from(spansByTrace(spans.toSorted(bySpanStart)), ([traceId, members]) => ({
    traceId,
    caseId: caseIdOf(members),
    spans: members,
    root: members.find(isRoot),
    calls: withLatestVerdicts(judgedCalls(members)),
    summary: summaryOf(members),
  }));

function summaryOf(spans: readonly Span[]): Attributes {
  const summary: Attributes = new Map();
  latestSummary(spans)?.forEach((value, key) => {
    if (key.startsWith(RUN_PREFIX)) summary.set(key.slice(RUN_PREFIX.length), value);
  });
  return summary;
}

/** False for the other traces of a capture, such as a client's start-up or a health check. */
export const isAgentRun = ({ calls, caseId, spans }: FinishedRun): boolean =>
  calls.length > 0 ||
  caseId !== undefined ||
  spans.map(operationOf).some((operation) => operation === "execute_tool" || AGENT_OPERATIONS.has(operation));

function caseIdOf(spans: readonly Span[]): string | undefined {
  for (const span of spans) {
    const id = span.attributes.get(CASE_ID) ?? span.resource.attributes.get(CASE_ID);
    if (typeof id === "string" || typeof id === "bigint" || typeof id === "number") return String(id);
  }
  return undefined;
}
