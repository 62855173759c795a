import type { MasterKey } from "../../base/keys/key.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Call } from "../../calls/model/call.ts";
import type { Basis, Calibration } from "../../sdk/attributes/calibration.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { conductOf } from "./conduct.ts";
import { Contradictions } from "./contradictions.ts";
import type { Conflict, HeldCall, ResultMemory } from "./memory.ts";
import { RULE_TIERS, type Policy, type PolicyRule } from "./policy.ts";
import { RuleInputs, type Circumstances } from "./rule-inputs.ts";
import { scoresOf, type Score } from "./scores.ts";

type Decision = Pick<Calibration, "tier" | "rule" | "ruleError" | "basis">;

interface Findings {
  readonly completeness?: Score;
  readonly currency?: Score;
  readonly conflict?: Conflict;
}

const NO_FINDINGS: Findings = { completeness: undefined, currency: undefined, conflict: undefined };
const NO_FIELDS: readonly string[] = [];

const ifDeclared = <Finding extends { basis: Basis }>(finding: Finding | undefined): Finding | undefined =>
  finding?.basis === "declared" ? finding : undefined;

/** Scores results and gives each its tier. It does no I/O, and changes nothing but the memory that it is given. */
export class Calibrator {
  readonly #policy: Policy;
  readonly #tools: ToolContracts;
  readonly #contradictions: Contradictions;

  constructor(policy: Policy, tools: ToolContracts, key: MasterKey) {
    this.#policy = policy;
    this.#tools = tools;
    this.#contradictions = new Contradictions(tools, key);
  }

  /** Give it every call of a trace in order, failed ones too: a write that failed may still explain a change. */
  calibrate(
    call: Call,
    circumstances: Circumstances,
    memory: ResultMemory,
    beforeComparing?: (held: HeldCall) => void,
  ): Calibration {
    const contract = this.#tools.for(call.name);
    const conduct = conductOf(call, contract, circumstances.layer);
    const { conflict, partial } = this.#contradictions.compare(call, contract, conduct, memory, beforeComparing);
    if (!conduct.answered) return { tier: "unscored" };

    const { completeness, currency, empty, unreadable } = scoresOf(call, contract, conduct.write !== undefined);
    const gap = circumstances.memoryLost ? "lost" : partial && "overflowed";
    const inputs = new RuleInputs(call, contract, circumstances);
    inputs.empty = empty;
    inputs.memory = gap ?? "complete";

    // Text from a call that is not known to have returned may be an error message.
    const hasResult = call.result !== undefined && call.ending === "returned";
    const isDeclared = completeness?.basis === "declared" || currency?.basis === "declared" || !!contract.entity;
    const { tier, rule, ruleError, basis } =
      this.#decide(inputs, { completeness, currency, conflict }) ??
      withoutRule(hasResult || currency !== undefined, unreadable, isDeclared ? "declared" : "inferred");
    return {
      tier,
      rule,
      ruleError,
      basis,
      completeness: completeness?.value,
      currency: currency?.value,
      contradiction: conflict ? true : hasResult && !gap ? false : undefined,
      conflictSpanId: conflict?.spanId,
      conflictFields: conflict?.fields.slice(),
      memory: tier === "unscored" ? undefined : gap,
    };
  }

  /** The basis is `declared` when the tier stands with every inferred score taken away. */
  #decide(inputs: RuleInputs, findings: Findings): Decision | undefined {
    for (const tier of RULE_TIERS) {
      const rules = tier === "block" ? this.#policy.block : this.#policy.review;
      // An empty list is an answer, so no score of it blocks.
      const given = tier === "block" && inputs.empty ? NO_FINDINGS : findings;
      const first = firstThatHolds(rules, inputs, given);
      if (!first) continue;
      if (first.error !== undefined)
        return { tier: "review", rule: first.name, ruleError: first.error, basis: "inferred" };
      const declared = onlyDeclared(given);
      const backed = declared === given ? first : firstThatHolds(rules, inputs, declared);
      if (backed && backed.error === undefined) return { tier, rule: backed.name, basis: "declared" };
      return { tier, rule: first.name, basis: "inferred" };
    }
    return undefined;
  }
}

function onlyDeclared(findings: Findings): Findings {
  const { completeness, currency, conflict } = findings;
  if (completeness?.basis !== "inferred" && currency?.basis !== "inferred" && conflict?.basis !== "inferred")
    return findings;
  return { completeness: ifDeclared(completeness), currency: ifDeclared(currency), conflict: ifDeclared(conflict) };
}

/** Where none holds, the first that could not be evaluated, with its error. */
function firstThatHolds(
  rules: readonly PolicyRule[],
  inputs: RuleInputs,
  { completeness, currency, conflict }: Findings,
): { name: string; error: string | undefined } | undefined {
  inputs.completeness = completeness?.value ?? 1;
  inputs.currency = currency?.value ?? 1;
  inputs.contradiction = conflict !== undefined;
  inputs.conflict_fields = conflict?.fields ?? NO_FIELDS;
  let failed;
  for (const { name, holds } of rules) {
    try {
      if (holds(inputs)) return { name, error: undefined };
    } catch (error) {
      failed ??= { name, error: errorCode(error) };
    }
  }
  return failed;
}

function withoutRule(isScored: boolean, isUnreadable: boolean, basis: Basis): Decision {
  if (isUnreadable) return { tier: "review", rule: "unreadable_result", basis: "declared" };
  return isScored ? { tier: "proceed", basis } : { tier: "unscored" };
}
