import { groupBy } from "../util/group-by.ts";
import { runIdOf, type Span } from "./span.ts";
import type { TraceMemory } from "./trace-memory.ts";

/** The spans of one trace that `group_by_trace` releases together. A long run is released in several parts. */
export interface Trace {
  /** For a run of several traces, this is the id of the root's trace. */
  readonly traceId: string;
  /**
   * The spans are distinct, and sorted by start time and then by id, so that no verdict depends on their order of
   * arrival. A stage may append to them.
   */
  readonly spans: Span[];
  readonly memory: TraceMemory;
  /** False while newer spans of the trace are still held. True for the part with the root, or when nothing is left. */
  readonly isLastPart: boolean;
}

export function bySpanStart(a: Span, b: Span): number {
  if (a.startTimeUnixNano !== b.startTimeUnixNano) return a.startTimeUnixNano < b.startTimeUnixNano ? -1 : 1;
  return a.spanId < b.spanId ? -1 : Number(a.spanId > b.spanId);
}

/** Groups spans by the id of their run. */
export const spansByTrace = (spans: Iterable<Span>): Map<string, Span[]> => groupBy(spans, runIdOf);
