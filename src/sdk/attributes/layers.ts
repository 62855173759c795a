import type { Attributes } from "../../base/model/common.ts";
import { readerOf, specsUnder, writerOf, type AttributeSpec } from "./attribute-spec.ts";

/** In the order in which they are tested. */
export const LAYERS = ["transport", "protocol", "authorization", "execution", "outcome"] as const;
export type Layer = (typeof LAYERS)[number];

const STATES = ["verified", "unverified", "uncertain", "failed", "waiting", "cancelled"] as const;
const LAYER_STATUSES = ["passed", "failed", "unobserved"] as const;
const CONFIDENCES = ["high", "low"] as const;
const CHANNELS = ["protocol", "tool"] as const;
const BOUNDARIES = ["model", "client", "server", "downstream", "undetermined"] as const;
const RETRY_OWNERS = ["runtime", "developer", "credential_owner", "administrator"] as const;
export const SIDE_EFFECTS = ["none", "committed", "partial", "unknown"] as const;
const CHANGE_BASES = ["hint", "spans", "declared", "outcome"] as const;
export const WRITE_KINDS = ["create", "update", "delete", "send", "execute"] as const;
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
type LayerStatus = (typeof LAYER_STATUSES)[number];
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

const spec = specsUnder("spanward.");

const FIELDS: Record<Exclude<keyof LayerVerdict, "layers">, AttributeSpec> = {
  state: spec("call.state", STATES, "How the call ended. `unverified`: nobody checked the destination."),
  failed: spec("layer.failed", [...LAYERS, "undetermined"], "The layer that failed. Absent where none did."),
  rule: spec("layer.rule", "name", "The rule that decided."),
  evidenceSpanId: spec("layer.evidence_span_id", "span_id", "The span that holds the deciding evidence."),
  confidence: spec("layer.confidence", CONFIDENCES, "`high` on a code, `low` on message text."),
  errorCode: spec("error.code", "name", "The error's code or class, never its message."),
  reason: spec("error.reason", ERROR_REASONS, "Why the call failed. `refused` is by a business rule."),
  expected: spec("error.expected", "boolean", "The failure is an ordinary answer, such as a missing file."),
  exitCode: spec("call.exit_code", "int", "The exit code of the command that the tool ran."),
  channel: spec("error.channel", CHANNELS, "`protocol` for a JSON-RPC error, `tool` for `isError`."),
  boundary: spec("error.boundary", BOUNDARIES, "Whose fault the failure was."),
  nextAction: spec("next_action", NEXT_ACTIONS, "What to do about the failure."),
  retryOwner: spec("retry_owner", RETRY_OWNERS, "Who can make the next attempt succeed."),
  requiredScope: spec("required_scope", "name", "The OAuth scope that the server asked for."),
  sideEffect: spec("side_effect", SIDE_EFFECTS, "Whether the call changed anything."),
  writeKind: spec("change.kind", WRITE_KINDS, "The kind of write that landed, or may have."),
  changeBasis: spec("change.basis", CHANGE_BASES, "What `spanward.side_effect` rests on."),
  entityHash: spec("change.entity_hash", "hash", "A keyed hash of the id of the record that was written."),
  outcomeMethod: spec("outcome.method", "name", "How the outcome was judged."),
  outcomeConfidence: spec("outcome.confidence", CONFIDENCES, "How surely the outcome was judged."),
  outcomeCheckedAt: spec("outcome.checked_at", "time", "When the outcome was judged."),
};
const LAYER_FIELDS = Object.fromEntries(
  LAYERS.map((layer) => [layer, spec(`layer.${layer}`, LAYER_STATUSES, `What the trace shows of the ${layer} layer.`)]),
) as Record<Layer, AttributeSpec>;

export const LAYER_ATTRIBUTES: readonly AttributeSpec[] = [...Object.values(FIELDS), ...Object.values(LAYER_FIELDS)];

export const everyLayer = (status: LayerStatus): LayerVerdict["layers"] =>
  Object.fromEntries(LAYERS.map((layer) => [layer, status])) as LayerVerdict["layers"];

export const UNOBSERVED = everyLayer("unobserved");

const [writeFields, writeLayers] = [writerOf(FIELDS), writerOf(LAYER_FIELDS)];
const readFields = readerOf<Omit<LayerVerdict, "layers">>(FIELDS);
const readLayers = readerOf<LayerVerdict["layers"]>(LAYER_FIELDS);

/** Replaces the whole layer verdict: a field that the new one lacks is removed. */
export function writeLayerVerdict(attributes: Attributes, verdict: LayerVerdict): void {
  writeFields(attributes, verdict);
  writeLayers(attributes, verdict.layers);
}

/** Undefined where no layer verdict was written. */
export function readLayerVerdict(attributes: Attributes): LayerVerdict | undefined {
  const { state, ...rest } = readFields(attributes);
  return state && { state, ...rest, layers: { ...UNOBSERVED, ...readLayers(attributes) } };
}
