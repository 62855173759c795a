import type { Attributes } from "../../base/model/common.ts";
import { readerOf, specsUnder, writerOf, type AttributeSpec } from "./attribute-spec.ts";
import { CALIBRATION_FIELDS, type Calibration } from "./calibration.ts";
import { FINDINGS } from "./findings.ts";

export const GATE_PREFIX = "spanward.gate.";

export const ACTIONS = ["pass", "flag", "record", "ask", "refuse", "withhold", "halt"] as const;
export type GateAction = (typeof ACTIONS)[number];

const REASONS = [
  "halted",
  "denied",
  "not_allowed",
  "missing_scope",
  "letter_case",
  "rule",
  "rule_failed",
  "finding",
  "memory_incomplete",
  "state_failed",
  "idempotency_key_missing",
  "idempotency_key_reused",
  "uncertain_outcome",
  "retry_cap",
  "cannot_confirm",
  "not_confirmed",
  "reviewer",
  "reviewer_failed",
  "block",
  "gate_failed",
] as const;
export type Reason = (typeof REASONS)[number];

const WAIVERS = ["shadow", "inferred", "no_trace", "on_finding"] as const;
/** Why something that the gate found was not enforced. */
export type Waiver = (typeof WAIVERS)[number];

/** How a call can end that only its content shows. The gate notes these, since its span may not carry the content. */
export const ENDINGS = ["returned", "waiting", "unknown_tool", "invalid_arguments", "invalid_output"] as const;

export const CAPABILITIES = [
  "completions",
  "elicitation",
  "experimental",
  "extensions",
  "logging",
  "prompts",
  "resources",
  "roots",
  "sampling",
  "tasks",
  "tools",
];
export const ANNOTATIONS = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"] as const;
export const annotationKey = (name: string): string =>
  `${GATE_PREFIX}tool.${name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}`;

const spec = specsUnder(GATE_PREFIX);

/** The collector wipes a sender's `spanward.calibration.*`, so the gate's own travels under its prefix. */
const GATE_CALIBRATION = Object.fromEntries(
  Object.entries(CALIBRATION_FIELDS).map(([field, { key, ...rest }]) => [
    field,
    { ...rest, key: key.replace("spanward.", GATE_PREFIX), description: `The gate's own \`${key}\`.` },
  ]),
) as typeof CALIBRATION_FIELDS;

export const GATE_ATTRIBUTES: readonly AttributeSpec[] = [
  spec("action", ACTIONS, "What the gate did. `record`: it only noted what it found. `halt`: the result still passed."),
  spec("reason", REASONS, "The kind of rule behind the action."),
  spec("rule", "name", "The CEL rule or the finding behind the action."),
  spec("findings", FINDINGS, "What the gate found before the call.", "list"),
  spec("would", ["refuse", "ask", "withhold", "halt"], "With `record`: what enforcement would have done."),
  spec("waiver", WAIVERS, "With `record`: why it was not enforced."),
  spec("confirmed", "boolean", "A person confirmed the call."),
  spec("ending", ENDINGS, "How the call ended, where only its content shows that."),
  spec("run", ["trace", "connection"], "What the gate took for the run."),
  spec("state_failed", "boolean", "The shared state could not be used, so other gates' calls and halts may be missed."),
  spec("schema_hash", "hash", "SHA-256 of the tool's input schema, as canonical JSON."),
  spec("client_capabilities", CAPABILITIES, "What the client declared.", "list"),
  spec("server_capabilities", CAPABILITIES, "What the server declared.", "list"),
  ...ANNOTATIONS.map((name) => ({
    key: annotationKey(name),
    shape: "boolean" as const,
    description: `The tool's \`${name}\`, as its server listed it.`,
  })),
  ...Object.values(GATE_CALIBRATION),
];

export const writeGateCalibration = writerOf(GATE_CALIBRATION);

const readStrictly = readerOf<Calibration>(GATE_CALIBRATION, {
  name: /^[\w$.[\]-]{1,96}$/,
  span_id: /^[\da-f]{16}$/,
  time: /^\d{4}-\d\d-\d\dT[\d:.]{12}Z$/,
});

/** The calibration on a gate's span. Anyone can send such a span, so only well-formed values are taken. */
export function readGateCalibration(attributes: Attributes): Calibration | undefined {
  const { tier, runsSeen: _ofTheGate, ...rest } = readStrictly(attributes);
  return tier === undefined || tier === "unscored" ? undefined : { tier, ...rest };
}
