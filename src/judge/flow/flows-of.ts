import type { Trace } from "../../base/model/trace.ts";
import type { TracedCall } from "../../calls/model/call.ts";
import { callsOf, userTextsOf } from "../../calls/model/calls-of.ts";
import type { UserText } from "../../calls/model/conversation.ts";
import { perTrace } from "../../calls/model/per-trace.ts";
import { valuesOf } from "./call-values.ts";
import type { Flow } from "./flow.ts";
import { fingerprinter } from "./fingerprint.ts";
import { incomingFlows } from "./incoming.ts";
import { KnownValues, type CallValues } from "./known-values.ts";
import { leavesOf, MAX_PAYLOAD_LENGTH } from "./leaves.ts";
import { FLOW_MEMORY, keepCalls } from "./memory.ts";
import { MAX_OVERLAP_MS, type FlowOptions, type RunValues } from "./run-values.ts";
import { UserWords } from "./user-words.ts";

/** The id of the span that first showed the call. A late correction of its verdict may be written on another span. */
export const originalSpanId = ({ span, attributes, supersedes }: TracedCall): string =>
  (attributes === span.attributes ? undefined : supersedes) ?? span.spanId;

const hasPayload = (call: TracedCall): boolean => call.arguments !== undefined || call.result !== undefined;

/**
 * The values and user's words of a trace, from this part and earlier ones. It is computed once, for the first stage
 * that asks. All text is fingerprinted now, even in a trace that looks complete, because a late part may need any of it
 * and a trace's memory must hold no content.
 */
export const valuesOfTrace = perTrace((trace: Trace, options: FlowOptions): { run?: RunValues } => {
  const [calls, userTexts] = [callsOf(trace, options.tools), userTextsOf(trace, options.tools)];
  const hasValues =
    userTexts.length > 0 || calls.some(hasPayload) || (calls.length > 0 && trace.memory.has(FLOW_MEMORY));
  if (!hasValues) return {};
  const memory = trace.memory.open(FLOW_MEMORY);
  const fingerprint = fingerprinter(options.hash);
  const hasForgotten = memory.hasForgotten ?? trace.memory.lost;
  const user = new UserWords(fingerprint, memory.said);
  const known = new KnownValues();
  const run = { ...options, fingerprint, user, known: () => known, hasForgotten: () => hasForgotten };
  for (const said of userTexts) {
    if (!relaysResult(said, calls)) user.add(said.text.slice(0, MAX_PAYLOAD_LENGTH), said.atMs);
  }

  const byId = new Map(memory.calls.map((values) => [values.source.id, values]));
  for (const call of calls) {
    const earlier = byId.get(call.id);
    if (earlier || hasPayload(call)) byId.set(call.id, merged(earlier, valuesOf(call, run, originalSpanId(call))));
  }
  // Every call is added before any is judged. Their times alone then decide what a call can have seen, so a call that
  // is sent again gets the same flows.
  const lastStartMs = (calls.at(-1)?.startMs ?? -Infinity) + MAX_OVERLAP_MS;
  for (const values of byId.values()) {
    // A result that came after the last call began matters only to a later part.
    known.add(values.source.endMs > lastStartMs ? { ...values, returned: [] } : values);
  }
  keepCalls(memory, [...byId.values()]);
  memory.said = user.snapshot();
  return { run };
});

/** The incoming flows of each call of this part of a trace, by call id. */
export const flowsOf = perTrace((trace: Trace, options: FlowOptions): ReadonlyMap<string, readonly Flow[]> => {
  const { run } = valuesOfTrace(trace, options);
  return new Map(run && callsOf(trace, options.tools).map((call) => [call.id, incomingFlows(call, run)]));
});

/**
 * Whether a user message only passes a tool's result to the model, as some frameworks do. It is then not the user's
 * words.
 */
function relaysResult({ text, atMs }: UserText, calls: readonly TracedCall[]): boolean {
  const result = calls.findLast(({ endMs }) => endMs <= atMs)?.result;
  return leavesOf(result).some((leaf) => leaf.text.length >= 80 && text.includes(leaf.text.slice(0, 80)));
}

/** The values of a call that came in two parts of a trace, each value once. */
function merged(earlier: CallValues | undefined, later: CallValues): CallValues {
  if (!earlier) return later;
  const held = new Set(earlier.returned.flatMap(({ values }) => values.map(([fingerprint]) => fingerprint)));
  const added = later.returned.map((group) => ({ ...group, values: group.values.filter(([one]) => !held.has(one)) }));
  return {
    source: later.source,
    sent: [...new Set([...earlier.sent, ...later.sent])],
    returned: [...earlier.returned, ...added.filter(({ values }) => values.length > 0)],
  };
}
