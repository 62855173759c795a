// Which runs open an incident by their verdict. Failed calls and findings open theirs through `tool_health`.
import { numberAt, stringAt } from "../../base/model/common.ts";
import { toMs } from "../../base/model/span.ts";
import { isAgentRun, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { serviceOf, spanNamer } from "../../judge/verdicts/run-line.ts";
import { storyOf } from "../../judge/verdicts/story.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import type { Occurrence, RunReport } from "../incidents/occurrence.ts";
import { RUN } from "../incidents/rules.ts";
import { failedLayerOf, isDoubted, short, tierOf } from "../views/read-spans.ts";
import { explainingCall } from "../views/run-row.ts";

/** A verdict that applies to a run, and the call that is the cause, if one is. */
type Ground = [verdict: string, call: JudgedCall | undefined];

const hasOwnIncident = (call: JudgedCall): boolean =>
  failedLayerOf(call) !== undefined && !call.verdict.has("spanward.error.expected");

function needsReview(call: JudgedCall): boolean {
  const { verdict } = call;
  const isUncertain = verdict.get("spanward.call.state") === "uncertain" && !verdict.get("spanward.call.recovered");
  return tierOf(call) === "review" || isUncertain || verdict.has("spanward.call.retry_violation");
}

/** What no failed call or finding has raised already. A blocked or doubted call counts under a worse verdict too. */
function groundsOf(run: FinishedRun, verdict: string): Ground[] {
  const has = (count: string): boolean => (numberAt(run.summary, count) ?? 0) > 0;
  const blocked = run.calls.find((call) => tierOf(call) === "block");
  const doubted = run.calls.find((call) => needsReview(call) && !hasOwnIncident(call));
  const grounds: Ground[] = [];
  if (blocked || verdict === "blocked") grounds.push(["blocked", blocked]);
  if (doubted && has("review_calls")) grounds.push(["review", doubted]);
  if ((verdict === "failed" || verdict === "degraded") && !has("failed_writes") && !has("degraded_calls")) {
    grounds.push([verdict, explainingCall(run)]);
  }
  return grounds;
}

function reasonOf(call: JudgedCall): string | undefined {
  const keys = isDoubted(call) ? ["calibration.rule"] : ["call.retry_violation", "error.reason", "call.state"];
  return keys.map((key) => stringAt(call.verdict, `spanward.${key}`)).find(Boolean);
}

function explanationOf(run: FinishedRun, [verdict, call]: Ground): string {
  if (!call) return "No tool call explains it. Look at the spans that are in error.";
  if (verdict === "failed" && call.verdict.has("spanward.error.expected")) {
    return "Its last call failed, and the agent did not go on. If that is a good end, list the reason in the tool's expected_errors.";
  }
  const { happened, advice } = storyOf(call.verdict, spanNamer(run));
  return [short(happened[0] ?? ""), ...advice].join(" ");
}

function occurrenceIn(run: FinishedRun, ground: Ground): Occurrence {
  const [verdict, call] = ground;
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
    evidence: { ...where, verifier: "unchecked", explanation: explanationOf(run, ground) },
  };
}

/** Undefined for a trace that the dashboard shows with no verdict. */
export function reportOf(run: FinishedRun): RunReport | undefined {
  const { traceId, summary } = run;
  const verdict = stringAt(summary, "verdict");
  if (verdict === undefined || !isAgentRun(run)) return undefined;
  const revision = numberAt(summary, "revision") ?? 1;
  return {
    id: `${traceId} ${revision} ${verdict}`,
    traceId,
    verdict,
    isRevised: revision > 1,
    mayGoOn: summary.get("root_seen") !== true,
    occurrences: groundsOf(run, verdict).map((ground) => occurrenceIn(run, ground)),
  };
}
