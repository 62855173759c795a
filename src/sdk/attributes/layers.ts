import type { Attributes } from "../../base/model/common.ts";
import { writerOf, type AttributeSpec, type Shape } from "./attribute-spec.ts";

/** In the order in which they are tested. */
export const LAYERS = ["transport", "protocol", "authorization", "execution", "outcome"] as const;
export type Layer = (typeof LAYERS)[number];

const STATES = ["verified", "unverified", "uncertain", "failed", "waiting", "cancelled"] as const;
const LAYER_STATUSES = ["passed", "failed", "unobserved"] as const;
const CONFIDENCES = ["high", "low"] as const;
const CHANNELS = ["protocol", "tool"] as const;
const BOUNDARIES = ["model", "client", "server", "downstream", "undetermined"] as const;
const RETRY_OWNERS = ["runtime", "developer", "credential_owner", "administrator"] as const;
const SIDE_EFFECTS = ["none", "committed", "partial", "unknown"] as const;
const CHANGE_BASES = ["hint", "spans", "declared", "outcome"] as const;
const WRITE_KINDS = ["create", "update", "delete", "send", "execute"] as const;
const NEXT_ACTIONS = [
  "retry_bounded",
  "refresh_discovery",
  "fix_request",
  "refresh_token_once",
  "request_scope",
  "inspect_tool",
  "verify_destination",
  "reconcile_before_retry",
] as const;

export const ERROR_REASONS = [
  "not_found",
  "invalid_argument",
  "unauthenticated",
  "permission_denied",
  "rate_limited",
  "conflict",
  "refused",
  "command_failed",
  "unavailable",
  "timeout",
  "internal",
  "unknown",
] as const;

export type ErrorReason = (typeof ERROR_REASONS)[number];
export type CallState = (typeof STATES)[number];
export type LayerStatus = (typeof LAYER_STATUSES)[number];
export type Confidence = (typeof CONFIDENCES)[number];
export type Channel = (typeof CHANNELS)[number];
export type Boundary = (typeof BOUNDARIES)[number];
export type RetryOwner = (typeof RETRY_OWNERS)[number];
export type SideEffect = (typeof SIDE_EFFECTS)[number];
export type WriteKind = (typeof WRITE_KINDS)[number];
export type NextAction = (typeof NEXT_ACTIONS)[number];

/** Where a call stopped, and what to do about it. It holds no content. */
export interface LayerVerdict {
  readonly state: CallState;
  readonly layers: Readonly<Record<Layer, LayerStatus>>;
  readonly failed?: Layer | "undetermined";
  readonly rule?: string;
  readonly evidenceSpanId?: string;
  readonly confidence?: Confidence;
  readonly errorCode?: string;
  readonly reason?: ErrorReason;
  /** The failure is an ordinary answer of the tool. */
  readonly expected?: boolean;
  readonly exitCode?: number;
  readonly channel?: Channel;
  readonly boundary?: Boundary;
  readonly nextAction?: NextAction;
  readonly retryOwner?: RetryOwner;
  readonly requiredScope?: string;
  readonly sideEffect?: SideEffect;
  readonly writeKind?: WriteKind;
  readonly changeBasis?: (typeof CHANGE_BASES)[number];
  readonly entityHash?: string;
  readonly outcomeMethod?: string;
  readonly outcomeConfidence?: Confidence;
  /** ISO 8601. */
  readonly outcomeCheckedAt?: string;
}

type Field = Exclude<keyof LayerVerdict, "layers">;

const spec = (key: string, shape: Shape, description: string): AttributeSpec => ({ key, shape, description });

