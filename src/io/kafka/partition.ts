import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../base/otlp/request.ts";
import { sumOf } from "../../base/util/sum.ts";
import type { Checkpointing, HeldLease } from "../../sdk/components/checkpointing.ts";
import type { ReceiverContext } from "../../sdk/components/receiver.ts";
import type { ReadResult } from "./batch-reader.ts";
import { fromCommit, Replay, toCommit, type Commit, type OwedTrace } from "./checkpoint.ts";
import { submissionOf, type IncomingRecord, type RecordFormat } from "./submission.ts";
import { byPartition, type OwnedPartition, type PartitionLease } from "./lease.ts";

/** Compressed records can be many times what was fetched. */
const MAX_SUBMISSION_BYTES = 2 ** 20;
const POLL_MS = 25;

/** What one fetch brought from one partition. */
export interface FetchResult extends ReadResult {
  /** The offset that the next record to be written would have got when the broker answered. */
  readonly logEnd: number;
  readonly askedAtMs: number;
}

export interface PartitionOptions extends RecordFormat {
  readonly topic: string;
  readonly index: number;
  /** The group's commit. Without one, the position is unknown until `moveTo` is called. */
  readonly committed: Commit | undefined;
  readonly context: Pick<ReceiverContext, "open" | "checkpointing" | "logger">;
}

/** A commit that becomes safe once the queues have delivered what they held when it was made. */
interface PendingCommit {
  readonly commit: Commit;
  readonly isDelivered: () => boolean;
}

async function until(isDone: () => boolean, deadline: AbortSignal): Promise<boolean> {
  while (!isDone() && !deadline.aborted) await sleep(POLL_MS);
  return isDone();
}

/** One partition for as long as this member owns it: what has been read, and what may be committed. */
export class Partition implements OwnedPartition {
  readonly topic: string;
  readonly index: number;
  watermarkMs = 0;
  assignedAtMs = 0;
  isRevoked = false;
  /** The next offset to read. */
  position: number | undefined;
  /** The next fetch asks for `max_fetch_size` of it. */
  needsLargerAnswer = false;
  /** On the clock of `performance.now`. */
  pausedUntil = 0;
  /** The code of what keeps it from being read. Only a fetch that works clears it. */
  problem: string | undefined = "NOT_READ_YET";
  /** What the broker has, as far as we know. */
  committed: Commit | undefined;
  readonly #options: PartitionOptions;
  readonly #checkpointing: Checkpointing;
  #replay: Replay;
  /** What was wrong with the batch that was parked last. It comes again where its end is in doubt. */
  #parkedBatch: string | undefined;
  #pending: PendingCommit | undefined;

  constructor(options: PartitionOptions) {
    const { topic, index, committed, context, signal } = options;
    this.topic = topic;
    this.index = index;
    this.committed = committed;
    this.position = committed?.offset;
    this.#options = options;
    this.#checkpointing = context.checkpointing(signal);
    this.#replay = new Replay(fromCommit(committed ?? { offset: 0, metadata: "" }));
  }

  /** Starts afresh at this offset. The positions in the last checkpoint cannot be found from there. */
  moveTo(offset: number): void {
    this.position = offset;
    this.#replay = new Replay({ end: offset, owed: [] });
    this.#pending = undefined;
  }

