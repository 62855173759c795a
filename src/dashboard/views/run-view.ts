// One run, as its page shows it.
import { numberAt, stringAt, stringsAt } from "../../base/model/common.ts";
import { inTreeOrder } from "../../base/model/span-tree.ts";
import { StatusCode, toMs } from "../../base/model/span.ts";
import { truncateText } from "../../base/text/truncate.ts";
import { flowsInto } from "../../judge/flow/events.ts";
import { CAUSE_REASONS, evidence, headline } from "../../judge/verdicts/describe.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { plural, spanNamer } from "../../judge/verdicts/run-line.ts";
import { readFindings, readFindingSource } from "../../sdk/attributes/findings.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { LAYERS } from "../../sdk/attributes/layers.ts";
import { storyOf } from "../../judge/verdicts/story.ts";
import type { Namer } from "../../judge/verdicts/wording.ts";
import { failedLayerOf, nameOf, secretRulesOf, short, textOf } from "./read-spans.ts";
import { briefOf, reviewableOf, rowOf, explainingCall } from "./run-row.ts";
import type { CallView, FlowView, RunView, SpanView } from "./types.ts";

const MAX_VALUE_BYTES = 2048;
const STATUSES: Record<number, SpanView["status"]> = { [StatusCode.ok]: "ok", [StatusCode.error]: "error" };
const WITHOUT_A_CALL: Record<string, string> = {
  failed: "The run itself ended in an error. Look at the spans that are in error.",
  unobserved: "There is too little evidence to judge. Record each tool's arguments and result.",
};

function summaryOf(run: FinishedRun, verdict: string | undefined): string {
  if (!verdict && run.calls.length === 0) return "This trace shows no tool call, so there is nothing to judge.";
  if (!verdict) return "This run has no summary yet. It comes from summarize_run, when the run ends.";
  const cause = explainingCall(run);
  if (cause) return `Call ${run.calls.indexOf(cause) + 1}, ${cause.tool ?? "tool"}: ${briefOf(cause, spanNamer(run))}`;
  if (verdict !== "clear")
    return WITHOUT_A_CALL[verdict] ?? "The call that explains this is not among the spans that are here.";
  const failures = run.calls.filter(failedLayerOf).length;
  const recovered = numberAt(run.summary, "recovered_calls") ?? 0;
  if (failures + recovered === 0) return "No call failed or was doubted.";
  const ordinary = failures - recovered;
  return [
    recovered > 0 && `${plural(recovered, "call")} failed, and a later attempt made that good.`,
    ordinary > 0 && `The run went past ${plural(ordinary, "ordinary failure")}, such as a missing file.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function callView(call: JudgedCall, number: number, nameOfSpan: Namer, numbers: ReadonlyMap<string, number>): CallView {
  const { verdict, span } = call;
  const related = stringAt(verdict, "spanward.calibration.conflict_span_id") ?? readFindingSource(verdict).spanId;
  return {
    ...reviewableOf(call, number, nameOfSpan),
    spanId: span.spanId,
    headline: headline(verdict, nameOfSpan),
    server: stringAt(verdict, "spanward.call.server"),
    state: stringAt(verdict, "spanward.call.state"),
    layers: LAYERS.map((layer) => [layer, stringAt(verdict, `spanward.layer.${layer}`) ?? "unobserved"]),
    evidence: evidence(verdict, nameOfSpan),
    findings: readFindings(verdict),
    ...storyOf(verdict, nameOfSpan),
    related: numbers.get(related ?? ""),
  };
}

function spanViews({ spans }: FinishedRun): SpanView[] {
  return Array.from(inTreeOrder(spans), ({ span, depth }) => ({
    spanId: span.spanId,
    name: nameOf(span),
    service: short(stringAt(span.resource.attributes, "service.name") ?? ""),
    depth,
    offsetMs: toMs(span.startTimeUnixNano - spans[0]!.startTimeUnixNano),
    durationMs: Math.max(0, toMs(span.endTimeUnixNano - span.startTimeUnixNano)),
    status: STATUSES[span.statusCode] ?? "unset",
    attributes: Array.from(span.attributes, ([key, value]) => [key, truncateText(textOf(value), MAX_VALUE_BYTES)]),
  }));
}

function flowViews({ calls }: FinishedRun, numbers: ReadonlyMap<string, number>): FlowView[] {
  return calls.flatMap((call, index) =>
    flowsInto(call).flatMap((flow) => {
      const text = (key: string): string => stringAt(flow, key) ?? "?";
      const from = numbers.get(text("source_span_id"));
      const what = { field: text("source_field"), argument: text("destination_argument") };
      return from ? [{ from, to: index + 1, ...what, transformation: text("transformation") }] : [];
    }),
  );
}

export function viewOf(run: FinishedRun, isCut: boolean): Omit<RunView, "links" | "halt" | "release"> {
  const { calls, summary } = run;
  const nameOfSpan = spanNamer(run);
  const numbers = new Map(calls.map(({ span }, index) => [span.spanId, index + 1] as const).reverse());
  const chain = stringsAt(summary, "first_cause_chain").flatMap((spanId) => numbers.get(spanId) ?? []);
  const firstCause = {
    chain,
    reason: CAUSE_REASONS[stringAt(summary, "first_cause_basis") ?? ""] ?? "",
    confidence: stringAt(summary, "first_cause_confidence") ?? "low",
  };
  const gaps = [
    !run.root && "The root span has not arrived, so the run may not be over.",
    summary.get("memory_lost") === true && "Earlier parts of this trace were forgotten before it was judged.",
    isCut &&
      "This trace is too large to keep whole. Spans with a failure, a doubt or a secret were kept first, and the verdict covers them all.",
  ];
  const row = rowOf(run);
  const cause = explainingCall(run);
  return {
    row,
    summary: summaryOf(run, row.verdict),
    cause: cause && calls.indexOf(cause) + 1,
    isCut,
    spans: spanViews(run),
    calls: calls.map((call, index) => callView(call, index + 1, nameOfSpan, numbers)),
    flows: flowViews(run, numbers),
    firstCause: chain.length > 0 ? firstCause : undefined,
    secrets: [...new Set(run.spans.flatMap(secretRulesOf))],
    gaps: gaps.filter((gap) => gap !== false),
  };
}
