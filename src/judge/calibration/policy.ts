import { z } from "zod";
import { namedAlternatives } from "../../base/cel/alternatives.ts";
import { compileCondition, RuleError, type Condition } from "../../base/cel/compile.ts";
import { readRuleFile } from "../../base/cel/rule-file.ts";
import { oneOrMore } from "../../base/cel/settings.ts";
import { packageFile } from "../../base/util/package.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import { RULE_VARIABLES } from "./rule-inputs.ts";

export const RULE_TIERS = ["block", "review"] as const;
type RuleTier = (typeof RULE_TIERS)[number];

const SHIPPED = "default";

export const policySettings = z.strictObject({
  block_files: oneOrMore.default([SHIPPED]).describe("Rule files for `block`. `default` is the shipped `block.cel`."),
  review_files: oneOrMore
    .default([SHIPPED])
    .describe("Rule files for `review`. `default` is the shipped `review.cel`."),
  block_when: oneOrMore.default([]).describe("CEL rules for `block`, in addition to those in the files."),
  review_when: oneOrMore.default([]).describe("CEL rules for `review`, in addition to those in the files."),
  learn: z
    .boolean()
    .default(true)
    .describe("Learn what is normal for each tool, and doubt results that depart from it."),
});

export type PolicySettings = z.output<typeof policySettings>;
type ResolvePath = (path: string) => string;

export interface PolicyRule {
  readonly name: string;
  readonly source: string;
  readonly holds: Condition;
}

export type Policy = Record<RuleTier, PolicyRule[]>;

const filesOf = (settings: PolicySettings, tier: RuleTier, resolvePath: ResolvePath): string[] =>
  settings[`${tier}_files`].map((file) =>
    file === SHIPPED ? packageFile("pipelines", "policies", `${tier}.cel`) : resolvePath(file),
  );

export const policyFiles = (settings: PolicySettings, resolvePath: ResolvePath): string[] =>
  RULE_TIERS.flatMap((tier) => filesOf(settings, tier, resolvePath));

/** Without `report`, the first rule that cannot be loaded throws its `RuleError`. */
export function loadPolicy(
  settings: PolicySettings,
  resolvePath: ResolvePath,
  report?: (problem: Problem) => void,
): Policy {
  const policy: Policy = { block: [], review: [] };
  for (const tier of RULE_TIERS) {
    const add = (path: Problem["path"], load: () => PolicyRule[]): void => {
      try {
        for (const rule of load()) policy[tier].push({ ...rule, name: asName(rule.name) });
      } catch (error) {
        if (!report || !(error instanceof RuleError)) throw error;
        report({ path, problem: error.problem, fix: error.fix });
      }
    };
    for (const [index, file] of filesOf(settings, tier, resolvePath).entries()) {
      add([`${tier}_files`, index], () =>
        readRuleFile(file, RULE_VARIABLES).flatMap((rule) => namedAlternatives(rule, RULE_VARIABLES, file)),
      );
    }
    for (const [index, source] of settings[`${tier}_when`].entries()) {
      const name = `${tier}_when_${index + 1}`;
      add([`${tier}_when`, index], () => [{ name, source, holds: compileCondition(source, RULE_VARIABLES) }]);
    }
  }
  return policy;
}

/** The name goes on the span, where only a short word without spaces survives redaction. */
export const asName = (name: string): string => name.replace(/[^\w-]+/g, "_").slice(0, 64);
