import { setTimeout as sleep } from "node:timers/promises";
import type { ReceiverContext } from "../../sdk/components/receiver.ts";
import { nameOf, type PartitionId } from "./assignment.ts";
import type { Commit } from "./checkpoint.ts";
import type { Cluster } from "./cluster.ts";
import { ADVICE, isRebalance, reasonOf } from "./errors.ts";
import { Fetcher } from "./fetcher.ts";
import { ConsumerGroupMember, type Topic } from "./group.ts";
import type { ConnectionPool } from "./library.ts";
import { lastCommits, nextCommits, Partition } from "./partition.ts";
import type { ReceiverSettings } from "./settings.ts";
import type { TopicChoice } from "./topic-choice.ts";

const RETRY_MS = 1000;
const METADATA_INTERVAL_MS = 5000;
const FETCH_TIMEOUT_MARGIN_MS = 15_000;
/** How long shutdown waits for the last commit, and then again for leaving the group. */
const SHUTDOWN_STEP_MS = 2000;

/** One member of the consumer group. It never gives up: whatever fails is tried again. */
export class Consumer {
  readonly #cluster: Cluster;
  readonly #settings: ReceiverSettings;
  readonly #context: ReceiverContext;
  readonly #choice: TopicChoice;
  readonly #group: ConsumerGroupMember;
  readonly #fetchConnections: ConnectionPool;
  readonly #stopped = new AbortController();
  #topics = new Map<string, Topic>();
  #partitions: Partition[] = [];
  /** Aborted when the group rebalances, which ends the current generation. */
  #generation = new AbortController();
  #reading: Promise<void> | undefined;
  /** Codes of what went wrong the last time. An ordinary rebalance is no problem. */
  #joinProblem: string | undefined = "NOT_JOINED_YET";
  #commitProblem: string | undefined;

