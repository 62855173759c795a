import { compileCondition, RuleError } from "../base/cel/compile.ts";
import { readRuleFile } from "../base/cel/rule-file.ts";
import { asName, type PolicyRule } from "../judge/calibration/policy.ts";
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
  const rules: CallRules = { refuse: [], shadow: [] };
  for (const kind of ["refuse", "shadow"] as const) {
    const add = (key: string, index: number, load: () => PolicyRule[]): void => {
      try {
        for (const rule of load()) rules[kind].push({ ...rule, name: asName(rule.name) });
      } catch (error) {
        if (!(error instanceof RuleError)) throw error;
        problems.push({ path: ["gate", key, index], problem: error.problem, fix: error.fix });
      }
    };
    for (const [index, file] of settings[`${kind}_files`].entries()) {
      add(`${kind}_files`, index, () => readRuleFile(resolvePath(file), CALL_VARIABLES));
    }
    for (const [index, source] of settings[`${kind}_when`].entries()) {
      const name = `${kind}_when_${index + 1}`;
      add(`${kind}_when`, index, () => [{ name, source, holds: compileCondition(source, CALL_VARIABLES) }]);
    }
  }
  return rules;
}
