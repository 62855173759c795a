import { specsUnder, type AttributeSpec } from "./attribute-spec.ts";
import { SIDE_EFFECTS, type SideEffect } from "./layers.ts";

export const HINT_OUTCOMES = ["verified", "absent", "uncertain"] as const;

const spec = specsUnder("spanward.hint.");

/** What an application may tell us on a tool span. */
export const HINT_ATTRIBUTES: readonly AttributeSpec[] = [
  spec("fields_requested", "name", "The fields the caller needs.", "list"),
  spec("data_age_seconds", "double", "How old the result's data is."),
  spec("freshness_horizon_seconds", "double", "The age at which the data is worthless."),
  spec("side_effect", SIDE_EFFECTS, "Whether the call changed anything."),
  spec("idempotency_key", "name", "The key that makes a repeat harmless."),
  spec("outcome", HINT_OUTCOMES, "What was found at the call's destination."),
  spec("outcome_method", "name", "How the application looked."),
];

/** What the application said under `spanward.hint.`. Hints win over inference. */
export interface Hints {
  readonly fieldsRequested?: readonly string[];
  readonly dataAgeSeconds?: number;
  readonly freshnessHorizonSeconds?: number;
  readonly sideEffect?: SideEffect;
  readonly idempotencyKey?: string;
  readonly outcome?: (typeof HINT_OUTCOMES)[number];
  readonly outcomeMethod?: string;
}
