import { z } from "zod";
import type { Span } from "../../base/model/span.ts";
import { keepNewest, type MemorySlot } from "../../base/model/trace-memory.ts";
import type { Trace } from "../../base/model/trace.ts";
import type { TracedCall } from "../../calls/model/call.ts";
import { callsOf, instructionsOf } from "../../calls/model/calls-of.ts";
import { perTrace } from "../../calls/model/per-trace.ts";
import { valuesOfTrace } from "../flow/flows-of.ts";
import { leavesOf } from "../flow/leaves.ts";
import type { FlowOptions } from "../flow/run-values.ts";
import { findingsBefore } from "./before-call.ts";
import { callFinding, type CallFinding } from "./finding.ts";
import { isOutageThatEnded, callDigest, digestOf, startOfLoop } from "./loops.ts";

const schema = z.object({
  /** The latest calls, in start order. */
  recent: z.array(callDigest),
  /** The findings so far, by call. They are kept because a call that comes again in a later part may lack its payloads. */
  found: z.array(z.object({ id: z.string(), findings: z.array(callFinding) })),
});

const FINDINGS_MEMORY: MemorySlot<z.output<typeof schema>> = {
  name: "findings",
  version: 1,
  schema,
  create: () => ({ recent: [], found: [] }),
};

/** How far back a loop is looked for. */
const MAX_RECENT = 32;
const MAX_FOUND = 256;

export const hadSecret = ({ attributes }: Span): boolean => attributes.has("spanward.secrets.count");

/** The findings of each call of this part of a trace, by call id. The first stage to ask does the work. */
export const findingsOfCalls = perTrace((trace: Trace, options: FlowOptions): ReadonlyMap<string, CallFinding[]> => {
  const calls = callsOf(trace, options.tools);
  if (calls.length === 0) return new Map();
  const { run } = valuesOfTrace(trace, options);
  const instructions = leavesOf([...instructionsOf(trace, options.tools)]).map(({ text }) => text);
  const { recent, found } = trace.memory.open(FINDINGS_MEMORY);

  function loopOf(call: TracedCall): CallFinding[] {
    if (call.seenBefore) return [];
    const current = digestOf(call, options);
    const at = recent.findLastIndex(({ startMs }) => startMs <= call.startMs) + 1;
    const first = startOfLoop(current, recent.slice(0, at));
    recent.splice(at, 0, current);
    keepNewest(recent, MAX_RECENT);
    if (!first || run?.user.spokeBetween(first.startMs, call.startMs)) return [];
    if (isOutageThatEnded(call, calls)) return [];
    return [{ name: "loop", source: { spanId: first.spanId, tool: first.tool } }];
  }

  function judge(call: TracedCall): CallFinding[] {
    const earlier = found.find(({ id }) => id === call.id);
    const now = [...(run ? findingsBefore(call, { ...run, instructions }) : []), ...loopOf(call)];
    if (call.members.some(hadSecret)) now.push({ name: "secret_exposed" });
    const findings = [...(earlier?.findings ?? [])];
    findings.push(...now.filter(({ name }) => !findings.some((other) => other.name === name)));
    if (earlier) earlier.findings = findings;
    else if (findings.length > 0) found.push({ id: call.id, findings });
    keepNewest(found, MAX_FOUND);
    return findings;
  }

  return new Map(calls.map((call) => [call.id, judge(call)]));
});
