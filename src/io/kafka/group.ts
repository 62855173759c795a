// The library's consumer negotiates versions, finds the coordinator, joins and heartbeats. It cannot commit
// metadata, list topics or wait for deliveries before a rebalance, so those are added here.
import { callbackify, promisify } from "node:util";
import type { Address } from "../../platform/net/address.ts";
import { assignerOf, byTopic, encodeOwned, nameOf, type PartitionId } from "./assignment.ts";
import type { Commit } from "./checkpoint.ts";
import { closeClient, disconnect, type Cluster } from "./cluster.ts";
import { kafkaError, type LibraryError } from "./errors.ts";
import type { Api, ConsumerClient, Library } from "./library.ts";
import type { ReceiverSettings } from "./settings.ts";

/** A name of our own keeps other programs out of the group. They would not read our checkpoints. */
const PROTOCOL = { name: "spanward-sticky", version: 1 };
/** How long the group waits for a member to join again, beyond one session. */
const REBALANCE_MARGIN_MS = 20_000;
const TIMESTAMPS = { earliest: -2n, latest: -1n };

export interface Topic {
  /** Why it has no partitions, if it has none. */
  readonly problem: string | undefined;
  /** By partition. */
  readonly leaders: readonly (Address | undefined)[];
}

type ByTopic<Partition> = { name: string; partitions: (Partition & { partitionIndex: number })[] };
type CommittedOffsets = { topics: ByTopic<{ committedOffset: bigint; metadata: string | null }>[] };
type MetadataAnswer = {
  brokers: (Address & { nodeId: number })[];
  topics: (ByTopic<{ leaderId: number }> & { errorCode: number; isInternal: boolean })[];
};

/** This process's membership of the consumer group, and the requests that it makes as a member. */
export class ConsumerGroupMember {
  /** No heartbeat has been answered for a whole session, so our partitions may have another owner. */
  hasTimedOut = false;
  readonly #cluster: Cluster;
  readonly #library: Library;
  readonly #settings: ReceiverSettings;
  #client: ConsumerClient;
  #generation: AbortController | undefined;
  #silence: NodeJS.Timeout | undefined;

  constructor(cluster: Cluster, settings: ReceiverSettings) {
    this.#cluster = cluster;
    this.#library = cluster.library;
    this.#settings = settings;
    this.#client = this.#newClient(null);
  }

