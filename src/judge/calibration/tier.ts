// Applies the CEL rules to what was found about a result.
import { errorCode } from "../../base/util/errors.ts";
import { BASES, type Basis, type Calibration } from "../../sdk/attributes/calibration.ts";
import type { Conflict } from "./memory.ts";
import { RULE_TIERS, type Policy, type PolicyRule } from "./policy.ts";
import type { RuleInputs } from "./rule-inputs.ts";
import type { Score } from "./scores.ts";

export type TierDecision = Pick<Calibration, "tier" | "rule" | "ruleError" | "basis">;

interface Checks {
  readonly completeness?: Score | undefined;
  readonly currency?: Score | undefined;
  readonly conflict?: Conflict | undefined;
}

/**
 * The tier that the rules give, or undefined where none holds. The rules first see only what is declared, then what is
 * learned as well, then all. So the basis is the weakest that the tier needs, and a block on a guess becomes `review`.
 */
export function decide(policy: Policy, inputs: RuleInputs, checks: Checks): TierDecision | undefined {
  const { completeness, currency, conflict } = checks;
  // A missing score reads as 1, so a score of 1 needs no pass of its own.
  const found = [conflict, ...[completeness, currency].filter((score) => score?.value !== 1)];
  const bases = BASES.filter((basis) => basis === "declared" || found.some((one) => one?.basis === basis));
  for (const tier of RULE_TIERS) {
    let failed: TierDecision | undefined;
    for (const basis of bases) {
      // An empty list is an answer, so no score of it blocks.
      setChecks(inputs, tier === "block" && inputs.empty ? {} : checks, basis);
      const first = firstThatHolds(policy[tier], inputs);
      if (first && !first.error) return { tier: basis === "declared" ? tier : "review", rule: first.name, basis };
      failed = first && { tier: "review", rule: first.name, ruleError: first.error, basis: "inferred" };
    }
    if (failed) return failed;
  }
  return undefined;
}

function setChecks(inputs: RuleInputs, { completeness, currency, conflict }: Checks, weakest: Basis): void {
  const ifFirm = <Check extends { basis: Basis }>(check: Check | undefined): Check | undefined =>
    check && BASES.indexOf(check.basis) <= BASES.indexOf(weakest) ? check : undefined;
  inputs.completeness = ifFirm(completeness)?.value ?? 1;
  inputs.currency = ifFirm(currency)?.value ?? 1;
  inputs.contradiction = ifFirm(conflict) !== undefined;
  inputs.conflict_fields = ifFirm(conflict)?.fields ?? [];
}

/** The first rule that holds. Where none does, the first that could not be evaluated, with its error. */
function firstThatHolds(rules: PolicyRule[], inputs: RuleInputs): { name: string; error?: string } | undefined {
  let failed;
  for (const { name, holds } of rules) {
    try {
      if (holds(inputs)) return { name };
    } catch (error) {
      failed ??= { name, error: errorCode(error) };
    }
  }
  return failed;
}
