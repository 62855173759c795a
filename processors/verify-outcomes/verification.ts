import type { OutcomeCheck } from "../../src/judge/layers/outcome.ts";
import type { Confidence } from "../../src/sdk/attributes/layers.ts";
import { OUTCOMES, type OutcomeReason } from "../../src/sdk/attributes/outcome.ts";

export interface Verification extends OutcomeCheck {
  readonly reason: OutcomeReason;
}

/** What a verifier saw at the destination. */
export interface Observation {
  readonly reason: OutcomeReason;
  /** `high` unless said otherwise. An uncertain outcome always has low confidence. */
  readonly confidence?: Confidence;
}

export function verification(
  { reason, confidence = "high" }: Observation,
  method: string,
  checkedAtMs: number,
): Verification {
  const outcome = OUTCOMES[reason];
  return { outcome, reason, method, checkedAtMs, confidence: outcome === "uncertain" ? "low" : confidence };
}

/** A file or HTTP lookup that is ready to be made. */
export interface Lookup {
  /** The origin that it asks, or `FILES`. Each destination has its own queue. */
  readonly destination: string;
  /** The value that names the file or record, by which a later write to it is recognised. */
  readonly subject: string | undefined;
  run(abort: AbortSignal): Promise<Observation>;
}

export const FILES = "file";

/** Stands in for a lookup whose path or URL could lead outside the configured place. */
export const REFUSED = { subject: undefined, run: () => Promise.resolve<Observation>({ reason: "refused" }) };
