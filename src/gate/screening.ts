import { globMatcher } from "../base/text/glob.ts";
import { errorCode } from "../base/util/errors.ts";
import { RuleInputs, type Circumstances } from "../judge/calibration/rule-inputs.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { CallRules } from "./call-rules.ts";
import { releaseCommand, type Candidate, type Objection } from "./proposal.ts";
import { checkScopes } from "./scopes.ts";
import type { GateSettings } from "./settings.ts";
import type { Halt, Opinions } from "./state/records.ts";

const NO_WAY_ROUND = "Do not retry it or work around it: tell the user.";

/** Rules that run before a call cannot read its layers. */
export const NOT_RUN: LayerVerdict = {
  state: "unverified",
  layers: {
    transport: "unobserved",
    protocol: "unobserved",
    authorization: "unobserved",
    execution: "unobserved",
    outcome: "unobserved",
  },
};

export const haltObjection = ({ runId, tool, rule }: Halt): Objection => ({
  reason: "halted",
  advice: `This run is halted, because ${tool ? `a result of ${tool} was blocked` : "its state cannot be read"} (${rule}). Only read-only tools may be called. Tell the user, who can check the data and run ${releaseCommand(runId)}.`,
});

/** The allow and deny lists, and the scopes. */
export function listChecker({ allow, deny, scopes }: GateSettings): (candidate: Candidate) => Objection | undefined {
  // Some servers ignore the case of a tool's name.
  const denied = deny.map((pattern) => globMatcher(pattern.toLowerCase()));
  const allowed = allow?.map(globMatcher);
  return (candidate) => {
    const { name } = candidate.call;
    if (denied.some((matches) => matches(name.toLowerCase()))) {
      return { reason: "denied", advice: `The tool is on the deny list. ${NO_WAY_ROUND}` };
    }
    if (allowed && !allowed.some((matches) => matches(name))) {
      return { reason: "not_allowed", advice: `The tool is not on the allow list. ${NO_WAY_ROUND}` };
    }
    return checkScopes(candidate, scopes);
  };
}

/** Runs every rule, so that each one in shadow has an opinion on every call. A rule that fails objects. */
export function checkRules(
  { call, contract }: Candidate,
  circumstances: Circumstances,
  rules: CallRules,
  isShadow: boolean,
): { objections: Objection[]; opinions: Opinions["objections"] } {
  const inputs = new RuleInputs(call, contract, circumstances);
  const objections: Objection[] = [];
  const opinions: [string, boolean][] = [];
  for (const kind of ["refuse", "shadow"] as const) {
    const waiver = isShadow || kind === "shadow" ? "shadow" : undefined;
    for (const { name: rule, holds } of rules[kind]) {
      const before = objections.length;
      try {
        const advice = `A policy forbids this call with these arguments. ${NO_WAY_ROUND}`;
        if (holds(inputs)) objections.push({ reason: "rule", rule, advice, waiver });
      } catch (error) {
        const advice = `A policy could not be checked (${errorCode(error)}). If an argument is missing or has the wrong type, correct it. Otherwise tell the user.`;
        objections.push({ reason: "rule_failed", rule, advice, waiver });
      }
      if (waiver) opinions.push([`rule ${rule}`, objections.length > before]);
    }
  }
  return { objections, opinions };
}
