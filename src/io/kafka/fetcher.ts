import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../../base/util/errors.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { formatAddress, type Address } from "../../platform/net/address.ts";
import type { Context } from "../../sdk/components/context.ts";
import { adviceOn } from "./advice.ts";
import { byTopic, nameOf } from "./assignment.ts";
import { BatchReader } from "./batch-reader.ts";
import { KafkaError, type Cluster } from "./cluster.ts";
import { fetchApi, type Fetched } from "./fetch-api.ts";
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
      if (!leader) for (const partition of partitions) this.#pause(partition, new KafkaError("LEADER_NOT_AVAILABLE"));
      else if (!this.#busyBrokers.has(formatAddress(leader))) void this.#takeTurn(leader, partitions);
    }
  }

  async #takeTurn(leader: Address, partitions: Partition[]): Promise<void> {
    const before = new Map(partitions.map((partition) => [partition, partition.position]));
    const hasMoved = (partition: Partition): number => Number(partition.position !== before.get(partition));
    this.#busyBrokers.add(formatAddress(leader));
    for (const partition of partitions) this.#idle.delete(partition);
    const unplaced = partitions.filter(({ position }) => position === undefined);
    try {
      if (unplaced.length > 0) await this.#place(leader, unplaced, this.#options.settings.initial_offset);
      else await this.#fetch(leader, partitions);
    } catch (error) {
      for (const partition of unplaced.length > 0 ? unplaced : partitions) this.#pause(partition, error);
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
      try {
        partition.moveTo(Number(cluster.expect(answer).offset));
      } catch (error) {
        this.#pause(partition, error);
      }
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
    const response = await cluster.ask(target, fetchApi(cluster.library), ...limits, 0, 0, -1, asked, [], "");
    if (stop.aborted) return;
    const answers = new Map<string, Fetched>();
    for (const { topic, partitions: all } of cluster.expect(response).topics) {
      for (const answer of all) answers.set(nameOf({ topic, index: answer.index }), answer);
    }
    const reader = new BatchReader(cluster.library.compressionsAlgorithms, settings);
    await Promise.all(
      partitions.map((partition) =>
        this.#take(leader, partition, answers.get(nameOf(partition)), reader, askedAtMs).catch((error: unknown) =>
          this.#pause(partition, error),
        ),
      ),
    );
  }

  async #take(
    leader: Address,
    partition: Partition,
    answer: Fetched | undefined,
    reader: BatchReader,
    askedAtMs: number,
  ): Promise<void> {
    const { cluster, context } = this.#options;
    const from = partition.position ?? 0;
    if (answer && cluster.problemOf(answer.errorCode) === "OFFSET_OUT_OF_RANGE") {
      const fields = { topic: partition.topic, partition: partition.index, offset: from };
      context.logger.error("the topic no longer has the next record; reading goes on from its oldest", fields);
      return this.#place(leader, [partition], "earliest");
    }
    const { batches, logEnd } = cluster.expect(answer);
    const reading = reader.read(batches, from);
    const taking = partition.take({ ...reading, logEnd, askedAtMs });
    this.#submitting.add(taking);
    await taking.finally(() => this.#submitting.delete(taking));
    // Parking would commit past sound records, which a newer Node can read.
    if (reading.needsZstd) throw new KafkaError("ZSTD_NEEDS_NODE_22");
    partition.problem = undefined;
  }

  #pause(partition: Partition, error: unknown): void {
    const { context, stop } = this.#options;
    if (stop.aborted) return;
    const reason = errorCode(error);
    partition.problem = reason;
    partition.pausedUntil = performance.now() + RETRY_MS;
    const fields = { topic: partition.topic, partition: partition.index, reason, hint: adviceOn(reason) };
    context.logger.warn("cannot read a partition; trying again", fields);
  }
}
