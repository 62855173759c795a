// Which calls need verifying, and what a verification does to their verdicts.
import { withOutcome } from "../../src/judge/layers/outcome.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";
import type { VerifySettings } from "../../src/sdk/tools/verify-settings.ts";
import { verification, type Verification } from "./verification.ts";

const claimsSuccess = ({ state, failed, rule }: LayerVerdict): boolean =>
  state === "verified" || state === "unverified" || failed === "outcome" || rule === "outcome_uncertain";

/** A call is verified when it says that it is done, or when nobody knows whether its write landed. */
export const needsVerifying = (verdict: LayerVerdict): boolean =>
  claimsSuccess(verdict) ||
  verdict.state === "uncertain" ||
  (verdict.state === "cancelled" && verdict.sideEffect === "unknown");

interface VerifiedCall {
  readonly verdict: LayerVerdict;
  readonly endMs: number;
  /** A later call wrote to the same file or record. */
  readonly overtaken?: boolean;
}

/** Makes a verification uncertain where the destination may not show this call's work yet, or any more. */
export function withDoubts(found: Verification, { lag, max_age }: VerifySettings, call: VerifiedCall): Verification {
  if (found.outcome === "uncertain") return found;
  const ageMs = found.checkedAtMs - call.endMs;
  const doubt = (reason: "stale" | "overtaken"): Verification =>
    verification({ reason }, found.method, found.checkedAtMs);
  if (ageMs > max_age || (found.outcome === "absent" && lag > 0 && ageMs < lag)) return doubt("stale");
  // What a retry wrote does not show that the attempt before it landed.
  if (call.overtaken && (found.outcome === "absent" || !claimsSuccess(call.verdict))) return doubt("overtaken");
  return found;
}

/** The verdict after a verification. */
export function withVerification(verdict: LayerVerdict, found: Verification): LayerVerdict {
  // A verification that settles nothing leaves the application's own hint standing.
  if (found.outcome === "uncertain" && verdict.outcomeMethod !== undefined) return verdict;
  if (claimsSuccess(verdict) || verdict.failed !== undefined) return withOutcome(verdict, found);
  // No result ever came, so as with a cancelled call, the verification settles only the side effect.
  return { ...withOutcome({ ...verdict, state: "cancelled" }, found), state: verdict.state };
}
