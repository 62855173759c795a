import type { Attributes, Value } from "../../base/model/common.ts";
import type { AttributeSpec, Shape } from "./attribute-spec.ts";

const TIERS = ["proceed", "review", "block", "unscored"] as const;
const BASES = ["declared", "learned", "inferred"] as const;
const MEMORY_GAPS = ["lost", "overflowed"] as const;

export type Basis = (typeof BASES)[number];

/** How far a result can be trusted. It holds no content, and a score with no basis is absent. */
export interface Calibration {
  readonly tier: (typeof TIERS)[number];
  readonly rule?: string;
  readonly ruleError?: string;
  readonly basis?: Basis;
  readonly completeness?: number;
  readonly currency?: number;
  readonly contradiction?: boolean;
  readonly conflictSpanId?: string;
  readonly conflictFields?: string[];
  readonly memory?: (typeof MEMORY_GAPS)[number];
}

const spec = (name: string, shape: Shape, description: string): AttributeSpec => ({
  key: `spanward.calibration.${name}`,
  shape,
  description,
});

const FIELDS: Record<keyof Calibration, AttributeSpec> = {
  tier: spec("tier", TIERS, "What to do with the result. `unscored`: the call gave no answer, or none was recorded."),
  rule: spec("rule", "name", "The rule that gave `block` or `review`."),
  ruleError: spec("rule_error", "name", "Why that rule could not be evaluated, which gives `review`."),
  basis: spec("basis", BASES, "`declared` where a contract, a hint or the rule alone decided, else `inferred`."),
  completeness: spec("completeness", "double", "The share of requested fields that are present and not null."),
  currency: spec("currency", "double", "1 − age ÷ horizon, clamped to 0…1."),
  contradiction: spec("contradiction", "boolean", "The result disagrees with an earlier one in the trace."),
  conflictSpanId: spec("conflict_span_id", "span_id", "The call that it disagrees with."),
  conflictFields: { ...spec("conflict_fields", "name", "The fields on which they disagree."), list: true },
  memory: spec("memory", MEMORY_GAPS, "Why the result could not be compared with everything before it."),
};

export const CALIBRATION_ATTRIBUTES: readonly AttributeSpec[] = Object.values(FIELDS);

/** Replaces the whole calibration: a field that the new one lacks is removed. */
export function writeCalibration(attributes: Attributes, calibration: Calibration): void {
  const write = ({ key }: AttributeSpec, value: Value | undefined): void => {
    if (value === undefined) attributes.delete(key);
    else attributes.set(key, value);
  };
  write(FIELDS.tier, calibration.tier);
  write(FIELDS.rule, calibration.rule);
  write(FIELDS.ruleError, calibration.ruleError);
  write(FIELDS.basis, calibration.basis);
  write(FIELDS.completeness, calibration.completeness);
  write(FIELDS.currency, calibration.currency);
  write(FIELDS.contradiction, calibration.contradiction);
  write(FIELDS.conflictSpanId, calibration.conflictSpanId);
  write(FIELDS.conflictFields, calibration.conflictFields);
  write(FIELDS.memory, calibration.memory);
}
