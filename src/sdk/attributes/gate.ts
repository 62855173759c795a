import { numberAt, stringAt, type Attributes, type Value } from "../../base/model/common.ts";
import type { AttributeSpec, Shape } from "./attribute-spec.ts";
import { FINDINGS } from "./findings.ts";
import { CALIBRATION_ATTRIBUTES, TOOL_CHANGES, writeCalibration, type Basis, type Calibration } from "./calibration.ts";

export const GATE_PREFIX = "spanward.gate.";

export const ACTIONS = ["pass", "flag", "record", "ask", "refuse", "withhold", "halt"] as const;
export type Action = (typeof ACTIONS)[number];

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

/** What the gate read in content that its span may not carry. */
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

const spec = (name: string, shape: Shape, description: string, list?: boolean): AttributeSpec => ({
  key: GATE_PREFIX + name,
  shape,
  description,
  list,
});

/** The collector wipes a sender's `spanward.calibration.*`, so the gate's own travels under its prefix. */
const calibrationKey = (key: string): string => GATE_PREFIX + key.slice("spanward.".length);
const CALIBRATION_KEYS = new Map(CALIBRATION_ATTRIBUTES.map(({ key }) => [key, calibrationKey(key)]));

export const GATE_ATTRIBUTES: readonly AttributeSpec[] = [
  spec("action", ACTIONS, "What the gate did. `record`: it only noted what it found. `halt`: the result still passed."),
  spec("reason", REASONS, "The kind of rule behind the action."),
  spec("rule", "name", "The CEL rule or the finding behind the action."),
  spec("findings", FINDINGS, "What the gate found before the call.", true),
  spec("would", ["refuse", "ask", "withhold", "halt"], "With `record`: what enforcement would have done."),
  spec("waiver", WAIVERS, "With `record`: why it was not enforced."),
  spec("confirmed", "boolean", "A person confirmed the call."),
  spec("ending", ENDINGS, "How the call ended, where only its content shows that."),
  spec("run", ["trace", "connection"], "What the gate took for the run."),
  spec("state_failed", "boolean", "The shared state could not be used, so other gates' calls and halts may be missed."),
  spec("schema_hash", "hash", "SHA-256 of the tool's input schema, as canonical JSON."),
  spec("client_capabilities", CAPABILITIES, "What the client declared.", true),
  spec("server_capabilities", CAPABILITIES, "What the server declared.", true),
  ...ANNOTATIONS.map((name) => ({
    key: annotationKey(name),
    shape: "boolean" as const,
    description: `The tool's \`${name}\`, as its server listed it.`,
  })),
  ...CALIBRATION_ATTRIBUTES.map((one) => ({
    ...one,
    key: calibrationKey(one.key),
    description: `The gate's own \`${one.key}\`.`,
  })),
];

export function writeGateCalibration(attributes: Attributes, calibration: Calibration): void {
  const written: Attributes = new Map();
  writeCalibration(written, calibration);
  written.forEach((value, key) => attributes.set(CALIBRATION_KEYS.get(key)!, value));
}

/** The calibration on a gate's span. Anyone can send such a span, so nothing is taken that lacks its shape. */
export function readGateCalibration(attributes: Attributes): Calibration | undefined {
  const key = (name: string): string => `${GATE_PREFIX}calibration.${name}`;
  const word = <Word extends string>(name: string, ...words: Word[]): Word | undefined =>
    words.find((one) => one === attributes.get(key(name)));
  const text = (name: string, shape: RegExp): string | undefined =>
    shape.exec(stringAt(attributes, key(name)) ?? "")?.[0];
  const tier = word("tier", "proceed", "review", "block");
  const contradiction = attributes.get(key("contradiction"));
  const isField = (field: Value): field is string => typeof field === "string" && /^[\w$.[\]-]{1,96}$/.test(field);
  const fields = (name: string): string[] | undefined => {
    const list = attributes.get(key(name));
    return Array.isArray(list) ? list.slice(0, 16).filter(isField) : undefined;
  };
  return (
    tier && {
      tier,
      rule: text("rule", /^[\w-]{1,64}$/),
      ruleError: text("rule_error", /^\w{1,64}$/),
      basis: word<Basis>("basis", "declared", "learned", "inferred"),
      completeness: numberAt(attributes, key("completeness")),
      missingFields: fields("missing_fields"),
      currency: numberAt(attributes, key("currency")),
      ageSeconds: numberAt(attributes, key("age_seconds")),
      horizonSeconds: numberAt(attributes, key("horizon_seconds")),
      contradiction: typeof contradiction === "boolean" ? contradiction : undefined,
      conflictSpanId: text("conflict_span_id", /^[\da-f]{16}$/),
      conflictTool: text("conflict_tool", /^[\w$.-]{1,96}$/),
      conflictFields: fields("conflict_fields"),
      conflictOtherFields: fields("conflict_other_fields"),
      change: word("change", ...TOOL_CHANGES),
      changeFields: fields("change_fields"),
      changeSince: text("change_since", /^\d{4}-\d\d-\d\dT[\d:.]{12}Z$/),
      memory: word("memory", "lost", "overflowed"),
    }
  );
}
