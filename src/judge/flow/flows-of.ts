import type { Trace } from "../../base/model/trace.ts";
import type { TracedCall } from "../../calls/model/call.ts";
import { callsOf, userTextsOf } from "../../calls/model/calls-of.ts";
import { perTrace } from "../../calls/model/per-trace.ts";
import type { Flow } from "./flow.ts";
import { emptyFlowMemory } from "./memory.ts";
import { FlowTracker, type FlowOptions } from "./tracker.ts";

type FlowsByCall = ReadonlyMap<string, readonly Flow[]>;

const NO_FLOWS: FlowsByCall = new Map();

const hasPayload = (call: TracedCall): boolean => call.arguments !== undefined || call.result !== undefined;

/** The incoming flows of each call of this part of a trace, by call id. The first stage to ask does the work. */
export const flowsOf = perTrace(track);

/** The span by which others refer to a call. A correction may sit on any span that brought the news. */
export const homeSpanId = ({ span, verdict, supersedes }: TracedCall): string =>
  (verdict === span.attributes ? undefined : supersedes) ?? span.spanId;

function track(trace: Trace, options: FlowOptions): FlowsByCall {
  const calls = callsOf(trace);
  const userTexts = userTextsOf(trace);
  const hasNews = userTexts.length > 0 || calls.some(hasPayload) || (calls.length > 0 && "flow" in trace.memory.slots);
  if (!hasNews) return NO_FLOWS;
  const memory = trace.memory.slot("flow", emptyFlowMemory);
  const tracker = new FlowTracker(memory, options);
  for (const { text, atMs } of userTexts) tracker.hear(text, atMs);
  // Every call is noted first, so that only their times decide, as they will when one is sent again.
  for (const call of calls) tracker.remember(call, homeSpanId(call));
  Object.assign(memory, tracker.snapshot());
  const flows = new Map<string, Flow[]>();
  for (const call of calls) flows.set(call.id, tracker.incoming(call));
  return flows;
}
