import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "../components/context.ts";
import { errorCode } from "../errors.ts";
import { groupBy } from "../group-by.ts";
import { formatAddress, type Address } from "../net/address.ts";
import { byTopic, nameOf } from "./assignment.ts";
import type { Cluster } from "./cluster.ts";
import type { IncomingRecord } from "./intake.ts";
import type { Fetched } from "./library.ts";
import type { Partition } from "./partition.ts";
import type { ReceiverSettings } from "./settings.ts";

const RETRY_MS = 1000;
const IDLE_MS = 100;
const TIMEOUT_MARGIN_MS = 15_000;
const TIMESTAMPS = { earliest: -2n, latest: -1n };

export interface FetcherOptions {
  readonly cluster: Cluster;
  readonly settings: ReceiverSettings;
  readonly context: Context;
  readonly partitions: readonly Partition[];
  readonly leaderOf: (partition: Partition) => Address | undefined;
  readonly stop: AbortSignal;
}

/** Reads partitions from their leaders between two rebalances, each broker at its own pace. */
export class Fetcher {
  readonly #options: FetcherOptions;
  /** A broker fills its answer in the order asked, so a partition that has brought records goes to the back. */
  readonly #idle: Set<Partition>;
  readonly #busyBrokers = new Set<string>();
  readonly #submitting = new Set<Promise<void>>();

  constructor(options: FetcherOptions) {
    this.#options = options;
    this.#idle = new Set(options.partitions);
  }

  /** Resolves once `stop` has fired and nothing more is being submitted. Answers that come later are dropped. */
  async run(): Promise<void> {
    const { stop } = this.#options;
    while (!stop.aborted) {
      this.#startFetches();
      await sleep(IDLE_MS, undefined, { signal: stop }).catch(() => {});
    }
    await Promise.allSettled(this.#submitting);
  }

  #startFetches(): void {
    const { leaderOf, stop } = this.#options;
    if (stop.aborted) return;
    const now = performance.now();
    const ready = [...this.#idle].filter(({ pausedUntil }) => pausedUntil <= now);
    for (const [leader, partitions] of groupBy(ready, leaderOf)) {
      if (leader && !this.#busyBrokers.has(formatAddress(leader))) void this.#takeTurn(leader, partitions);
    }
  }

  async #takeTurn(leader: Address, partitions: Partition[]): Promise<void> {
    const before = new Map(partitions.map((partition) => [partition, partition.position]));
    const hasMoved = (partition: Partition): number => Number(partition.position !== before.get(partition));
    this.#busyBrokers.add(formatAddress(leader));
    for (const partition of partitions) this.#idle.delete(partition);
    try {
      const unplaced = partitions.filter(({ position }) => position === undefined);
      if (unplaced.length > 0) await this.#place(leader, unplaced, this.#options.settings.initial_offset);
      else await this.#fetch(leader, partitions);
    } catch (error) {
      for (const partition of partitions) this.#pause(partition, error);
    }
    this.#busyBrokers.delete(formatAddress(leader));
    for (const partition of partitions.sort((a, b) => hasMoved(a) - hasMoved(b))) this.#idle.add(partition);
    this.#startFetches();
  }

  async #place(leader: Address, partitions: readonly Partition[], at: keyof typeof TIMESTAMPS): Promise<void> {
    const { cluster, stop } = this.#options;
    const asked = byTopic(partitions, ({ index }) => {
      return { partitionIndex: index, currentLeaderEpoch: -1 as const, timestamp: TIMESTAMPS[at] };
    });
    const { topics } = await cluster.ask(leader, cluster.library.listOffsetsV7, -1, 0, asked);
    if (stop.aborted) return;
    for (const partition of partitions) {
      const answers = topics.find(({ name }) => name === partition.topic)?.partitions;
      const answer = answers?.find(({ partitionIndex }) => partitionIndex === partition.index);
      partition.moveTo(Number(cluster.expect(answer).offset));
    }
  }

  async #fetch(leader: Address, partitions: readonly Partition[]): Promise<void> {
    const { cluster, settings, context, stop } = this.#options;
    const asked = byTopic(partitions, ({ index, position }) => ({
      partition: index,
      fetchOffset: BigInt(position ?? 0),
      partitionMaxBytes: settings.max_partition_fetch_size,
      currentLeaderEpoch: -1 as const,
      lastFetchedEpoch: -1 as const,
    })).map(({ name, partitions: from }) => ({ topicId: name, partitions: from }));
    const askedAtMs = context.clock();
    const target = { ...leader, lane: "fetch", timeoutMs: settings.max_fetch_wait + TIMEOUT_MARGIN_MS };
    const limits = [settings.max_fetch_wait, settings.min_fetch_size, settings.max_fetch_size] as const;
    const response = await cluster.ask(target, cluster.library.fetchV12, ...limits, 0, 0, -1, asked, [], "");
    if (stop.aborted) return;
    const answers = new Map(
      cluster
        .expect(response)
        .responses.flatMap(({ topicId: topic, partitions: all }) =>
          all.map((answer) => [nameOf({ topic, index: answer.partitionIndex }), answer]),
        ),
    );
    await Promise.all(
      partitions.map((partition) =>
        this.#take(leader, partition, answers.get(nameOf(partition)), askedAtMs).catch((error: unknown) =>
          this.#pause(partition, error),
        ),
      ),
    );
  }

  async #take(leader: Address, partition: Partition, answer: Fetched | undefined, askedAtMs: number): Promise<void> {
    const { cluster, context } = this.#options;
    const from = partition.position ?? 0;
    if (answer && cluster.problemOf(answer.errorCode) === "OFFSET_OUT_OF_RANGE") {
      const fields = { topic: partition.topic, partition: partition.index, offset: from };
      context.logger.error("the topic no longer has the next record; reading goes on from its oldest", fields);
      return this.#place(leader, [partition], "earliest");
    }
    const { records: batches = [], highWatermark } = cluster.expect(answer);
    const records: IncomingRecord[] = [];
    let next = from;
    for (const batch of batches) {
      const firstOffset = Number(batch.firstOffset);
      next = Math.max(next, firstOffset + batch.lastOffsetDelta + 1);
      if (batch.attributes & cluster.library.IS_CONTROL) continue;
      // A batch comes whole, even when the offset that was asked for is inside it.
      for (const { offsetDelta, value } of batch.records) {
        if (value && firstOffset + offsetDelta >= from) records.push({ offset: firstOffset + offsetDelta, value });
      }
    }
    const writtenAtMs = batches[0] && Number(batches[0].firstTimestamp);
    const taking = partition.take({ records, next, writtenAtMs, logEnd: Number(highWatermark), askedAtMs });
    this.#submitting.add(taking);
    await taking.finally(() => this.#submitting.delete(taking));
  }

  #pause(partition: Partition, error: unknown): void {
    const { context, stop } = this.#options;
    if (stop.aborted) return;
    partition.pausedUntil = performance.now() + RETRY_MS;
    const fields = { topic: partition.topic, partition: partition.index, reason: errorCode(error) };
    context.logger.warn("cannot read a partition; trying again", fields);
  }
}