  /** Submits the records. When the pipelines are full it pauses, and the rest must be fetched again. */
  async take({ records, next, writtenAtMs, logEnd, askedAtMs }: FetchResult): Promise<void> {
    if (this.assignedAtMs === 0 && this.#options.committed) this.assignedAtMs = writtenAtMs ?? 0;
    try {
      await this.#submitAll(records);
      this.position = next;
      if (next >= logEnd) this.watermarkMs = askedAtMs;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.pausedUntil = performance.now() + (error.retryAfterMs ?? 0);
      if (this.#checkpointing.releasingMakesRoom()) this.watermarkMs = askedAtMs;
    }
  }

  /** A commit that is safe and new, if there is one. Call it regularly. */
  nextCommit(held: readonly HeldLease[]): Commit | undefined {
    const earlier = this.#pending;
    if (earlier && !earlier.isDelivered()) return undefined;
    this.#pending = this.#snapshot(held);
    const commit = this.#pending?.isDelivered() ? this.#pending.commit : earlier?.commit;
    return this.hasCommitted(commit) ? undefined : commit;
  }

  /** Waits for deliveries, so that the next owner repeats none. */
  async lastCommit(held: readonly HeldLease[], deadline: AbortSignal): Promise<Commit | undefined> {
    const last = this.#snapshot(held);
    if (last && (await until(last.isDelivered, deadline))) this.#pending = last;
    const commit = this.#pending?.isDelivered() ? this.#pending.commit : undefined;
    return this.hasCommitted(commit) ? undefined : commit;
  }

  hasCommitted(commit: Commit | undefined): boolean {
    return commit?.offset === this.committed?.offset && commit?.metadata === this.committed?.metadata;
  }

  /** The commit for what has been read so far, given the spans that are still held. */
  #snapshot(held: readonly HeldLease[]): PendingCommit | undefined {
    const end = this.position;
    // Until the replay is over, only the commit that we started from knows all that is owed.
    if (end === undefined || end < this.#replay.end) return undefined;
    const owed = new Map<string, OwedTrace>();
    for (const { traceId, lease, isRemembered } of held) {
      const { start } = lease as PartitionLease;
      const known = owed.get(traceId) ?? start;
      const hasEarlierParts = isRemembered || start.hasEarlierParts || known.hasEarlierParts;
      owed.set(traceId, { ...(start.offset < known.offset ? start : known), hasEarlierParts });
    }
    const commit = toCommit({ end, owed: [...owed.values()].filter(({ offset }) => offset < end) });
    if (commit) return { commit, isDelivered: this.#checkpointing.watchQueues() };
    this.#options.context.logger.warn(
      "too many traces are open to commit this partition; its lag grows, and a takeover repeats more. Add partitions",
      { topic: this.topic, partition: this.index, traces: owed.size },
    );
    return undefined;
  }

  /** Halves the records until each part is small enough to be taken. One record that is too large is parked. */
  async #submitAll(records: readonly IncomingRecord[]): Promise<void> {
    const [first, last] = [records[0], records.at(-1)];
    if (!first || !last) return;
    const bytes = sumOf(records, ({ value }) => value.length);
    const isSmall = records.length === 1 || bytes <= MAX_SUBMISSION_BYTES;
    if (!isSmall || !(await this.#submit(records, bytes))) {
      if (records.length === 1) {
        if (first.unreadable || first.offset >= this.#replay.end)
          await this.#park(first, "it is too large for the memory budget");
      } else {
        await this.#submitAll(records.slice(0, records.length >> 1));
        await this.#submitAll(records.slice(records.length >> 1));
      }
    }
    this.position = last.offset + 1;
  }

  /** False when they are too large to be taken together. */
  async #submit(records: readonly IncomingRecord[], bytes: number): Promise<boolean> {
    const ticket = this.#options.context.open(this.#options.signal, "kafka");
    try {
      ticket.reserve(bytes);
      const { decoded, leases, unreadable } = submissionOf(records, this.#options, this.#replay, this);
      for (const [record, because] of unreadable) await this.#park(record, because);
      await ticket.submitReplayable(decoded, leases);
      return true;
    } catch (error) {
      if (error instanceof Refusal && error.reason === "too_large") return false;
      throw error;
    } finally {
      ticket.close();
    }
  }

  async #park({ offset, value, unreadable }: IncomingRecord, reason: string): Promise<void> {
    if (unreadable && unreadable === this.#parkedBatch) return;
    const { topic, index: partition } = this;
    // A copy, or a store in memory would keep the whole inflated batch for each record.
    await this.#checkpointing.park(Buffer.from(value), `${topic}-${partition} offset ${offset}: ${reason}`);
    this.#parkedBatch = unreadable;
    const fields = { topic, partition, offset, reason };
    this.#options.context.logger.error("a record cannot be read, and is now parked; see spanward queue", fields);
  }
}

type Holds = Pick<Checkpointing, "held">;

/** The next commit of each partition, in their order. */
export function nextCommits(partitions: readonly Partition[], holds: Holds): (Commit | undefined)[] {
  const held = byPartition(holds.held());
  return partitions.map((partition) => partition.nextCommit(held.get(partition) ?? []));
}

/** The commits to make once reading has stopped. It ends releases, and waits for the traces that are being judged. */
export async function lastCommits(partitions: readonly Partition[], holds: Holds, deadline: AbortSignal) {
  for (const partition of partitions) partition.watermarkMs = 0;
  let held = byPartition([]);
  await until(() => {
    held = byPartition(holds.held());
    return !partitions.some((partition) => held.get(partition)?.some(({ isReleasing }) => isReleasing));
  }, deadline);
  return Promise.all(partitions.map((partition) => partition.lastCommit(held.get(partition) ?? [], deadline)));
}
