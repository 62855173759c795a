import { z } from "zod";
import type { MemorySlot } from "../../base/model/trace-memory.ts";
import { callValues, type CallValues, type ValueKind } from "./known-values.ts";
import { migrateMemory } from "./migrate.ts";
import { userMessage } from "./user-words.ts";

const schema = z.object({
  calls: z.array(callValues),
  said: z.array(userMessage),
  /** True once some values have been dropped for lack of room. */
  hasForgotten: z.boolean().optional(),
});
export type FlowMemory = z.output<typeof schema>;

/** What a trace's earlier calls and messages held. */
export const FLOW_MEMORY: MemorySlot<FlowMemory> = {
  name: "flow",
  version: 2,
  schema,
  create: () => ({ calls: [], said: [] }),
  migrate: migrateMemory,
};

const MAX_VALUES = 12_288;
// So that one large result does not push out all the others.
const MAX_VALUES_PER_CALL = 3072;
/** The record of a call, or of a field, takes about as much room as this many values. */
const OVERHEAD = 4;
/** When a call has too many values, the kinds at the end of this list are dropped first. */
const KEPT_FIRST: ValueKind[] = ["secret", "value", "id", "quote", "passage", "term"];

/** Keeps as many of the newest calls as fit. */
export function keepCalls(memory: FlowMemory, calls: readonly CallValues[]): void {
  let room = MAX_VALUES;
  const kept = calls.map(shortened);
  memory.calls = kept.slice(kept.findLastIndex((call) => (room -= sizeOf(call)) < 0) + 1);
  if (calls.some((call, at) => call !== memory.calls[at])) memory.hasForgotten = true;
}

const sizeOf = ({ sent, returned }: CallValues): number =>
  returned.reduce((size, { values }) => size + OVERHEAD + values.length, OVERHEAD + sent.length);

function shortened(call: CallValues): CallValues {
  if (sizeOf(call) <= MAX_VALUES_PER_CALL) return call;
  const returned: CallValues["returned"] = [];
  let room = MAX_VALUES_PER_CALL;
  for (const group of call.returned.toSorted((a, b) => KEPT_FIRST.indexOf(a.kind) - KEPT_FIRST.indexOf(b.kind))) {
    if (room > OVERHEAD) returned.push({ ...group, values: group.values.slice(0, room - OVERHEAD) });
    room -= OVERHEAD + group.values.length;
  }
  return { source: call.source, sent: call.sent.slice(0, MAX_VALUES_PER_CALL), returned };
}
