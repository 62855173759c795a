import type { AttributeSpec } from "./attribute-spec.ts";

/** Why a verifier answered as it did, and the outcome that follows from it. */
export const OUTCOMES = {
  confirmed: "verified",
  not_found: "absent",
  mismatch: "absent",
  stale: "uncertain",
  overtaken: "uncertain",
  timeout: "uncertain",
  unavailable: "uncertain",
  too_large: "uncertain",
  refused: "uncertain",
  inconclusive: "uncertain",
} as const;

export type OutcomeReason = keyof typeof OUTCOMES;

export const OUTCOME_REASON: AttributeSpec = {
  key: "spanward.outcome.reason",
  shape: [...Object.keys(OUTCOMES), "no_value"],
  description: "What the verifier found. `no_value`: the call lacks a value that it needs, so it did not look.",
};

export const outcomeFor = (reason: string | undefined): (typeof OUTCOMES)[OutcomeReason] | undefined =>
  reason !== undefined && Object.hasOwn(OUTCOMES, reason) ? OUTCOMES[reason as OutcomeReason] : undefined;
