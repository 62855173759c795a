import { setTimeout as sleep } from "node:timers/promises";
import { groupBy } from "../../base/util/group-by.ts";
import { formatAddress, type Address } from "../../platform/net/address.ts";
import type { Context } from "../../sdk/components/context.ts";
import { byTopic, nameOf } from "./assignment.ts";
import { BatchReader } from "./batch-reader.ts";
import { ADVICE, kafkaError, reasonOf } from "./errors.ts";
import { fetchApi, type Fetched } from "./fetch-api.ts";
import { problemOf, type ConsumerGroupMember } from "./group.ts";
import type { ConnectionPool, Library } from "./library.ts";
import type { Partition } from "./partition.ts";
import type { ReceiverSettings } from "./settings.ts";

const RETRY_MS = 1000;
const IDLE_MS = 100;

export interface FetcherOptions {
  readonly library: Library;
  readonly group: ConsumerGroupMember;
  readonly connections: ConnectionPool;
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
      if (!leader) for (const partition of partitions) this.#pause(partition, kafkaError("LEADER_NOT_AVAILABLE"));
      else if (!this.#busyBrokers.has(formatAddress(leader))) void this.#takeTurn(leader, partitions);
    }
  }

  async #takeTurn(leader: Address, partitions: Partition[]): Promise<void> {
    const before = new Map(partitions.map((partition) => [partition, partition.position]));
    const hasMoved = (partition: Partition): number => Number(partition.position !== before.get(partition));
    this.#busyBrokers.add(formatAddress(leader));
    for (const partition of partitions) this.#idle.delete(partition);
    const { group, settings } = this.#options;
    const withoutPosition = partitions.filter(({ position }) => position === undefined);
    if (withoutPosition.length === 0) await this.#fetch(leader, partitions);
    await this.#forEach(withoutPosition, async (one) =>
      this.#move(one, await group.offsetAt(one, settings.initial_offset)),
    );
    this.#busyBrokers.delete(formatAddress(leader));
    for (const partition of partitions.sort((a, b) => hasMoved(a) - hasMoved(b))) this.#idle.add(partition);
    this.#startFetches();
  }

  #move(partition: Partition, offset: number): void {
    if (!this.#options.stop.aborted) partition.moveTo(offset);
  }

  async #fetch(leader: Address, partitions: readonly Partition[]): Promise<void> {
    const { library, settings, context, stop } = this.#options;
    const askedAtMs = context.clock();
    const reader = new BatchReader(library, settings);
    const answers = this.#ask(leader, partitions);
    await this.#forEach(partitions, async (partition) => {
      const answer = (await answers).get(nameOf(partition));
      if (!answer) throw kafkaError("INCOMPLETE_ANSWER");
      if (!stop.aborted) await this.#take(partition, answer, reader, askedAtMs);
    });
  }

  /** By partition name. */
  async #ask(leader: Address, partitions: readonly Partition[]): Promise<Map<string, Fetched>> {
    const { library, group, connections, settings } = this.#options;
    const topics = byTopic(partitions, ({ index, position, needsLargerAnswer }) => ({
      partition: index,
      fetchOffset: BigInt(position ?? 0),
      partitionMaxBytes: needsLargerAnswer ? settings.max_fetch_size : settings.max_partition_fetch_size,
      currentLeaderEpoch: -1,
    })).map(({ name, partitions: from }) => ({ topicId: name, partitions: from }));
    const api = fetchApi(library, await group.api("Fetch"));
    const limits = [settings.max_fetch_wait, settings.min_fetch_size, settings.max_fetch_size];
    // Uncommitted transactions too, with no fetch session and from no rack.
    const answers = await api.async(await connections.get(leader), ...limits, 0, 0, -1, topics, [], "");
    return new Map((answers as Fetched[]).map((answer) => [nameOf(answer), answer]));
  }

  async #take(partition: Partition, answer: Fetched, reader: BatchReader, askedAtMs: number): Promise<void> {
    const { library, group, context } = this.#options;
    const from = partition.position ?? 0;
    const problem = problemOf(library, answer.errorCode);
    if (problem === "OFFSET_OUT_OF_RANGE") {
      const fields = { topic: partition.topic, partition: partition.index, offset: from };
      context.logger.error("the topic no longer has the next record; reading goes on from its oldest", fields);
      return this.#move(partition, await group.offsetAt(partition, "earliest"));
    }
    if (problem) throw kafkaError(problem);
    const { batches, logEnd } = answer;
    const result = reader.read(batches, from, logEnd, !partition.needsLargerAnswer);
    partition.needsLargerAnswer = result.needsLargerAnswer ?? false;
    const taking = partition.take({ ...result, logEnd, askedAtMs });
    this.#submitting.add(taking);
    await taking.finally(() => this.#submitting.delete(taking));
    partition.problem = undefined;
  }

  /** A failure pauses only its own partition. */
  async #forEach(partitions: readonly Partition[], task: (partition: Partition) => Promise<void>): Promise<void> {
    await Promise.all(partitions.map((one) => task(one).catch((error: unknown) => this.#pause(one, error))));
  }

  #pause(partition: Partition, error: unknown): void {
    const { context, stop } = this.#options;
    if (stop.aborted) return;
    const reason = reasonOf(error);
    partition.problem = reason;
    partition.pausedUntil = performance.now() + RETRY_MS;
    const fields = { topic: partition.topic, partition: partition.index, reason, hint: ADVICE[reason] };
    context.logger.warn("cannot read a partition; trying again", fields);
  }
}
