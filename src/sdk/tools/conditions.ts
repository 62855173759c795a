// The CEL conditions of a tool contract: `failed_when`, and the `expect` of an HTTP verifier.
import { z } from "zod";
import { compileCondition, RuleError, RuleFailure, type Condition } from "../../base/cel/compile.ts";
import type { CelFields } from "../../base/cel/environment.ts";
import { isJsonObject, jsonToValue, stringifyJson, type Json } from "../../base/json/json.ts";
import { isScrubbed } from "../../base/text/secret-marker.ts";
import type { TemplateValues } from "./template.ts";

const FAILED_WHEN_VARIABLES = { result: "dyn" };
const EXPECT_VARIABLES = { status: "int", body: "dyn", arguments: "dyn", result: "dyn" };

/** A setting that holds a CEL condition on these variables. */
const condition = (variables: CelFields) =>
  z.string().superRefine((source, context) => {
    try {
      compileCondition(source, variables);
    } catch (error) {
      if (!(error instanceof RuleError)) throw error;
      context.addIssue({ code: "custom", message: error.message });
    }
  });

export const failedWhen = condition(FAILED_WHEN_VARIABLES);
export const expectation = condition(EXPECT_VARIABLES);

/** Whether the condition holds. Undefined where it cannot be evaluated on these values. */
function evaluate(holds: Condition, values: object): boolean | undefined {
  try {
    return holds(values);
  } catch (error) {
    if (error instanceof RuleFailure) return undefined;
    throw error;
  }
}

const compiled = new Map<string, Condition>();

/** What the tool's `failed_when` says of a result. Undefined where there is none, or it cannot be evaluated. */
export function failsContract({ failed_when: source }: { failed_when?: string }, result: Json): boolean | undefined {
  if (source === undefined) return undefined;
  if (!compiled.has(source)) compiled.set(source, compileCondition(source, FAILED_WHEN_VARIABLES));
  return evaluate(compiled.get(source)!, { result: jsonToValue(result) });
}

/** Whether a verifier's answer is as expected. Undefined where the expression could not be evaluated. */
export type Expectation = (status: number, body: Json, call: TemplateValues) => boolean | undefined;

/** A scrubbed field is taken out, so that comparing it is an error and not a mismatch. */
function withoutSecrets(value: Json | undefined): Json | undefined {
  if (!isJsonObject(value)) return value === undefined || isScrubbed(stringifyJson(value)) ? undefined : value;
  const entries = Object.entries(value).map(([key, child]) => [key, withoutSecrets(child)]);
  return Object.fromEntries(entries.filter(([, child]) => child !== undefined)) as Json;
}

export function compileExpectation(source: string): Expectation {
  const holds = compileCondition(source, EXPECT_VARIABLES);
  return (status, body, call) => {
    const values: Record<string, unknown> = { status: BigInt(status), body: jsonToValue(body) };
    for (const name of ["arguments", "result"] as const) {
      const value = withoutSecrets(call[name]);
      if (value !== undefined) values[name] = jsonToValue(value);
    }
    return evaluate(holds, values);
  };
}
