import { z } from "zod";
import { newEvent } from "../../src/base/model/span.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { FLOW_ATTRIBUTES, FLOW_EVENT, writeFlow } from "../../src/judge/flow/events.ts";
import type { Flow } from "../../src/judge/flow/flow.ts";
import { flowsOf } from "../../src/judge/flow/flows-of.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";

export const trackFlow = defineProcessor({
  type: "track_flow",
  description: "Records which values of one call's result went into a later call's arguments, as hashes.",
  signals: ["traces"],
  needs: { group_by_trace: "a flow joins two calls of one trace" },
  before: { redact: "flows are found in the arguments and results that it removes" },
  onError: "mark",
  writes: FLOW_ATTRIBUTES,
  config: z.strictObject({
    max_events: z
      .int()
      .positive()
      .default(64)
      .describe("The most flow events for one call. The rest are counted as the span's dropped events."),
  }),
  create: ({ max_events }, { key, tools }) => ({
    trace(trace) {
      const flows = flowsOf(trace, { hash: key.hash, tools });
      // Flow events that came with the spans are removed: the file may have been processed before, or a sender may have
      // forged them.
      for (const span of trace.spans) {
        if (span.events.length > 0) span.events = span.events.filter((event) => event.name !== FLOW_EVENT);
      }
      for (const call of callsOf(trace, tools)) {
        const incoming = flows.get(call.id);
        if (incoming) record(call, incoming, max_events);
      }
    },
  }),
});

function record({ span, name }: TracedCall, flows: readonly Flow[], maxEvents: number): void {
  const kept = flows.length > maxEvents ? everySourceFirst(flows).slice(0, maxEvents) : flows;
  for (const flow of kept) {
    const event = newEvent(FLOW_EVENT, span.startTimeUnixNano);
    writeFlow(event.attributes, { ...flow, destinationTool: name });
    span.events.push(event);
  }
  span.droppedEventsCount += flows.length - kept.length;
}

/** Puts one flow from each source call first, so that a thousand ids from one call do not hide a value from another. */
function everySourceFirst(flows: readonly Flow[]): Flow[] {
  const firsts = new Map(flows.toReversed().map((flow) => [flow.sourceCallId, flow]));
  return [...new Set([...firsts.values(), ...flows])];
}
