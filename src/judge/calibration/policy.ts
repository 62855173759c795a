import { z } from "zod";
import { namedAlternatives } from "../../base/cel/alternatives.ts";
import { compileCondition, RuleError, type Condition } from "../../base/cel/compile.ts";
import { readRuleFile } from "../../base/cel/rule-file.ts";
import { oneOrMore } from "../../base/cel/settings.ts";
import type { CelFields } from "../../base/cel/environment.ts";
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
  const readFile = (file: string): PolicyRule[] =>
    readRuleFile(file, RULE_VARIABLES).flatMap((rule) => namedAlternatives(rule, RULE_VARIABLES, file));
  const load = (kind: RuleTier): PolicyRule[] => {
    const [files, conditions] = [filesOf(settings, kind, resolvePath), settings[`${kind}_when`]];
    return loadRules({ kind, files, conditions, variables: RULE_VARIABLES, readFile }, report);
  };
  return { block: load("block"), review: load("review") };
}

/** The settings `<kind>_files` and `<kind>_when`. */
interface RuleSources {
  readonly kind: string;
  readonly files: readonly string[];
  readonly conditions: readonly string[];
  readonly variables: CelFields;
  readonly readFile: (file: string) => PolicyRule[];
}

export function loadRules(sources: RuleSources, report?: (problem: Problem) => void): PolicyRule[] {
  const { kind, files, conditions, variables, readFile } = sources;
  const attempt = (path: Problem["path"], load: () => PolicyRule[]): PolicyRule[] => {
    try {
      // The name goes on the span, where only a short word without spaces survives redaction.
      return load().map((rule) => ({ ...rule, name: rule.name.replace(/[^\w-]+/g, "_").slice(0, 64) }));
    } catch (error) {
      if (!report || !(error instanceof RuleError)) throw error;
      report({ path, problem: error.problem, fix: error.fix });
      return [];
    }
  };
  return [
    ...files.flatMap((file, index) => attempt([`${kind}_files`, index], () => readFile(file))),
    ...conditions.flatMap((source, index) =>
      attempt([`${kind}_when`, index], () => [
        { name: `${kind}_when_${index + 1}`, source, holds: compileCondition(source, variables) },
      ]),
    ),
  ];
}

/** Whether any rule mentions the variable, which is otherwise not worked out. */
export const policyReads = ({ block, review }: Policy, variable: "flows" | "findings"): boolean =>
  [...block, ...review].some(({ source }) => new RegExp(`\\b${variable}\\b`).test(source));
