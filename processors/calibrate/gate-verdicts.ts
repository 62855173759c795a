import type { TracedCall } from "../../src/calls/model/call.ts";
import type { Policy } from "../../src/judge/calibration/policy.ts";
import type { AttributeSpec } from "../../src/sdk/attributes/attribute-spec.ts";
import type { Calibration } from "../../src/sdk/attributes/calibration.ts";
import { ACTIONS } from "../../src/sdk/attributes/gate.ts";

const [GATE_ACTION, GATE_SPAN_ID] = ["spanward.call.gate_action", "spanward.call.gate_span_id"];
const SEVERITY = { unscored: 0, proceed: 1, review: 2, block: 3 };

export const GATE_VERDICT_ATTRIBUTES: readonly AttributeSpec[] = [
  { key: GATE_ACTION, shape: ACTIONS, description: "What a gate did with the call." },
  { key: GATE_SPAN_ID, shape: "span_id", description: "That gate's span." },
];

/** What gates said of the calls in one part of a trace. */
export class GateVerdicts {
  readonly #policy: Policy;
  /** By the id of each gate's span, the span that has the call's verdict. */
  readonly #verdictSpans = new Map<string, string>();

  /** Also writes what each gate did beside the verdict. */
  constructor(calls: readonly TracedCall[], policy: Policy) {
    this.#policy = policy;
    for (const { gate, attributes, spanId } of calls) {
      if (!gate) continue;
      attributes.set(GATE_ACTION, gate.action).set(GATE_SPAN_ID, gate.spanId);
      this.#verdictSpans.set(gate.spanId, spanId);
    }
  }

  /** A gate's calibration stands where the spans lack the result, or where it halted the run. It never lowers a tier. */
  over(own: Calibration, { gate, result }: TracedCall): Calibration {
    const stands = result === undefined || gate?.action === "withhold" || gate?.action === "halt";
    if (!gate?.calibration || !stands || SEVERITY[gate.calibration.tier] < SEVERITY[own.tier]) return own;
    const { rule, conflictSpanId } = gate.calibration;
    // `redact` lets this key through as it is, so it may hold only names from our own config.
    const isOurs = [...this.#policy.block, ...this.#policy.review].some(({ name }) => name === rule);
    return {
      ...gate.calibration,
      ...(own.change && { change: own.change, changeFields: own.changeFields, changeSince: own.changeSince }),
      rule: rule === undefined || rule === "unreadable_result" || isOurs ? rule : "gate",
      conflictSpanId: conflictSpanId && (this.#verdictSpans.get(conflictSpanId) ?? conflictSpanId),
    };
  }
}
