import { compileCondition, RuleError } from "./compile.ts";
import { environmentsFor, type CelFields } from "./environment.ts";
import type { Rule } from "./rule-file.ts";

const OR = "||";

/** Splits a rule named `a || b` into one rule for each side of its `||`, so that a verdict can say which side held. */
export function namedAlternatives(rule: Rule, variables: CelFields, file: string): Rule[] {
  if (!rule.name.includes(OR)) return [rule];
  const names = rule.name.split(OR).map((name) => name.trim());
  const sources = alternativesOf(rule.source, variables);
  if (names.length !== sources.length || names.includes("")) {
    const problem = `${file}:${rule.line}: the rule's names do not match its conditions`;
    throw new RuleError(
      problem,
      `Give it one name, or one for each of the ${sources.length} that || joins outside brackets.`,
    );
  }
  return sources.map((source, index) => {
    const holds = compileCondition(source, variables, { file, line: rule.line });
    return { name: names[index]!, line: rule.line, source, holds };
  });
}

function alternativesOf(source: string, variables: CelFields): string[] {
  const { checking } = environmentsFor(variables);
  const { ast } = checking.parse(source);
  if (ast.op !== "||") return [source.trim()];
  const beforeOperator = /(?:[\s)]|\/\/.*)*/y;
  beforeOperator.lastIndex = ast.args[0].end;
  beforeOperator.test(source);
  const left = source.slice(0, beforeOperator.lastIndex);
  // The operator is inside brackets.
  if (checking.check(left).error?.name === "ParseError") return [source.trim()];
  return [...alternativesOf(left, variables), source.slice(left.length + OR.length).trim()];
}
