import type { TracedCall } from "../calls/call.ts";
import { callsOf, userTextsOf } from "../calls/calls-of.ts";
import type { Trace } from "../model/trace.ts";
import type { Flow } from "./flow.ts";
import { emptyFlowMemory } from "./memory.ts";
import { FlowTracker, type FlowOptions } from "./tracker.ts";

type FlowsByCall = ReadonlyMap<string, readonly Flow[]>;

const cache = new WeakMap<Trace, FlowsByCall>();

/** The incoming flows of each call of this part of a trace, by call id. The first stage to ask does the work. */
export function flowsOf(trace: Trace, options: FlowOptions): FlowsByCall {
  let flows = cache.get(trace);
  if (!flows) cache.set(trace, (flows = track(trace, options)));
  return flows;
}

/** The span by which others refer to a call. A correction may sit on any span that brought the news. */
export const homeSpanId = ({ span, verdict, supersedes }: TracedCall): string =>
  (verdict === span.attributes ? undefined : supersedes) ?? span.spanId;

function track(trace: Trace, options: FlowOptions): FlowsByCall {
  const calls = callsOf(trace);
  const userTexts = userTextsOf(trace);
  if (calls.length + userTexts.length === 0) return new Map();
  const memory = trace.memory.slot("flow", emptyFlowMemory);
  const tracker = new FlowTracker(memory, options);
  for (const { text, atMs } of userTexts) tracker.hear(text, atMs);
  // Every call is noted first, so that only their times decide, as they will when one is sent again.
  for (const call of calls) tracker.remember(call, homeSpanId(call));
  Object.assign(memory, tracker.snapshot());
  return new Map(calls.map((call) => [call.id, tracker.incoming(call)]));
}
