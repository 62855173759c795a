import { everyLayer, type Confidence, type LayerVerdict, type SideEffect } from "../../sdk/attributes/layers.ts";
import { advise } from "./retry-safety.ts";

/** What a verifier, or the application, found at the call's destination. */
export interface OutcomeCheck {
  readonly outcome: "verified" | "absent" | "uncertain";
  /** Identifier-shaped, such as `file` or `hint`. */
  readonly method: string;
  readonly confidence: Confidence;
  readonly checkedAtMs: number;
}

/** The verdict after a check of the destination. Only a call that returned has an outcome layer to pass or fail. */
export function withOutcome(verdict: LayerVerdict, check: OutcomeCheck): LayerVerdict {
  if (verdict.state === "waiting") return verdict;
  const checked: LayerVerdict = {
    ...verdict,
    outcomeMethod: check.method,
    outcomeConfidence: check.confidence,
    outcomeCheckedAt: new Date(check.checkedAtMs).toISOString(),
  };
  const returned = verdict.state !== "cancelled" && (verdict.failed === undefined || verdict.failed === "outcome");
  return returned ? judgeReturned(checked, check) : reconcile(checked, check);
}

function judgeReturned(verdict: LayerVerdict, { outcome, confidence }: OutcomeCheck): LayerVerdict {
  // An earlier check may have failed the call, and this one replaces it.
  const cleared = { failed: undefined, boundary: undefined, nextAction: undefined, retryOwner: undefined };
  const base: LayerVerdict = { ...verdict, ...cleared, rule: `outcome_${outcome}`, confidence };
  const isReader = verdict.sideEffect === "none" && verdict.changeBasis !== "outcome";
  const change = (sideEffect: SideEffect): Partial<LayerVerdict> =>
    isReader ? {} : { sideEffect, changeBasis: "outcome" };
  if (outcome === "verified")
    return { ...base, ...change("committed"), state: "verified", layers: everyLayer("passed") };
  const sawWrites = verdict.changeBasis === "spans";
  if (outcome === "uncertain") {
    const layers = { ...verdict.layers, outcome: "unobserved" } as const;
    const nextAction = "verify_destination";
    return { ...base, ...(!sawWrites && change("unknown")), state: "uncertain", layers, nextAction };
  }
  return {
    ...base,
    // The promised change is missing. Writes that the trace shows landed all the same.
    ...change(sawWrites ? "partial" : "none"),
    state: "failed",
    layers: { ...verdict.layers, outcome: "failed" },
    failed: "outcome",
    boundary: "undetermined",
    ...advise("verify_destination"),
  };
}

/** The call failed or was cut off, so the check settles only whether its write landed. */
function reconcile(verdict: LayerVerdict, { outcome }: OutcomeCheck): LayerVerdict {
  const wasUncertain = verdict.state === "uncertain";
  if (outcome === "uncertain" || verdict.sideEffect === "none") return verdict;
  const settled: LayerVerdict = { ...verdict, state: wasUncertain ? "failed" : verdict.state, changeBasis: "outcome" };
  if (outcome === "verified") return { ...settled, sideEffect: "committed", ...advise("reconcile_before_retry") };
  if (verdict.sideEffect === "partial") return verdict;
  if (!wasUncertain) return { ...settled, sideEffect: "none" };
  const nextAction = verdict.failed === "transport" ? "retry_bounded" : "inspect_tool";
  return { ...settled, sideEffect: "none", ...advise(nextAction) };
}
