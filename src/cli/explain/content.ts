// The content behind a verdict. It is shown only here, to the user who owns the file.
import { stringifyJson, type Json } from "../../base/json/json.ts";
import { walkJson } from "../../base/json/walk.ts";
import { stringAt, stringsAt } from "../../base/model/common.ts";
import { truncateText } from "../../base/text/truncate.ts";
import { fieldKey } from "../../calls/fields/field-names.ts";
import type { CallContent } from "../../calls/model/content.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";

const MAX_ERROR_BYTES = 240;
const MAX_VALUE_BYTES = 60;
const MAX_VALUES = 3;

/** A result with several records has several values for a field. */
function valuesOf(result: Json | undefined, field: string): string {
  const values = new Set<string>();
  walkJson(result, ({ key, value }) => {
    if (fieldKey(key) !== fieldKey(field)) return undefined;
    values.add(truncateText(stringifyJson(value), MAX_VALUE_BYTES));
    return values.size < MAX_VALUES ? "skip" : "stop";
  });
  return [...values].join(" or ");
}

function errorLine(call: JudgedCall, content: CallContent | undefined): string[] {
  const rule = stringAt(call.verdict, "spanward.layer.rule");
  // Such a call's result is data, and holds no error.
  if (!call.verdict.has("spanward.layer.failed") || rule === "output_schema" || rule === "outcome_absent") return [];
  const error = content?.errors[0] ?? content?.result;
  if (!error) return [];
  const text = truncateText(typeof error === "string" ? error : stringifyJson(error), MAX_ERROR_BYTES);
  return [`error: ${text.replace(/\s+/g, " ").trim()}`];
}

/** A failed call's error, the fields that its result lacks, and both sides of its conflict. */
export function contentLines(
  call: JudgedCall,
  content: CallContent | undefined,
  other: { tool: string | undefined; result: Json | undefined } | undefined,
): string[] {
  const missing = stringsAt(call.verdict, "spanward.calibration.missing_fields");
  const otherFields = stringsAt(call.verdict, "spanward.calibration.conflict_other_fields");
  const conflicts = stringsAt(call.verdict, "spanward.calibration.conflict_fields").flatMap((field, at) => {
    const here = valuesOf(content?.result, field);
    const there = valuesOf(other?.result, otherFields[at] ?? field);
    return here && there
      ? [`conflict: ${field} is ${here} here, and was ${there} in ${other?.tool ?? "the other call"}`]
      : [];
  });
  return [...errorLine(call, content), ...(missing.length > 0 ? [`missing: ${missing.join(", ")}`] : []), ...conflicts];
}