  constructor(cluster: Cluster, settings: ReceiverSettings, choice: TopicChoice, context: ReceiverContext) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#choice = choice;
    this.#context = context;
    this.#group = new ConsumerGroupMember(cluster, settings);
    this.#fetchConnections = cluster.newPool(settings.max_fetch_wait + FETCH_TIMEOUT_MARGIN_MS);
  }

  /** Why it cannot consume all that it should. */
  get obstacle(): string | undefined {
    const problems: [string, string | undefined][] = [["join its consumer group", this.#joinProblem]];
    if (this.#group.hasTimedOut) problems.push(["stay in its consumer group", "NO_HEARTBEAT"]);
    for (const [what, code] of this.#choice.missingFrom(this.#topics)) problems.push([`read ${what}`, code]);
    for (const partition of this.#partitions) problems.push([`read ${nameOf(partition)}`, partition.problem]);
    problems.push(["commit offsets", this.#commitProblem]);
    const [action, code] = problems.find(([, found]) => found) ?? [];
    return code && `${this.#context.id} cannot ${action} (${code}). ${ADVICE[code] ?? ""}`.trim();
  }

  /** Never rejects. */
  async run(): Promise<void> {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      try {
        await this.#join();
        this.#joinProblem = this.#commitProblem = undefined;
        if (!signal.aborted) await (this.#reading = this.#read());
      } catch (error) {
        if (isRebalance(error) || signal.aborted) continue;
        this.#joinProblem = reasonOf(error);
        this.#warn("cannot join the consumer group; trying again", error);
        this.#group.reconnect();
        await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
      }
    }
  }

  /** Commits what has been delivered, and leaves what is still held to the next owner. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    this.#generation.abort();
    const within = (ms: number, task: Promise<void> | undefined) =>
      Promise.race([task?.catch(() => {}), sleep(ms, undefined, { ref: false })]);
    await within(this.#handOverMs + SHUTDOWN_STEP_MS, this.#reading);
    for (const partition of this.#partitions) partition.isRevoked = true;
    await within(SHUTDOWN_STEP_MS, this.#group.leave());
    this.#group.close();
    this.#cluster.close();
  }

  get #handOverMs(): number {
    return this.#settings.session_timeout / 2;
  }

  async #join(): Promise<void> {
    this.#topics = await this.#readTopics();
    for (const [what, reason] of this.#choice.missingFrom(this.#topics)) {
      this.#context.logger.warn(`cannot read ${what} yet`, { reason, hint: ADVICE[reason] });
    }
    this.#generation = new AbortController();
    const assigned = await this.#group.join([...this.#topics.keys()], this.#partitions, this.#generation);
    const commits = assigned.length > 0 ? await this.#group.committed(assigned) : new Map<string, Commit>();
    const before = new Map(this.#partitions.map((partition) => [nameOf(partition), partition]));
    this.#partitions = assigned.map((id) => {
      const [known, committed] = [before.get(nameOf(id)), commits.get(nameOf(id))];
      // Another commit means that the partition has had another owner meanwhile.
      if (!known?.hasCommitted(committed)) return this.#newPartition(id, committed);
      before.delete(nameOf(id));
      return known;
    });
    for (const lost of before.values()) lost.isRevoked = true;
    this.#context.logger.info("joined the consumer group", { partitions: assigned.map(nameOf).sort().join(" ") });
  }

  #newPartition(id: PartitionId, committed: Commit | undefined): Partition {
    const signal = this.#choice.signalOf(id.topic)!;
    return new Partition({
      ...id,
      signal,
      encoding: this.#settings[signal].encoding,
      committed,
      context: this.#context,
    });
  }

  async #readTopics(): Promise<Map<string, Topic>> {
    const topics = await this.#group.topics(this.#choice.names);
    return new Map([...topics].filter(([name]) => this.#choice.signalOf(name) !== undefined));
  }

  /** Reads until the next rebalance, then commits all that it can. */
  async #read(): Promise<void> {
    const generation = this.#generation;
    // The holds are the same for every signal.
    const holds = this.#context.checkpointing([...this.#context.signals][0]!);
    const layout = layoutOf(this.#topics);
    void this.#repeat(generation, METADATA_INTERVAL_MS, "cannot read the topics' metadata", async () => {
      this.#topics = await this.#readTopics();
      if (layoutOf(this.#topics) !== layout) generation.abort();
    });
    const committing = this.#repeat(generation, this.#settings.autocommit.interval, "cannot commit offsets", () =>
      this.#commit(nextCommits(this.#partitions, holds)),
    );
    await new Fetcher({
      library: this.#cluster.library,
      group: this.#group,
      connections: this.#fetchConnections,
      settings: this.#settings,
      context: this.#context,
      partitions: this.#partitions,
      leaderOf: ({ topic, index }) => this.#topics.get(topic)?.leaders[index],
      stop: generation.signal,
    }).run();
    if (this.#group.hasTimedOut) this.#context.logger.warn("no heartbeat was answered for a session; joining again");
    await committing;

    const deadline = AbortSignal.timeout(Math.ceil(this.#handOverMs));
    const last = await lastCommits(this.#partitions, holds, deadline);
    await this.#commit(last).catch((error: unknown) => this.#warn("cannot commit offsets", error));
  }

  /** `commits` is in the order of the partitions. */
  async #commit(commits: readonly (Commit | undefined)[]): Promise<void> {
    const due = new Map(this.#partitions.flatMap((partition, at) => (commits[at] ? [[partition, commits[at]]] : [])));
    if (due.size === 0) return;
    try {
      await this.#group.commit(due);
    } catch (error) {
      if (!isRebalance(error)) this.#commitProblem = reasonOf(error);
      throw error;
    }
    this.#commitProblem = undefined;
    for (const [partition, commit] of due) partition.committed = commit;
  }

  async #repeat(generation: AbortController, everyMs: number, failure: string, task: () => Promise<void>) {
    const { signal } = generation;
    while (await sleep(everyMs, true, { signal }).catch(() => false)) {
      await task().catch((error: unknown) => (isRebalance(error) ? generation.abort() : this.#warn(failure, error)));
    }
  }

  #warn(message: string, error: unknown): void {
    const reason = reasonOf(error);
    if (reason === "STOPPED") return;
    this.#context.logger.warn(message, { reason, hint: ADVICE[reason] });
  }
}

const layoutOf = (topics: ReadonlyMap<string, Topic>): string =>
  Array.from(topics, ([name, { leaders }]) => `${name} ${leaders.length}`)
    .sort()
    .join();
