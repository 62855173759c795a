import type { AttributeSpec } from "./attribute-spec.ts";

/** Lists the keys that `normalize_genai` added, so that validation can tell them from the sender's. */
export const NORMALIZED_KEY = "spanward.genai.normalized";
export const VALID_KEY = "spanward.genai.valid";
export const FINDINGS_KEY = "spanward.genai.findings";

export const normalizedAttribute = (keys: readonly string[]): AttributeSpec => ({
  key: NORMALIZED_KEY,
  shape: keys,
  list: true,
  description: "The keys that this stage added.",
});

export const VALIDATION_ATTRIBUTES: readonly AttributeSpec[] = [
  { key: VALID_KEY, shape: "boolean", description: "The span has no finding other than `unknown_key`." },
  {
    key: FINDINGS_KEY,
    shape: "name",
    list: true,
    description: "Each `kind:key`: `missing_required`, `wrong_type`, `deprecated`, `malformed` or `unknown_key`.",
  },
];
