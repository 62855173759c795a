import { countOf, slicePacked } from "./packing.ts";
import type { SaidMessage } from "./said.ts";

/** The call that a value came from, or went into. */
export interface Source {
  readonly id: string;
  readonly spanId: string;
  readonly tool: string;
  readonly server: string | undefined;
  readonly startMs: number;
  readonly endMs: number;
}

/** A value of the arguments is the two halves of its fingerprint. */
export const NUMBERS_PER_SENT = 2;
/** One of the result also has its sketch, its spelling, and its place in `fields` together with its kind. */
export const NUMBERS_PER_RETURNED = 5;

export interface RememberedCall {
  readonly source: Source;
  /** Packed, as is `returned`. */
  readonly sent: string;
  readonly returned: string;
  /** Where in the result the values stood. These are already safe to export. */
  readonly fields: readonly string[];
}

/** What one run's earlier calls and messages held, as fingerprints. It survives `JSON.stringify`. */
export interface FlowMemory {
  calls: RememberedCall[];
  said: SaidMessage[];
}

const MAX_VALUES = 8192;
// So that one large result does not push out all the others.
const MAX_VALUES_PER_CALL = 2048;
/** A call's own record takes about as much room as this many values. */
const CALL_OVERHEAD = 4;

export const emptyFlowMemory = (): FlowMemory => ({ calls: [], said: [] });

/** Keeps as many of the newest calls as fit. */
export function bounded({ calls, said }: FlowMemory): FlowMemory {
  const kept: RememberedCall[] = [];
  let room = MAX_VALUES;
  for (const call of calls.toReversed()) {
    const sent = slicePacked(call.sent, 0, MAX_VALUES_PER_CALL * NUMBERS_PER_SENT);
    const returned = slicePacked(call.returned, 0, MAX_VALUES_PER_CALL * NUMBERS_PER_RETURNED);
    room -= CALL_OVERHEAD + countOf(sent) / NUMBERS_PER_SENT + countOf(returned) / NUMBERS_PER_RETURNED;
    if (room < 0) break;
    // Fields are listed in the order of their first values, so these cover all that are kept.
    kept.push({ source: call.source, sent, returned, fields: call.fields.slice(0, MAX_VALUES_PER_CALL) });
  }
  return { calls: kept.reverse(), said };
}
