// Reads the attributes of stored spans, for the views and the search index.
import { stringifyJson, valueToJson } from "../../base/json/json.ts";
import { stringAt, stringsAt, type Attributes, type Value } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { truncateText } from "../../base/text/truncate.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { latestSummary } from "../../sdk/attributes/run.ts";

const MAX_NAME_BYTES = 256;
/** As in `Function: {name}` or `{gen_ai.request.model!r}`. */
const PLACEHOLDER = /\{([\w.]+)(?:![rsa])?\}/g;

export const short = (text: string): string => truncateText(text, MAX_NAME_BYTES);
export const textOf = (value: Value): string => (typeof value === "string" ? value : stringifyJson(valueToJson(value)));

export const tierOf = ({ verdict }: JudgedCall): string | undefined => stringAt(verdict, "spanward.calibration.tier");
export const isDoubted = (call: JudgedCall): boolean => tierOf(call) === "review" || tierOf(call) === "block";
export const failedLayerOf = ({ verdict }: JudgedCall): string | undefined =>
  stringAt(verdict, "spanward.layer.failed");
export const errorReasonOf = (call: JudgedCall): string | undefined =>
  failedLayerOf(call) && (stringAt(call.verdict, "spanward.error.reason") ?? "unknown");

/** Where `spanward.run.*` stands. A run with no verdict has no summary, and its tokens and findings are on its root. */
export const runAttributesOf = ({ spans, root }: FinishedRun): Attributes =>
  latestSummary(spans) ?? root?.attributes ?? new Map<string, Value>();

/** The span under which the gate knows the call. */
export const labelSpanIdOf = ({ verdict, span }: JudgedCall): string =>
  stringAt(verdict, "spanward.call.gate_span_id") ?? span.spanId;

export const secretRulesOf = ({ attributes }: Span): string[] => stringsAt(attributes, "spanward.secrets.rules");

/** Logfire names a span by a template. What no attribute fills is left out. A route such as `/users/{id}` stays. */
export function nameOf({ name, attributes }: Span): string {
  if (!attributes.has("logfire.span_type")) return short(name);
  const filled = name.replace(PLACEHOLDER, (_placeholder, key: string) => {
    const keys = key === "name" ? [key, "gen_ai.tool.name", "gen_ai.agent.name", "gen_ai.workflow.name"] : [key];
    return textOf(keys.map((one) => attributes.get(one)).find((value) => value !== undefined) ?? "");
  });
  return short(filled.replace(/ +/g, " ").replace(/[: ]+$/, ""));
}
