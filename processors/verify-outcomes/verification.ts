import type { OutcomeCheck } from "../../src/judge/layers/outcome.ts";
import type { Confidence } from "../../src/sdk/attributes/layers.ts";
import { OUTCOMES, type OutcomeReason } from "../../src/sdk/attributes/outcome.ts";

export interface Verification extends OutcomeCheck {
  readonly reason: OutcomeReason;
}

export interface Answer {
  readonly reason: OutcomeReason;
  /** `high` unless said otherwise. An uncertain outcome always has low confidence. */
  readonly confidence?: Confidence;
}

export function verification(
  { reason, confidence = "high" }: Answer,
  method: string,
  checkedAtMs: number,
): Verification {
  const outcome = OUTCOMES[reason];
  return { outcome, reason, method, checkedAtMs, confidence: outcome === "uncertain" ? "low" : confidence };
}

/** A file or HTTP lookup that is ready to be made. */
export interface Lookup {
  /** The value that names the file or record, by which a later write to it is recognised. */
  readonly subject: string | undefined;
  run(abort: AbortSignal): Promise<Answer>;
}

export const refusedLookup: Lookup = { subject: undefined, run: () => Promise.resolve({ reason: "refused" }) };
