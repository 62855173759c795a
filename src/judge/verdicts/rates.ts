import type { Attributes } from "../../base/model/common.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { withLatestVerdicts } from "./latest.ts";

/**
 * Whether a result came back, whatever it said. This is what a monitor of spans or JSON-RPC replies counts as success,
 * so it takes in `isError` results and results whose promised change is missing.
 */
export function hasResultEnvelope(verdict: Attributes): boolean {
  const state = verdict.get("spanward.call.state");
  const failed = verdict.get("spanward.layer.failed");
  const rule = verdict.get("spanward.layer.rule");
  if (failed === undefined) return state === "verified" || state === "unverified" || rule === "outcome_uncertain";
  return (
    failed === "outcome" ||
    verdict.get("spanward.error.channel") === "tool" ||
    ["output_schema", "returned_error", "failed_when"].includes(rule as string)
  );
}

/** Whether the destination showed that the call did what its result says. */
export const isVerified = (verdict: Attributes): boolean => verdict.get("spanward.call.state") === "verified";

/** Both rates are shares of `attempted`. */
export interface CallCounts {
  readonly attempted: number;
  readonly withEnvelope: number;
  readonly verified: number;
}

/** Counts each call once, by its latest verdict. */
export function countCalls(calls: readonly JudgedCall[]): CallCounts {
  const verdicts = withLatestVerdicts(calls)
    .map(({ verdict }) => verdict)
    .filter((verdict) => verdict.has("spanward.call.state"));
  return {
    attempted: verdicts.length,
    withEnvelope: verdicts.filter(hasResultEnvelope).length,
    verified: verdicts.filter(isVerified).length,
  };
}
