import { RuleFailure } from "../../base/cel/compile.ts";
import type { CelFields } from "../../base/cel/environment.ts";
import type { Rule } from "../../base/cel/rule-file.ts";
import { jsonToValue, valueToJson } from "../../base/json/json.ts";
import { stringAt, type Attributes, type Value } from "../../base/model/common.ts";
import type { CallContent } from "../../calls/model/content.ts";
import { readData } from "../../calls/results/read-data.ts";
import { flowsInto } from "../../judge/flow/events.ts";
import { COUNTS } from "../../sdk/attributes/run.ts";
import { operationOf, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { readFindings } from "../../sdk/attributes/findings.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { STAGE_FAILED } from "../../sdk/attributes/runtime.ts";

const CALL_TEXTS = {
  tool: "gen_ai.tool.name",
  server: "spanward.call.server",
  state: "spanward.call.state",
  failed_layer: "spanward.layer.failed",
  reason: "spanward.error.reason",
  tier: "spanward.calibration.tier",
  side_effect: "spanward.side_effect",
};
const FLOW_TEXTS = [
  "source_server",
  "source_tool",
  "source_field",
  "transformation",
  "destination_server",
  "destination_tool",
  "destination_argument",
];

const fieldsOf = <T>(names: string[], valueOf: (name: string) => T): Record<string, T> =>
  Object.fromEntries(names.map((name) => [name, valueOf(name)]));

/** What a rule of `spanward check` may read. A text that is not known is empty. */
export const RUN_VARIABLES = {
  case_id: "string",
  tools: "list<string>",
  calls: [
    {
      ...fieldsOf(Object.keys(CALL_TEXTS), () => "string"),
      index: "int",
      attempt: "int",
      recovered: "bool",
      findings: "list<string>",
      exit_code: "dyn",
      arguments: "dyn",
      result: "dyn",
      attributes: "map<string, dyn>",
    },
  ],
  flows: [fieldsOf(FLOW_TEXTS, () => "string")],
  run: {
    input_tokens: "int",
    output_tokens: "int",
    verdict: "string",
    findings: "list<string>",
    first_cause_tool: "string",
    ...fieldsOf(Object.keys(COUNTS), () => "int"),
  },
  attributes: "map<string, dyn>",
} as const satisfies CelFields;

const textAt = (attributes: Attributes, key: string): string => stringAt(attributes, key) ?? "";

type Contents = ReadonlyMap<JudgedCall, CallContent | undefined>;

/** Where no stage ran, the files hold verdicts already, and only the standard keys are read. */
function payloadOf({ verdict }: JudgedCall, content: CallContent | undefined, name: "arguments" | "result"): Value {
  return jsonToValue(content ? content[name] : readData(valueToJson(verdict.get(`gen_ai.tool.call.${name}`) ?? null)));
}

function inputsOf(
  { caseId, calls, summary, root }: FinishedRun,
  contents: Contents,
): Record<keyof typeof RUN_VARIABLES, unknown> {
  // With calls but no summary the counts stay unset, so that a rule on one fails instead of reading zero.
  const counts = Object.keys(COUNTS).filter((name) => summary.has(name) || calls.length === 0);
  return {
    case_id: caseId ?? "",
    tools: calls.map(({ tool }) => tool ?? ""),
    calls: calls.map((call, index) => ({
      ...Object.fromEntries(Object.entries(CALL_TEXTS).map(([name, key]) => [name, textAt(call.verdict, key)])),
      index: BigInt(index),
      attempt: call.verdict.get("spanward.call.attempt") ?? 1n,
      recovered: call.verdict.get("spanward.call.recovered") === true,
      findings: readFindings(call.verdict),
      exit_code: call.verdict.get("spanward.call.exit_code") ?? null,
      arguments: payloadOf(call, contents.get(call), "arguments"),
      result: payloadOf(call, contents.get(call), "result"),
      attributes: call.verdict,
    })),
    flows: [...new Set(calls.flatMap(flowsInto))].map((flow) => fieldsOf(FLOW_TEXTS, (name) => textAt(flow, name))),
    run: {
      verdict: stringAt(summary, "verdict") ?? "unobserved",
      // Like the counts, unset where no summary was made.
      ...(counts.length > 0 && { findings: readFindings(summary, "findings") }),
      ...fieldsOf(
        ["input_tokens", "output_tokens"].filter((name) => summary.has(name)),
        (name) => summary.get(name),
      ),
      first_cause_tool: textAt(summary, "first_cause_tool"),
      ...fieldsOf(counts, (name) => summary.get(name) ?? 0n),
    },
    attributes: root?.attributes ?? new Map(),
  };
}

export type RuleResult = { readonly rule: Rule } & (
  { readonly outcome: "passed" | "failed" } | { readonly outcome: "error"; readonly reason: string }
);

export interface CheckedRun {
  readonly traceId: string;
  /** Its `eval.case_id`, or else its trace id. */
  readonly name: string;
  readonly results: readonly RuleResult[];
}

/** Why no rule can be trusted on this run. An empty list of calls would pass every rule that forbids one. */
function blindSpotOf({ calls, spans, summary }: FinishedRun): string | undefined {
  if (spans.some(({ attributes }) => attributes.has(STAGE_FAILED))) return "a stage threw on this run";
  if (calls.length > 0) return undefined;
  if (spans.some((span) => operationOf(span) === "execute_tool")) {
    return "the run's tool calls have no verdicts; add classify_layers to the config";
  }
  return summary.get("verdict") === "unobserved"
    ? "the model asked for tools, but the trace shows no call; record tool spans"
    : undefined;
}

/** Where flows were not tracked, a rule that reads them fails instead of finding none. */
export function checkRun(
  run: FinishedRun,
  contents: Contents,
  rules: readonly Rule[],
  flowsTracked: boolean,
): CheckedRun {
  const { flows, ...others } = inputsOf(run, contents);
  const inputs = flowsTracked ? { flows, ...others } : others;
  const blindSpot = blindSpotOf(run);
  const results = rules.map((rule): RuleResult => {
    if (blindSpot) return { rule, outcome: "error", reason: blindSpot };
    try {
      return { rule, outcome: rule.holds(inputs) ? "passed" : "failed" };
    } catch (error) {
      if (error instanceof RuleFailure) return { rule, outcome: "error", reason: error.message };
      throw error;
    }
  });
  return { traceId: run.traceId, name: run.caseId ?? run.traceId, results };
}

export function countResults(runs: readonly CheckedRun[]): Record<RuleResult["outcome"], number> {
  const counts = { passed: 0, failed: 0, error: 0 };
  for (const { results } of runs) for (const { outcome } of results) counts[outcome]++;
  return counts;
}
