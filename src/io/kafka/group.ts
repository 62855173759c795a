import {
  assign,
  byTopic,
  decodeAssignment,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
  nameOf,
  type PartitionId,
  type Subscription,
} from "./assignment.ts";
import type { Commit } from "./checkpoint.ts";
import { KafkaError, type Cluster, type Target } from "./cluster.ts";
import type { ReceiverSettings } from "./settings.ts";

const PROTOCOL_TYPE = "consumer";
/** A name of our own keeps other programs out of the group. They would not read our checkpoints. */
const PROTOCOL = "spanward-sticky";
/** How long the group waits for a member to join again, beyond one session. */
const REBALANCE_MARGIN_MS = 20_000;

/** Requests to the group's coordinator. Each throws a `KafkaError` unless it succeeds. */
export class Group {
  readonly #cluster: Cluster;
  readonly #settings: ReceiverSettings;
  #coordinator: Target | undefined;
  #memberId = "";
  #generation = -1;

  constructor(cluster: Cluster, settings: ReceiverSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
  }

  /** Resolves with this member's partitions, once every member has joined. */
  join(subscription: Subscription): Promise<PartitionId[]> {
    const cluster = this.#cluster;
    const { library } = cluster;
    const { group_id, session_timeout } = this.#settings;
    const rebalanceMs = session_timeout + REBALANCE_MARGIN_MS;
    const protocols = [{ name: PROTOCOL, metadata: encodeSubscription(library, subscription) }];
    return this.#atCoordinator(async (coordinator) => {
      const patient = { ...coordinator, timeoutMs: rebalanceMs + session_timeout };
      const ask = async () => {
        const member = [group_id, session_timeout, rebalanceMs, this.#memberId, null] as const;
        const answer = await cluster.ask(patient, library.joinGroupV7, ...member, PROTOCOL_TYPE, protocols);
        this.#memberId = answer.memberId || this.#memberId;
        return answer;
      };
      const first = await ask();
      const joined = cluster.expect(cluster.problemOf(first.errorCode) === "MEMBER_ID_REQUIRED" ? await ask() : first);
      this.#generation = joined.generationId;
      // Only the leader is told who the members are.
      const plan = joined.members.length > 0 ? await this.#plan(joined.members) : [];
      const synced = await cluster.ask(patient, library.syncGroupV5, ...this.#member, PROTOCOL_TYPE, PROTOCOL, plan);
      return decodeAssignment(library, cluster.expect(synced).assignment);
    });
  }

  heartbeat(): Promise<void> {
    const cluster = this.#cluster;
    return this.#atCoordinator(async (coordinator) => {
      cluster.expect(await cluster.ask(coordinator, cluster.library.heartbeatV4, ...this.#member));
    });
  }

  /** By partition name. */
  committed(partitions: readonly PartitionId[]): Promise<Map<string, Commit>> {
    const cluster = this.#cluster;
    const topics = byTopic(partitions, ({ index }) => index).map(({ name, partitions: partitionIndexes }) => {
      return { name, partitionIndexes };
    });
    return this.#atCoordinator(async (coordinator) => {
      const asked = [{ groupId: this.#settings.group_id, topics }];
      const { groups } = await cluster.ask(coordinator, cluster.library.offsetFetchV8, asked, false);
      const commits = new Map<string, Commit>();
      for (const { name: topic, partitions: answers } of cluster.expect(groups[0]).topics) {
        for (const answer of answers) {
          const { partitionIndex: index, committedOffset, metadata } = cluster.expect(answer);
          const commit = { offset: Number(committedOffset), metadata: metadata ?? "" };
          if (commit.offset >= 0) commits.set(nameOf({ topic, index }), commit);
        }
      }
      return commits;
    });
  }

  /** The coordinator refuses the commit of a member that has missed a rebalance. */
  commit(commits: readonly (PartitionId & Commit)[]): Promise<void> {
    const cluster = this.#cluster;
    const topics = byTopic(commits, ({ index, offset, metadata }) => ({
      partitionIndex: index,
      committedOffset: BigInt(offset),
      committedLeaderEpoch: -1 as const,
      committedMetadata: metadata,
    }));
    return this.#atCoordinator(async (coordinator) => {
      const answer = await cluster.ask(coordinator, cluster.library.offsetCommitV8, ...this.#member, topics);
      for (const { partitions } of answer.topics) for (const one of partitions) cluster.expect(one);
    });
  }

  /** Spares the others the wait for our session to end. */
  async leave(): Promise<void> {
    if (!this.#coordinator || !this.#memberId) return;
    const target = { ...this.#coordinator, lane: "leave" };
    const members = [{ memberId: this.#memberId }];
    await this.#cluster.ask(target, this.#cluster.library.leaveGroupV4, this.#settings.group_id, members);
  }

  get #member(): [string, number, string, null] {
    return [this.#settings.group_id, this.#generation, this.#memberId, null];
  }

  async #plan(members: readonly { memberId: string; metadata: Buffer }[]) {
    const { library } = this.#cluster;
    const subscriptions = new Map(members.map((one) => [one.memberId, decodeSubscription(library, one.metadata)]));
    const topics = await this.#cluster.topics([...new Set([...subscriptions.values()].flatMap((one) => one.topics))]);
    const counts = new Map(Array.from(topics, ([name, { leaders }]) => [name, leaders.length]));
    return Array.from(assign(subscriptions, counts), ([memberId, partitions]) => {
      return { memberId, assignment: encodeAssignment(library, partitions) };
    });
  }

  async #atCoordinator<Result>(ask: (coordinator: Target) => Promise<Result>): Promise<Result> {
    const cluster = this.#cluster;
    const { group_id, session_timeout } = this.#settings;
    try {
      if (!this.#coordinator) {
        const { coordinators } = await cluster.askAny(cluster.library.findCoordinatorV4, 0, [group_id]);
        const { host, port } = cluster.expect(coordinators[0]);
        this.#coordinator = { host, port, lane: "group", timeoutMs: session_timeout };
      }
      return await ask(this.#coordinator);
    } catch (error) {
      if (error instanceof KafkaError && error.code === "UNKNOWN_MEMBER_ID") this.#memberId = "";
      if (!isRebalance(error)) this.#coordinator = undefined;
      throw error;
    }
  }
}

/** Whether the error means that this member must join again. */
export const isRebalance = (error: unknown): boolean =>
  error instanceof KafkaError &&
  ["REBALANCE_IN_PROGRESS", "ILLEGAL_GENERATION", "UNKNOWN_MEMBER_ID"].includes(error.code);
