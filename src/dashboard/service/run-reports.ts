// Which runs open an incident by their verdict. Failed calls and findings open theirs through `tool_health`.
import { numberAt, stringAt, type Attributes } from "../../base/model/common.ts";
import { toMs } from "../../base/model/span.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { serviceOf, spanNamer } from "../../judge/verdicts/run-line.ts";
import { storyOf } from "../../judge/verdicts/story.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import type { Occurrence, RunReport } from "../incidents/occurrence.ts";
import { RUN } from "../incidents/rules.ts";
import { isDoubted, short } from "../views/read-spans.ts";
import { explainingCall } from "../views/run-row.ts";

/** False for a verdict that needs no attention, and for one that a failed call or a finding has already raised. */
function needsIncident(verdict: string, summary: Attributes): boolean {
  const has = (count: string): boolean => (numberAt(summary, count) ?? 0) > 0;
  if (verdict === "failed" || verdict === "degraded") return !has("failed_writes") && !has("degraded_calls");
  return verdict === "blocked" || (verdict === "review" && has("review_calls"));
}

function reasonOf(call: JudgedCall): string | undefined {
  const keys = isDoubted(call) ? ["calibration.rule"] : ["call.retry_violation", "error.reason", "call.state"];
  return keys.map((key) => stringAt(call.verdict, `spanward.${key}`)).find(Boolean);
}

function explanationOf(run: FinishedRun, call: JudgedCall | undefined): string {
  if (!call) return "No tool call explains it. Look at the spans that are in error.";
  if (call.verdict.has("spanward.error.expected")) {
    return "The run ended on this answer. If that is a good end, list the reason in the tool's expected_errors.";
  }
  const { happened, advice } = storyOf(call.verdict, spanNamer(run));
  return [short(happened[0] ?? ""), ...advice].join(" ");
}

function occurrenceIn(run: FinishedRun, verdict: string): Occurrence {
  const call = explainingCall(run);
  const span = call?.span ?? run.root ?? run.spans.at(-1)!;
  const service = short(serviceOf(run));
  const agent = run.spans.map(({ attributes }) => stringAt(attributes, "gen_ai.agent.name")).find(Boolean);
  const tool = call && short(call.tool ?? "tool");
  const server = call && stringAt(call.verdict, "spanward.call.server");
  const reason = (call && reasonOf(call)) ?? "outside_calls";
  const where = { traceId: run.traceId, spanId: span.spanId, tool: tool ?? "", atMs: toMs(span.endTimeUnixNano) };
  return {
    cause: { agent: short(agent ?? service), server: server && short(server), layer: RUN, code: verdict, reason, tool },
    service,
    evidence: { ...where, verifier: "unchecked", explanation: explanationOf(run, call) },
  };
}

/** Undefined for a run that has no verdict yet. */
export function reportOf(run: FinishedRun): RunReport | undefined {
  const { traceId, summary } = run;
  const verdict = stringAt(summary, "verdict");
  if (verdict === undefined) return undefined;
  const revision = numberAt(summary, "revision") ?? 1;
  return {
    id: `${traceId} ${revision} ${verdict}`,
    traceId,
    verdict,
    isRevised: revision > 1,
    isProvisional: verdict === "failed" && summary.get("root_seen") !== true,
    occurrence: needsIncident(verdict, summary) ? occurrenceIn(run, verdict) : undefined,
  };
}
