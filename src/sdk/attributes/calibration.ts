import { readerOf, specsUnder, writerOf, type AttributeSpec } from "./attribute-spec.ts";

export const TIERS = ["proceed", "review", "block", "unscored"] as const;
/** The firmest first. */
export const BASES = ["declared", "learned", "inferred"] as const;
const MEMORY_GAPS = ["lost", "overflowed"] as const;
export const TOOL_CHANGES = [
  "fields_dropped",
  "text_result",
  "stopped_agreeing",
  "input_schema",
  "output_schema",
  "description",
] as const;

export type ToolChange = (typeof TOOL_CHANGES)[number];
export type Basis = (typeof BASES)[number];

/** How far a result can be trusted. It holds no content, and a score with no basis is absent. */
export interface Calibration {
  readonly tier: (typeof TIERS)[number];
  readonly rule?: string;
  readonly ruleError?: string;
  readonly basis?: Basis;
  readonly completeness?: number;
  readonly missingFields?: string[];
  readonly currency?: number;
  readonly ageSeconds?: number;
  readonly horizonSeconds?: number;
  readonly contradiction?: boolean;
  readonly conflictSpanId?: string;
  readonly conflictFields?: string[];
  readonly conflictTool?: string;
  readonly conflictOtherFields?: string[];
  readonly memory?: (typeof MEMORY_GAPS)[number];
  readonly runsSeen?: number;
  readonly change?: ToolChange;
  readonly changeFields?: string[];
  readonly changeSince?: string;
}

const spec = specsUnder("spanward.calibration.");

export const CALIBRATION_FIELDS: Record<keyof Calibration, AttributeSpec> = {
  tier: spec("tier", TIERS, "What to do with the result. `unscored`: the call gave no answer, or none was recorded."),
  rule: spec("rule", "name", "The rule that gave `block` or `review`."),
  ruleError: spec("rule_error", "name", "Why that rule could not be evaluated, which gives `review`."),
  basis: spec(
    "basis",
    BASES,
    "What the tier rests on: a contract, a hint or the rule alone; earlier results; or names.",
  ),
  completeness: spec("completeness", "double", "The share of expected fields that are present and not null."),
  missingFields: spec("missing_fields", "name", "The expected fields that are absent or null, up to 16.", "list"),
  currency: spec("currency", "double", "1 − age ÷ horizon, clamped to 0…1."),
  ageSeconds: spec("age_seconds", "double", "The age behind `currency`. Absent where the timestamp is unreadable."),
  horizonSeconds: spec("horizon_seconds", "double", "The horizon behind `currency`."),
  contradiction: spec(
    "contradiction",
    "boolean",
    "The result disagrees with an earlier one. Absent where a comparison was skipped.",
  ),
  conflictSpanId: spec("conflict_span_id", "span_id", "The call that it disagrees with."),
  conflictFields: spec(
    "conflict_fields",
    "name",
    "The fields on which they disagree, as this result names them.",
    "list",
  ),
  conflictTool: spec("conflict_tool", "name", "The tool of the call that it disagrees with."),
  conflictOtherFields: spec(
    "conflict_other_fields",
    "name",
    "The same fields, in order, as the other result names them.",
    "list",
  ),
  memory: spec("memory", MEMORY_GAPS, "Why the result could not be compared with everything before it."),
  runsSeen: spec("runs_seen", "int", "While the tool is still being learned: how many of the 20 runs have been seen."),
  change: spec("change", TOOL_CHANGES, "On the one call at which a change of the tool is accepted as lasting."),
  changeFields: spec("change_fields", "name", "The fields that the change concerns.", "list"),
  changeSince: spec("change_since", "time", "When the first call showed the change."),
};

export const CALIBRATION_ATTRIBUTES: readonly AttributeSpec[] = Object.values(CALIBRATION_FIELDS);

/** Replaces the whole calibration: a field that the new one lacks is removed. */
export const writeCalibration = writerOf(CALIBRATION_FIELDS);
export const readCalibration = readerOf<Calibration>(CALIBRATION_FIELDS);
