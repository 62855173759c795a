// Reads a gate's span. A gate sees a call's content, and may answer in the tool's place.
import type { Span } from "../../base/model/span.ts";
import type { Calibration } from "../../sdk/attributes/calibration.ts";
import {
  ACTIONS,
  annotationKey,
  ANNOTATIONS,
  ENDINGS,
  readGateCalibration,
  type GateAction,
} from "../../sdk/attributes/gate.ts";
import type { ToolDefinition } from "../dialects/definitions.ts";
import type { Evidence } from "../evidence/evidence.ts";
import type { GroupMember } from "./groups.ts";

export interface GateFacts {
  readonly spanId: string;
  readonly action: GateAction;
  readonly calibration?: Calibration;
  readonly annotations?: ToolDefinition["annotations"];
}

/** What a gate's span says of its call. Undefined for any other span. */
export function readGateSpan({ attributes, spanId }: Span): { facts: GateFacts; evidence: Evidence[] } | undefined {
  const written = attributes.get("spanward.gate.action");
  const action = written && ACTIONS.find((one) => one === written);
  if (!action) return undefined;
  const hints = ANNOTATIONS.map((name) => [name, attributes.get(annotationKey(name))] as const);
  const given = hints.filter(([, value]) => typeof value === "boolean");
  const annotations = given.length > 0 ? Object.fromEntries(given) : undefined;
  const cause =
    action === "refuse" ? "declined" : ENDINGS.find((one) => one === attributes.get("spanward.gate.ending"));
  return {
    facts: { spanId, action, calibration: readGateCalibration(attributes), annotations },
    evidence: cause ? [{ cause }] : [],
  };
}

/**
 * The tool spans that tell how a call ended. `isOverruled` says that the gate replaced the tool's answer, so the spans
 * above the gate are left out.
 */
export function seenThroughGate(tools: readonly GroupMember[]): {
  tools: readonly GroupMember[];
  gate?: GateFacts;
  isOverruled?: boolean;
} {
  let last: GroupMember | undefined;
  for (const member of tools) {
    const { tool, startMs } = member.node.facts;
    if (tool?.gate && startMs >= (last?.node.facts.startMs ?? -Infinity)) last = member;
  }
  const gate = last?.node.facts.tool?.gate;
  if (!last || !gate) return { tools };
  const { startMs } = last.node.facts;
  const isOverruled = gate.action === "refuse" || gate.action === "withhold";
  // One client span may cover several rounds, as when a person is asked in between.
  const counts = ({ node: { facts }, isInServer }: GroupMember): boolean =>
    facts.tool?.gate ? facts.tool.gate === gate : isInServer ? facts.endMs >= startMs : !isOverruled;
  return { tools: tools.filter(counts), gate, isOverruled };
}
