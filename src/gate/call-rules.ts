import { readRuleFile } from "../base/cel/rule-file.ts";
import { loadRules, type PolicyRule } from "../judge/calibration/policy.ts";
import { RULE_VARIABLES } from "../judge/calibration/rule-inputs.ts";
import type { Problem } from "../sdk/components/definition.ts";
import type { GateSettings } from "./settings.ts";

/** What a rule may read before the call: the calibration variables that need no result. */
const CALL_VARIABLES = {
  tool: RULE_VARIABLES.tool,
  server: RULE_VARIABLES.server,
  contract: RULE_VARIABLES.contract,
  arguments: RULE_VARIABLES.arguments,
  flows: RULE_VARIABLES.flows,
  findings: RULE_VARIABLES.findings,
};

export type CallRules = Record<"refuse" | "shadow", PolicyRule[]>;

/** The CEL rules that run before a call. Problems have their path from the top of the config. */
export function loadCallRules(
  settings: GateSettings,
  resolvePath: (path: string) => string,
  problems: Problem[],
): CallRules {
  const readFile = (file: string): PolicyRule[] => readRuleFile(resolvePath(file), CALL_VARIABLES);
  const load = (kind: keyof CallRules): PolicyRule[] =>
    loadRules(
      {
        kind,
        files: settings[`${kind}_files`],
        conditions: settings[`${kind}_when`],
        variables: CALL_VARIABLES,
        readFile,
      },
      (problem) => problems.push({ ...problem, path: ["gate", ...problem.path] }),
    );
  return { refuse: load("refuse"), shadow: load("shadow") };
}
