// Describes a verdict in short lines that use its attributes' own words. `story.ts` tells it in full sentences.
import { numberAt, stringAt, type Attributes } from "../../base/model/common.ts";
import { readCalibration } from "../../sdk/attributes/calibration.ts";
import { readLayerVerdict } from "../../sdk/attributes/layers.ts";
import { seriousFindings } from "./findings.ts";
import { failureCode, type Namer } from "./wording.ts";

const sentence = (parts: (string | false | undefined)[], separator = ", "): string =>
  parts.filter(Boolean).join(separator);
const labelled = (label: string, value: string | undefined): string | undefined => value && `${label} ${value}`;

/** Scores keep a decimal, as in `0.0`, so that they do not read as counts. */
const score = (name: string, value: number | undefined): string | false =>
  value !== undefined && `${name} ${Number.isInteger(value) ? value.toFixed(1) : value}`;

function layerHeadline(verdict: Attributes): string | undefined {
  const ending = readLayerVerdict(verdict);
  if (!ending) return undefined;
  const { state, failed: layer, layers } = ending;
  if (!layer)
    return state === "unverified" && layers.execution !== "passed" ? "unverified, execution unobserved" : state;
  const code = failureCode(ending);
  const where = layer === "undetermined" ? "failed, layer undetermined" : `failed at ${layer}`;
  return sentence([where, code && `(${code})`, state === "uncertain" && "and may have committed"], " ");
}

function tierHeadline(verdict: Attributes, nameOfSpan: Namer): string | undefined {
  const { tier = "unscored", conflictFields = [], conflictSpanId, completeness, currency } = readCalibration(verdict);
  if (tier === "unscored") return undefined;
  const fields = conflictFields.join(", ");
  const conflict = fields && conflictSpanId && `${fields} conflicts with ${nameOfSpan(conflictSpanId)}`;
  return sentence([tier, sentence([conflict, score("completeness", completeness), score("currency", currency)])], ": ");
}

/** A few words: `failed at authorization (401)`, or `block: claim_status conflicts with call 1`. */
export const headline = (verdict: Attributes, nameOfSpan: Namer): string =>
  sentence([layerHeadline(verdict), tierHeadline(verdict, nameOfSpan), ...seriousFindings(verdict)], "; ") ||
  "unscored";

/** The evidence behind the headline, a line for each stage that has some. */
export function evidence(verdict: Attributes, nameOfSpan: Namer): string[] {
  const text = (key: string): string | undefined => stringAt(verdict, `spanward.${key}`);
  const isFalse = (key: string): boolean => verdict.get(`spanward.${key}`) === false;
  const evidenceSpan = text("layer.evidence_span_id");
  const attempt = numberAt(verdict, "spanward.call.attempt") ?? 1;
  const hasFailed = text("layer.failed") !== undefined;
  return [
    hasFailed &&
      sentence([
        labelled("evidence: rule", text("layer.rule")),
        labelled("on", evidenceSpan && nameOfSpan(evidenceSpan)),
        labelled("confidence", text("layer.confidence")),
        labelled("reason", text("error.reason")),
        verdict.has("spanward.error.expected") && "an ordinary answer",
        labelled("boundary", text("error.boundary")),
      ]),
    sentence([
      labelled("next:", text("next_action")),
      labelled("owner", text("retry_owner")),
      labelled("scope", text("required_scope")),
    ]),
    sentence([
      labelled("calibration: rule", text("calibration.rule")),
      text("calibration.rule") && labelled("basis", text("calibration.basis")),
      labelled("rule error", text("calibration.rule_error")),
      labelled("trace memory", text("calibration.memory")),
    ]),
    sentence([
      labelled("outcome checked by", text("outcome.method")),
      text("outcome.reason"),
      labelled("confidence", text("outcome.confidence")),
      text("change.kind") && labelled("side effect", text("side_effect")),
    ]),
    sentence([
      isFalse("tool.arguments_valid") && "the arguments break their schema",
      isFalse("tool.result_valid") && "the result breaks its schema",
      verdict.get("spanward.tool.schema_changed") === true && "the tool's schema has changed",
    ]),
    sentence([
      attempt > 1 && `attempt ${attempt}`,
      verdict.get("spanward.call.recovered") === true && "recovered",
      labelled("should not have been retried:", text("call.retry_violation")),
    ]),
  ].filter((line): line is string => Boolean(line));
}

export const CAUSE_REASONS: Record<string, string> = {
  doubtful_source: "its doubtful result was passed along",
  value_origin: "the value that the failing call used came from it",
  untrusted_text: "its free text named the target of a later call",
  secret_origin: "it returned the secret that a later call sent on",
  loop_start: "the loop began there",
  own_failure: "nothing earlier explains it",
};
