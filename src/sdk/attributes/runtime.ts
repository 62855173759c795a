import { TRUNCATED_PREFIX } from "../../base/otlp/limit-attributes.ts";
import type { AttributeSpec } from "./attribute-spec.ts";

export const STAGE_FAILED = "spanward.stage.failed";
/** The value of `STAGE_FAILED` on a trace that left unjudged. */
export const UNJUDGED = "unjudged_after_crashes";

/** What the runtime itself writes. */
export const RUNTIME_ATTRIBUTES: readonly AttributeSpec[] = [
  {
    key: STAGE_FAILED,
    shape: "name",
    description: `The type of a stage that threw on this item, or \`${UNJUDGED}\`. Its verdict is missing or incomplete.`,
  },
];

export const TRUNCATION_ATTRIBUTES: readonly AttributeSpec[] = [
  {
    key: `${TRUNCATED_PREFIX}<key>`,
    shape: "int",
    description:
      "The original size in bytes of the attribute, `body` or `status_message` that was cut for a destination.",
  },
];
