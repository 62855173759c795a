import { isRoot, type Span } from "../../base/model/span.ts";
import { groupBy } from "../../base/util/group-by.ts";
import type { HeldLease, Lease } from "../../sdk/components/checkpointing.ts";
import type { OwedTrace } from "./checkpoint.ts";

/** What a lease needs to know of its partition. */
export interface OwnedPartition extends Pick<Lease, "watermarkMs" | "isRevoked"> {
  /** What was written before this time was read by an earlier owner. */
  readonly assignedAtMs: number;
}

/** Where in a partition the spans of one trace were read. */
export class PartitionLease implements Lease {
  readonly partition: OwnedPartition;
  readonly start: OwedTrace;

  constructor(partition: OwnedPartition, start: OwedTrace) {
    this.partition = partition;
    this.start = start;
  }

  get watermarkMs(): number {
    return this.partition.watermarkMs;
  }

  get isRevoked(): boolean {
    return this.partition.isRevoked;
  }

  merge(other: Lease): Lease | undefined {
    if (!(other instanceof PartitionLease) || other.partition !== this.partition) return undefined;
    return other.start.offset < this.start.offset ? other : this;
  }

  lacksParts(spans: readonly Span[], { isRemembered, maxWaitMs }: Parameters<Lease["lacksParts"]>[1]): boolean {
    if (this.start.hasEarlierParts && !isRemembered) return true;
    // A run that outlasts `maxWaitMs` leaves in parts, and those from before a takeover were judged elsewhere.
    return spans.some(
      (span) =>
        isRoot(span) &&
        Number(span.startTimeUnixNano) / 1e6 < this.partition.assignedAtMs &&
        Number(span.endTimeUnixNano - span.startTimeUnixNano) / 1e6 > maxWaitMs,
    );
  }
}

export const byPartition = (held: readonly HeldLease[]): Map<OwnedPartition | undefined, HeldLease[]> =>
  groupBy(held, ({ lease }) => (lease instanceof PartitionLease ? lease.partition : undefined));
