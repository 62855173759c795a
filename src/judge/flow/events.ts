import type { Attributes } from "../../base/model/common.ts";
import { writerOf, type AttributeSpec, type AttributeType } from "../../sdk/attributes/attribute-spec.ts";
import { CALL_EVENT, type JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { TRANSFORMATIONS, type Flow } from "./flow.ts";

export const FLOW_EVENT = "spanward.flow";

/** A flow as it is written in its event. One span can show several calls, so the event also names the receiving tool. */
export type FlowEvent = Omit<Flow, "sourceCallId"> & { readonly destinationTool: string };

const spec = (key: string, shape: AttributeType, description: string): AttributeSpec => ({
  key,
  shape,
  event: FLOW_EVENT,
  description,
});

const FIELDS: Record<keyof FlowEvent, AttributeSpec> = {
  sourceServer: spec("source_server", "name", "The server that returned the value, where it is known."),
  sourceTool: spec("source_tool", "name", "The tool that returned the value."),
  sourceSpanId: spec("source_span_id", "span_id", "The span of the call that returned the value."),
  sourceField: spec("source_field", "name", "Where in that result the value stood. `$` is the whole result."),
  transformation: spec("transformation", TRANSFORMATIONS, "What happened to the value on the way."),
  destinationServer: spec("destination_server", "name", "The server that received the value, where it is known."),
  destinationTool: spec("destination_tool", "name", "The tool that received the value."),
  destinationArgument: spec("destination_argument", "name", "The argument that held the value."),
  valueHash: spec("value_hash", "hash", "The value's keyed hash, as `spanward hash` prints it."),
};

export const FLOW_ATTRIBUTES: readonly AttributeSpec[] = Object.values(FIELDS);

export const writeFlow = writerOf(FIELDS);

/** The attributes of the flow events that lead into a finished call. */
export function flowsInto({ span, tool }: JudgedCall): Attributes[] {
  const flows = span.events.filter((event) => event.name === FLOW_EVENT).map((event) => event.attributes);
  const showsOtherCalls = span.events.some((event) => event.name === CALL_EVENT);
  return showsOtherCalls ? flows.filter((flow) => flow.get(FIELDS.destinationTool.key) === tool) : flows;
}
