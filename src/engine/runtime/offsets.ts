// What a hold does about spans that a receiver can read again from a log, such as Kafka.
import { isRoot, type Span } from "../../base/model/span.ts";
import type { SourcePartition, SourceOffset } from "../../sdk/components/checkpointing.ts";

/** Stands for any offset from before a restart. Its partition is read again, so its spans are dropped. */
export const REVOKED: SourceOffset = {
  partition: { watermarkMs: 0, assignedAtMs: 0, isRevoked: true },
  offset: 0,
  hasEarlierParts: false,
};

interface Replayable {
  readonly source: SourceOffset | undefined;
}

/** Whether the partition of each of these fragments has been read up to that time. */
export function isReadUpTo(fragments: Iterable<Replayable>, untilMs: number): boolean {
  for (const { source } of fragments) {
    if (source && (source.partition.isRevoked || source.partition.watermarkMs < untilMs)) return false;
  }
  return true;
}

/** The offset from which all these fragments can be read again. There is none if they come from several partitions. */
export function earliestOffset(fragments: readonly Replayable[]): SourceOffset | undefined {
  let earliest = fragments[0]?.source;
  for (const { source } of fragments) {
    if (!source || source.partition !== earliest?.partition) return undefined;
    if (source.offset < earliest.offset) earliest = source;
  }
  return earliest;
}

/** A run that outlasts `maxWaitMs` leaves in parts, and those from before a takeover were judged elsewhere. */
export function straddlesTakeover(
  spans: readonly Span[],
  { assignedAtMs }: SourcePartition,
  maxWaitMs: number,
): boolean {
  return spans.some(
    (span) =>
      isRoot(span) &&
      Number(span.startTimeUnixNano) / 1e6 < assignedAtMs &&
      Number(span.endTimeUnixNano - span.startTimeUnixNano) / 1e6 > maxWaitMs,
  );
}
