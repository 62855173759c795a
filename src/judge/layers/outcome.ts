import { ACTION_OWNERS } from "../../calls/evidence/failure-rules.ts";
import { everyLayer, type Confidence, type LayerVerdict, type SideEffect } from "../../sdk/attributes/layers.ts";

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
  const base: LayerVerdict = {
    ...verdict,
    rule: `outcome_${outcome}`,
    confidence,
    failed: undefined,
    boundary: undefined,
    nextAction: undefined,
    retryOwner: undefined,
  };
  const isReader = verdict.sideEffect === "none" && verdict.changeBasis !== "outcome";
  const change = (sideEffect: SideEffect): Partial<LayerVerdict> =>
    isReader ? {} : { sideEffect, changeBasis: "outcome" };
  if (outcome === "verified") {
    return { ...base, ...change("committed"), state: "verified", layers: everyLayer("passed") };
  }
  const sawWrites = verdict.changeBasis === "spans";
  if (outcome === "uncertain") {
    const layers = { ...verdict.layers, outcome: "unobserved" } as const;
    return {
      ...base,
      ...(!sawWrites && change("unknown")),
      state: "uncertain",
      layers,
      nextAction: "verify_destination",
    };
  }
  return {
    ...base,
    // The promised change is missing. Writes that the trace shows landed all the same.
    ...change(sawWrites ? "partial" : "none"),
    state: "failed",
    layers: { ...verdict.layers, outcome: "failed" },
    failed: "outcome",
    boundary: "undetermined",
    nextAction: "verify_destination",
    retryOwner: ACTION_OWNERS.verify_destination,
  };
}

/** The call failed or was cut off, so the check settles only whether its write landed. */
function reconcile(verdict: LayerVerdict, { outcome }: OutcomeCheck): LayerVerdict {
  const wasUncertain = verdict.state === "uncertain";
  if (outcome === "uncertain" || verdict.sideEffect === "none") return verdict;
  const settled: LayerVerdict = { ...verdict, state: wasUncertain ? "failed" : verdict.state, changeBasis: "outcome" };
  if (outcome === "verified") {
    const nextAction = "reconcile_before_retry";
    return { ...settled, sideEffect: "committed", nextAction, retryOwner: ACTION_OWNERS[nextAction] };
  }
  if (verdict.sideEffect === "partial") return verdict;
  if (!wasUncertain) return { ...settled, sideEffect: "none" };
  const nextAction = verdict.failed === "transport" ? "retry_bounded" : "inspect_tool";
  return { ...settled, sideEffect: "none", nextAction, retryOwner: ACTION_OWNERS[nextAction] };
}
