import { compileCondition, RuleFailure, type Condition } from "../../base/cel/compile.ts";
import { jsonToCel } from "../../base/cel/values.ts";
import type { Json } from "../../base/json/json.ts";
import { condition } from "./expectation.ts";

const VARIABLES = { result: "dyn" };

export const failedWhen = condition(VARIABLES);

const compiled = new Map<string, Condition>();

/** Undefined where the tool has no `failed_when`, or it cannot be evaluated on this result. */
export function failsContract({ failed_when: source }: { failed_when?: string }, result: Json): boolean | undefined {
  if (source === undefined) return undefined;
  const holds = compiled.get(source) ?? compileCondition(source, VARIABLES);
  compiled.set(source, holds);
  try {
    return holds({ result: jsonToCel(result) });
  } catch (error) {
    if (error instanceof RuleFailure) return undefined;
    throw error;
  }
}
