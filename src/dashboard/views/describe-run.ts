// A stored trace in the words and numbers that the pages show.
import { stringifyJson, valueToJson } from "../../base/json/json.ts";
import { stringAt, type Value } from "../../base/model/common.ts";
import { StatusCode, type Span } from "../../base/model/span.ts";
import { truncateText } from "../../base/text/truncate.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { flowsInto } from "../../judge/flow/events.ts";
import { CAUSE_REASONS, evidence, headline, reasons } from "../../judge/verdicts/describe.ts";
import { describeFindings, seriousFindings } from "../../judge/verdicts/findings.ts";
import { isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { serviceOf, spanNamer } from "../../judge/verdicts/run-line.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { LAYERS } from "../../sdk/attributes/layers.ts";
import type { CallView, FlowView, Reviewable, RunRow, RunView, SpanView } from "./views.ts";

const MAX_NAME_BYTES = 256;
const MAX_VALUE_BYTES = 2048;
const MAX_EVALS = 16;
const MAX_DOUBTS = 100;
const STATUSES: Record<number, SpanView["status"]> = { [StatusCode.ok]: "ok", [StatusCode.error]: "error" };

type Namer = (spanId: string) => string;

const ms = (nanos: bigint): number => Number(nanos / 1000n) / 1000;
const short = (text: string): string => truncateText(text, MAX_NAME_BYTES);
const textOf = (value: Value): string => (typeof value === "string" ? value : stringifyJson(valueToJson(value)));

export const tierOf = ({ verdict }: JudgedCall): string | undefined => stringAt(verdict, "spanward.calibration.tier");
export const failedLayerOf = ({ verdict }: JudgedCall): string | undefined =>
  stringAt(verdict, "spanward.layer.failed");

export const strings = (value: Value | undefined): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
export const secretRulesOf = ({ attributes }: Span): string[] => strings(attributes.get("spanward.secrets.rules"));

function evalsOf({ spans }: FinishedRun): RunRow["evals"] {
  const evals = new Map<string, string>();
  const note = (value: Value, key: string): void => {
    if (key.startsWith("eval.") && evals.size < MAX_EVALS) evals.set(short(key), short(textOf(value)));
  };
  for (const { attributes } of new Set(spans.map(({ resource }) => resource))) attributes.forEach(note);
  for (const { attributes } of spans) attributes.forEach(note);
  return [...evals];
}

const hasFinding = ({ verdict }: JudgedCall): boolean => seriousFindings(verdict).length > 0;

const reasonsOf = ({ verdict }: JudgedCall, nameOfSpan: Namer): string =>
  [...seriousFindings(verdict), reasons(verdict, nameOfSpan)].filter(Boolean).join("; ");

const stillFailed = (call: JudgedCall): boolean =>
  failedLayerOf(call) !== undefined && call.verdict.get("spanward.call.recovered") !== true;

/** By run verdict, the calls that explain it. */
const EXPLAINS: Record<string, (call: JudgedCall) => boolean> = {
  failed: stillFailed,
  degraded: stillFailed,
  blocked: (call) => tierOf(call) === "block",
  review: (call) =>
    hasFinding(call) ||
    tierOf(call) === "review" ||
    call.verdict.get("spanward.call.state") === "uncertain" ||
    call.verdict.has("spanward.call.retry_violation"),
  unobserved: (call) => tierOf(call) === "unscored",
};

export function rowOf(run: FinishedRun): RunRow {
  const { traceId, spans, root, calls } = run;
  const first = spans[0]!;
  const end = spans.reduce((latest, { endTimeUnixNano: at }) => (at > latest ? at : latest), first.startTimeUnixNano);
  const verdict = isAgentRun(run) ? stringAt(run.summary, "verdict") : undefined;
  const explaining = calls.filter((call) => EXPLAINS[verdict ?? ""]?.(call));
  // An ordinary answer fails a run only as its last call.
  const telling = explaining.find((call) => !call.verdict.has("spanward.error.expected")) ?? explaining.at(-1);
  const why = telling && (reasonsOf(telling, spanNamer(run)) || headline(telling.verdict, spanNamer(run)));
  return {
    traceId,
    name: short((root ?? first).name),
    service: short(serviceOf(run)),
    startMs: ms(first.startTimeUnixNano),
    durationMs: ms(end - first.startTimeUnixNano),
    verdict,
    reason: telling && short(`${telling.tool ?? "tool"}: ${why}`),
    calls: calls.length,
    spans: spans.length,
    errorSpans: spans.filter(({ statusCode }) => statusCode === StatusCode.error).length,
    evals: evalsOf(run),
  };
}

function reviewableOf(call: JudgedCall, number: number, nameOfSpan: Namer): Reviewable {
  const { verdict, span, tool = "tool" } = call;
  return {
    number,
    labelSpanId: stringAt(verdict, "spanward.call.gate_span_id") ?? span.spanId,
    tool: short(tool),
    tier: tierOf(call),
    rule: stringAt(verdict, "spanward.calibration.rule"),
    gateAction: stringAt(verdict, "spanward.call.gate_action"),
    reasons: short(reasonsOf(call, nameOfSpan)),
  };
}

export function doubtsOf(run: FinishedRun): Reviewable[] {
  const doubted = [...run.calls.entries()].filter(([, call]) => tierOf(call) === "review" || tierOf(call) === "block");
  if (doubted.length === 0) return [];
  const nameOfSpan = spanNamer(run);
  return doubted.slice(0, MAX_DOUBTS).map(([index, call]) => reviewableOf(call, index + 1, nameOfSpan));
}

function callView(call: JudgedCall, number: number, nameOfSpan: Namer): CallView {
  const { verdict, span } = call;
  return {
    ...reviewableOf(call, number, nameOfSpan),
    spanId: span.spanId,
    headline: headline(verdict, nameOfSpan),
    server: stringAt(verdict, "spanward.call.server"),
    state: stringAt(verdict, "spanward.call.state"),
    layers: LAYERS.map((layer) => [layer, stringAt(verdict, `spanward.layer.${layer}`) ?? "unobserved"]),
    reasons: short(reasons(verdict, nameOfSpan)),
    evidence: evidence(verdict, nameOfSpan),
    findings: describeFindings(verdict, nameOfSpan),
  };
}

function spanViews({ spans }: FinishedRun): SpanView[] {
  const children = groupBy(spans, ({ parentSpanId }) => parentSpanId);
  const ids = new Set(spans.map(({ spanId }) => spanId));
  const views = new Map<Span, SpanView>();
  // Spans whose parents form a cycle are under no top, so every span is tried after the tops.
  const tops = [...spans.filter(({ parentSpanId }) => !ids.has(parentSpanId)), ...spans];
  const stack = tops.reverse().map((span) => ({ span, depth: 0 }));
  for (let next = stack.pop(); next; next = stack.pop()) {
    const { span, depth } = next;
    if (views.has(span)) continue;
    views.set(span, {
      spanId: span.spanId,
      name: short(span.name),
      service: short(stringAt(span.resource.attributes, "service.name") ?? ""),
      depth,
      offsetMs: ms(span.startTimeUnixNano - spans[0]!.startTimeUnixNano),
      durationMs: Math.max(0, ms(span.endTimeUnixNano - span.startTimeUnixNano)),
      status: STATUSES[span.statusCode] ?? "unset",
      attributes: Array.from(span.attributes, ([key, value]) => [key, truncateText(textOf(value), MAX_VALUE_BYTES)]),
    });
    for (const child of children.get(span.spanId)?.toReversed() ?? []) stack.push({ span: child, depth: depth + 1 });
  }
  return [...views.values()];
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

export function viewOf(run: FinishedRun, isCut: boolean): Omit<RunView, "links" | "halt"> {
  const { calls, summary } = run;
  const nameOfSpan = spanNamer(run);
  const numbers = new Map(calls.map(({ span }, index) => [span.spanId, index + 1] as const).reverse());
  const chain = strings(summary.get("first_cause_chain")).flatMap((spanId) => numbers.get(spanId) ?? []);
  const firstCause = {
    chain,
    reason: CAUSE_REASONS[stringAt(summary, "first_cause_basis") ?? ""] ?? "",
    confidence: stringAt(summary, "first_cause_confidence") ?? "low",
  };
  const gaps = [
    !run.root && "The root span has not arrived, so the run may not be over.",
    summary.get("memory_lost") === true && "Earlier parts of this trace were forgotten before it was judged.",
    isCut && "This trace is too large to keep whole. Its later spans are left out, but the verdict covers them.",
  ];
  return {
    row: rowOf(run),
    spans: spanViews(run),
    calls: calls.map((call, index) => callView(call, index + 1, nameOfSpan)),
    flows: flowViews(run, numbers),
    firstCause: chain.length > 0 ? firstCause : undefined,
    secrets: [...new Set(run.spans.flatMap(secretRulesOf))],
    gaps: gaps.filter((gap) => gap !== false),
  };
}