  /** Resolves with this member's partitions. Aborts `generation` when it is time to hand over and to join again. */
  async join(topics: string[], owned: readonly PartitionId[], generation: AbortController): Promise<PartitionId[]> {
    const client = this.#client;
    clearTimeout(this.#silence);
    client.topics.clear();
    client.topics.trackAll(topics);
    let hasJoined = false;
    await client.joinGroup({
      protocolsMetadata: () => {
        // The library rejoins by itself, too soon for a last commit. This turns that into an `error` event.
        if (hasJoined) throw kafkaError("REBALANCE_IN_PROGRESS");
        return encodeOwned(this.#library, owned);
      },
    });
    hasJoined = true;
    this.hasTimedOut = false;
    this.#generation = generation;
    this.#silence = setTimeout(() => {
      this.hasTimedOut = true;
      disconnect(client.connections, "REQUEST_TIMED_OUT");
      generation.abort();
    }, this.#settings.session_timeout).unref();
    return (client.assignments ?? []).flatMap(({ topic, partitions }) => partitions.map((index) => ({ topic, index })));
  }

  /** Starts afresh, as the same member. The library can keep asking for a coordinator that has left the cluster. */
  reconnect(): void {
    const { memberId } = this.#client;
    closeClient(this.#client);
    this.#client = this.#newClient(memberId);
  }

  /** Spares the others the wait for our session to end. The library's request would wait behind a join in flight. */
  async leave(): Promise<void> {
    const { memberId } = this.#client;
    if (!memberId) return;
    const connection = await this.#coordinator(this.#cluster.newPool(this.#settings.session_timeout));
    await this.#ask(connection, "LeaveGroup", this.#settings.group_id, [{ memberId }]);
  }

  close(): void {
    clearTimeout(this.#silence);
    closeClient(this.#client);
  }

  /** With `null`, every topic that we may see. */
  async topics(names: string[] | null): Promise<Map<string, Topic>> {
    const connection = await this.#cluster.connectToAny();
    const { brokers, topics } = await this.#ask<MetadataAnswer>(connection, "Metadata", names, false);
    const addresses = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    const found = new Map<string, Topic>();
    for (const { name, errorCode, isInternal, partitions } of topics) {
      const leaders: (Address | undefined)[] = [];
      for (const { partitionIndex, leaderId } of partitions) leaders[partitionIndex] = addresses.get(leaderId);
      if (!isInternal) found.set(name, { problem: problemOf(this.#library, errorCode), leaders });
    }
    return found;
  }

  async offsetAt({ topic, index }: PartitionId, at: keyof typeof TIMESTAMPS): Promise<number> {
    const asked = { topics: [topic], partitions: { [topic]: [index] }, timestamp: TIMESTAMPS[at] };
    return Number((await this.#client.listOffsets(asked)).get(topic)![index]);
  }

  /** By partition name. */
  async committed(partitions: readonly PartitionId[]): Promise<Map<string, Commit>> {
    const topics = byTopic(partitions, ({ index }) => index).map(({ name, partitions: partitionIndexes }) => {
      return { name, partitionIndexes };
    });
    const asked = [{ groupId: this.#settings.group_id, memberId: null, memberEpoch: -1, topics }];
    type Answer = CommittedOffsets & { groups: CommittedOffsets[] };
    const answer = await this.#ask<Answer>(await this.#coordinator(), "OffsetFetch", asked, false);
    const commits = new Map<string, Commit>();
    // Before version 8 an answer is about one group.
    for (const { name: topic, partitions: all } of (answer.groups[0] ?? answer).topics) {
      for (const { partitionIndex: index, committedOffset, metadata } of all) {
        const commit = { offset: Number(committedOffset), metadata: metadata ?? "" };
        if (commit.offset >= 0) commits.set(nameOf({ topic, index }), commit);
      }
    }
    return commits;
  }

  /** The coordinator refuses the commit of a member that has missed a rebalance. */
  async commit(commits: ReadonlyMap<PartitionId, Commit>): Promise<void> {
    const topics = byTopic(commits.keys(), (id) => ({
      partitionIndex: id.index,
      committedOffset: BigInt(commits.get(id)!.offset),
      committedLeaderEpoch: -1,
      committedMetadata: commits.get(id)!.metadata,
    }));
    const member = [this.#settings.group_id, this.#client.generationId, this.#client.memberId ?? "", null];
    await this.#ask(await this.#coordinator(), "OffsetCommit", ...member, topics);
  }

  async api(name: string): Promise<Api> {
    return (await promisify(this.#client[this.#library.kGetApi]).call(this.#client, name))!;
  }

  async #ask<Answer>(connection: object, name: string, ...request: unknown[]): Promise<Answer> {
    return (await (await this.api(name)).async(connection, ...request)) as Answer;
  }

  async #coordinator(pool = this.#client.connections): Promise<object> {
    const client = this.#client;
    const [id, { brokers }] = await Promise.all([client.findGroupCoordinator(), client.metadata({ topics: [] })]);
    return pool.get(brokers.get(id));
  }

  #newClient(memberId: string | null): ConsumerClient {
    const library = this.#library;
    const { group_id, session_timeout, heartbeat_interval } = this.#settings;
    const client = this.#cluster.newClient(library.Consumer, {
      // The constructor refuses an id with a space, which Kafka allows.
      groupId: "unnamed",
      sessionTimeout: session_timeout,
      heartbeatInterval: heartbeat_interval,
      rebalanceTimeout: session_timeout + REBALANCE_MARGIN_MS,
      requestTimeout: 2 * session_timeout + REBALANCE_MARGIN_MS,
      isolationLevel: 0,
      protocols: [PROTOCOL],
      partitionAssigner: assignerOf(library),
    });
    client.groupId = group_id;
    client.memberId = memberId;
    const getApi = client[library.kGetApi].bind(client);
    client[library.kGetApi] = (name, callback) =>
      getApi(name, (error, api) => callback(error, api && name === "Metadata" ? lenient(api) : api));
    client.on("error", () => this.#generation?.abort());
    client.on("consumer:heartbeat:end", () => this.#silence?.refresh());
    return client;
  }
}

export const problemOf = (library: Library, code: number): string | undefined =>
  code === 0 ? undefined : (library.protocolErrorsCodesById[code] ?? `ERROR_${code}`);

/** Takes an answer with error codes as it is. Otherwise one partition without a leader would fail every heartbeat. */
function lenient(api: Api): Api {
  const ask = (connection: object, ...request: unknown[]): Promise<unknown> =>
    api.async(connection, ...request).catch((error: LibraryError) => error.response ?? Promise.reject(error));
  return Object.assign(callbackify(ask), { version: api.version, async: ask });
}
