import type { Call } from "../../src/calls/model/call.ts";
import type { OutcomeReason } from "../../src/sdk/attributes/outcome.ts";
import type { EvaluationSettings } from "../../src/sdk/tools/verify-settings.ts";
import { verification, type Verification } from "./verification.ts";

function reasonFor({ pass, fail, min_score }: EvaluationSettings, label = "", score?: number): OutcomeReason {
  if (pass.includes(label.trim().toLowerCase())) return "confirmed";
  if (fail.includes(label.trim().toLowerCase())) return "mismatch";
  // Scores have no fixed range, so one means nothing without a threshold.
  if (min_score === undefined || score === undefined) return "inconclusive";
  return score >= min_score ? "confirmed" : "mismatch";
}

/** What the latest evaluation of that name says, if the call has one. */
export function evaluationVerification(settings: EvaluationSettings, call: Call): Verification | undefined {
  const latest = call.evaluations
    .filter(({ name }) => name === settings.name)
    .sort((a, b) => a.timeMs - b.timeMs)
    .at(-1);
  if (!latest) return undefined;
  const reason = reasonFor(settings, latest.label, latest.score);
  return verification({ reason, confidence: settings.by === "person" ? "high" : "low" }, settings.by, latest.timeMs);
}
