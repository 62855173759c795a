// A run as the lists show it. This is stored with the run.
import { numberAt, stringAt, stringsAt, type Value } from "../../base/model/common.ts";
import { StatusCode, toMs } from "../../base/model/span.ts";
import { headline } from "../../judge/verdicts/describe.ts";
import { seriousFindings } from "../../judge/verdicts/findings.ts";
import { isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { serviceOf, spanNamer } from "../../judge/verdicts/run-line.ts";
import { readFindings, RUN_FINDINGS } from "../../sdk/attributes/findings.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { storyOf } from "../../judge/verdicts/story.ts";
import type { Namer } from "../../judge/verdicts/wording.ts";
import {
  failedLayerOf,
  isDoubted,
  labelSpanIdOf,
  nameOf,
  runAttributesOf,
  short,
  textOf,
  tierOf,
} from "./read-spans.ts";
import type { Reviewable, RunRow } from "./types.ts";

const MAX_EVALS = 16;
const MAX_DOUBTS = 100;

function evalsOf({ spans }: FinishedRun): RunRow["evals"] {
  const evals = new Map<string, string>();
  const note = (value: Value, key: string): void => {
    if (key.startsWith("eval.") && evals.size < MAX_EVALS) evals.set(short(key), short(textOf(value)));
  };
  for (const { attributes } of new Set(spans.map(({ resource }) => resource))) attributes.forEach(note);
  for (const { attributes } of spans) attributes.forEach(note);
  return [...evals];
}

const stillFailed = (call: JudgedCall): boolean =>
  failedLayerOf(call) !== undefined && call.verdict.get("spanward.call.recovered") !== true;

/** By run verdict, the calls that explain it. */
const EXPLAINS: Record<string, (call: JudgedCall) => boolean> = {
  failed: stillFailed,
  degraded: stillFailed,
  blocked: (call) => tierOf(call) === "block",
  review: (call) =>
    seriousFindings(call.verdict).length > 0 ||
    tierOf(call) === "review" ||
    call.verdict.get("spanward.call.state") === "uncertain" ||
    call.verdict.has("spanward.call.retry_violation"),
  unobserved: (call) => tierOf(call) === "unscored",
};

/** The call that explains the run's verdict: where the first cause leads, or else the first that is no ordinary answer. */
export function explainingCall({ calls, summary }: FinishedRun): JudgedCall | undefined {
  const explaining = calls.filter((call) => EXPLAINS[stringAt(summary, "verdict") ?? ""]?.(call));
  const end = stringsAt(summary, "first_cause_chain").at(-1);
  return (
    explaining.find(({ span }) => span.spanId === end) ??
    explaining.find(({ verdict }) => !verdict.has("spanward.error.expected"))
  );
}

/** The first thing that happened to the call. */
export const briefOf = ({ verdict }: JudgedCall, nameOfSpan: Namer): string =>
  storyOf(verdict, nameOfSpan).happened[0] ?? `${headline(verdict, nameOfSpan)}.`;

export function rowOf(run: FinishedRun): RunRow {
  const { traceId, spans, root, calls, summary } = run;
  const first = spans[0]!;
  const end = spans.reduce((latest, { endTimeUnixNano: at }) => (at > latest ? at : latest), first.startTimeUnixNano);
  const cause = explainingCall(run);
  return {
    traceId,
    name: nameOf(root ?? first),
    service: short(serviceOf(run)),
    startMs: toMs(first.startTimeUnixNano),
    durationMs: toMs(end - first.startTimeUnixNano),
    verdict: isAgentRun(run) ? stringAt(summary, "verdict") : undefined,
    reason: cause && short(`${cause.tool ?? "tool"}: ${briefOf(cause, spanNamer(run))}`),
    findings: readFindings(runAttributesOf(run), RUN_FINDINGS.key),
    // The summary also counts the calls that were not kept.
    calls: Math.max(calls.length, numberAt(summary, "calls") ?? 0),
    spans: spans.length,
    errorSpans: spans.filter(({ statusCode }) => statusCode === StatusCode.error).length,
    evals: evalsOf(run),
  };
}

export function reviewableOf(call: JudgedCall, number: number, nameOfSpan: Namer): Reviewable {
  const { verdict, tool = "tool" } = call;
  return {
    number,
    labelSpanId: labelSpanIdOf(call),
    tool: short(tool),
    tier: tierOf(call),
    rule: stringAt(verdict, "spanward.calibration.rule"),
    gateAction: stringAt(verdict, "spanward.call.gate_action"),
    reasons: short(storyOf(verdict, nameOfSpan).happened[0] ?? ""),
  };
}

export function doubtsOf(run: FinishedRun): Reviewable[] {
  const doubted = [...run.calls.entries()].filter(([, call]) => isDoubted(call));
  const nameOfSpan = spanNamer(run);
  return doubted.slice(0, MAX_DOUBTS).map(([index, call]) => reviewableOf(call, index + 1, nameOfSpan));
}