const FIELDS: Record<Field, AttributeSpec> = {
  state: spec("spanward.call.state", STATES, "How the call ended. `unverified`: nobody checked the destination."),
  failed: spec("spanward.layer.failed", [...LAYERS, "undetermined"], "The layer that failed. Absent where none did."),
  rule: spec("spanward.layer.rule", "name", "The rule that decided."),
  evidenceSpanId: spec("spanward.layer.evidence_span_id", "span_id", "The span that holds the deciding evidence."),
  confidence: spec("spanward.layer.confidence", CONFIDENCES, "`high` on a code, `low` on message text."),
  errorCode: spec("spanward.error.code", "name", "The error's code or class, never its message."),
  reason: spec("spanward.error.reason", ERROR_REASONS, "Why the call failed. `refused` is by a business rule."),
  expected: spec("spanward.error.expected", "boolean", "The failure is an ordinary answer, such as a missing file."),
  exitCode: spec("spanward.call.exit_code", "int", "The exit code of the command that the tool ran."),
  channel: spec("spanward.error.channel", CHANNELS, "`protocol` for a JSON-RPC error, `tool` for `isError`."),
  boundary: spec("spanward.error.boundary", BOUNDARIES, "Whose fault the failure was."),
  nextAction: spec("spanward.next_action", NEXT_ACTIONS, "What to do about the failure."),
  retryOwner: spec("spanward.retry_owner", RETRY_OWNERS, "Who can make the next attempt succeed."),
  requiredScope: spec("spanward.required_scope", "name", "The OAuth scope that the server asked for."),
  sideEffect: spec("spanward.side_effect", SIDE_EFFECTS, "Whether the call changed anything."),
  writeKind: spec("spanward.change.kind", WRITE_KINDS, "The kind of write that landed, or may have."),
  changeBasis: spec("spanward.change.basis", CHANGE_BASES, "What `spanward.side_effect` rests on."),
  entityHash: spec("spanward.change.entity_hash", "hash", "A keyed hash of the id of the record that was written."),
  outcomeMethod: spec("spanward.outcome.method", "name", "How the outcome was judged."),
  outcomeConfidence: spec("spanward.outcome.confidence", CONFIDENCES, "How surely the outcome was judged."),
  outcomeCheckedAt: spec("spanward.outcome.checked_at", "time", "When the outcome was judged."),
};
const FIELD_KEYS = Object.entries(FIELDS).map(([field, { key, shape }]) => ({ field: field as Field, key, shape }));
const LAYER_KEYS = LAYERS.map((layer) => ({ layer, key: `spanward.layer.${layer}` }));

export const LAYER_ATTRIBUTES: readonly AttributeSpec[] = [
  ...Object.values(FIELDS),
  ...LAYER_KEYS.map(({ layer, key }) => spec(key, LAYER_STATUSES, `What the trace shows of the ${layer} layer.`)),
];

const writeFields = writerOf(FIELDS);

/** Replaces the whole layer verdict: a field that the new one lacks is removed. */
export function writeLayerVerdict(attributes: Attributes, verdict: LayerVerdict): void {
  writeFields(attributes, verdict);
  for (const { layer, key } of LAYER_KEYS) attributes.set(key, verdict.layers[layer]);
}

const among = <Word extends string>(words: readonly Word[], value: unknown): Word | undefined =>
  words.includes(value as Word) ? (value as Word) : undefined;

const fits = (shape: Shape, value: unknown): boolean =>
  typeof value === "string" && shape !== "int" && (typeof shape === "string" || shape.includes(value));

/** Undefined where no layer verdict was written. A value outside its enum is read as absent. */
export function readLayerVerdict(attributes: Attributes): LayerVerdict | undefined {
  if (!among(STATES, attributes.get(FIELDS.state.key))) return undefined;
  const layers = {} as Record<Layer, LayerStatus>;
  for (const { layer, key } of LAYER_KEYS) layers[layer] = among(LAYER_STATUSES, attributes.get(key)) ?? "unobserved";
  const verdict: Partial<Record<Field, unknown>> & Pick<LayerVerdict, "layers"> = { layers };
  for (const { field, key, shape } of FIELD_KEYS) {
    const value = attributes.get(key);
    if (shape === "int" && typeof value === "bigint") verdict[field] = Number(value);
    else if (shape === "boolean" ? typeof value === "boolean" : fits(shape, value)) verdict[field] = value;
  }
  return verdict as LayerVerdict;
}
