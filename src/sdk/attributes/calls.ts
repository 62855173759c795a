import type { AttributeSpec } from "./attribute-spec.ts";

export const HINT_SIDE_EFFECTS = ["none", "committed", "partial", "unknown"] as const;
export const HINT_OUTCOMES = ["verified", "absent", "uncertain"] as const;

/** What an application may tell us on a tool span. */
export const HINT_ATTRIBUTES: readonly AttributeSpec[] = [
  { key: "spanward.hint.fields_requested", shape: "name", list: true, description: "The fields the caller needs." },
  { key: "spanward.hint.data_age_seconds", shape: "double", description: "How old the result's data is." },
  {
    key: "spanward.hint.freshness_horizon_seconds",
    shape: "double",
    description: "The age at which the data is worthless.",
  },
  { key: "spanward.hint.side_effect", shape: HINT_SIDE_EFFECTS, description: "Whether the call changed anything." },
  { key: "spanward.hint.idempotency_key", shape: "name", description: "The key that makes a repeat harmless." },
  { key: "spanward.hint.outcome", shape: HINT_OUTCOMES, description: "What was found at the call's destination." },
  { key: "spanward.hint.outcome_method", shape: "name", description: "How the application looked." },
];

/** What the application said under `spanward.hint.`. Hints win over inference. */
export interface Hints {
  readonly fieldsRequested?: readonly string[];
  readonly dataAgeSeconds?: number;
  readonly freshnessHorizonSeconds?: number;
  readonly sideEffect?: "none" | "committed" | "partial" | "unknown";
  readonly idempotencyKey?: string;
  readonly outcome?: "verified" | "absent" | "uncertain";
  readonly outcomeMethod?: string;
}
