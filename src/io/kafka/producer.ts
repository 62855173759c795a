import { setTimeout as sleep } from "node:timers/promises";
import type { Signal } from "../../base/model/batch.ts";
import { errorCode } from "../../base/util/errors.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { formatAddress, type Address } from "../../platform/net/address.ts";
import { ExportError, type ExportRequest } from "../../sdk/components/exporter.ts";
import { KafkaError, type Cluster } from "./cluster.ts";
import { javaPartition, saramaPartition } from "./partitioner.ts";
import { bytesOf, firstBatch, recordsOf, smaller, type OutgoingRecord } from "./records.ts";
import type { ExporterSettings } from "./settings.ts";

const METADATA_MAX_AGE_MS = 5000;
/** The runtime would send a failed request to every partition again, so a change of leader is waited out here. */
const RETRY_WAITS_MS = [100, 400, 1500];
const TIMEOUT_MARGIN_MS = 2000;
const TOO_LARGE = new Set(["MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE"]);

type Leaders = readonly (Address | undefined)[];

/** The records that one partition has yet to take. */
interface Line {
  readonly partition: number;
  records: OutgoingRecord[];
}

export class Producer {
  readonly #cluster: Cluster;
  readonly #settings: ExporterSettings;
  readonly #leaders = new Map<Signal, { leaders: Leaders; readAt: number }>();
  /** Lower than the config's once a broker has refused a batch as too large. */
  readonly #batchBytes = new Map<Signal, number>();
  #unkeyed = Math.floor(Math.random() * 2 ** 16);

  constructor(cluster: Cluster, settings: ExporterSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
  }

  async send({ signal, batch, abort }: ExportRequest): Promise<void> {
    const { partition_traces_by_id, partition_logs_by_trace_id, producer } = this.#settings;
    const { topic, encoding } = this.#settings[signal];
    const byTrace = signal === "traces" ? partition_traces_by_id : partition_logs_by_trace_id;
    let lines: Line[] | undefined;
    for (let failures = 0; ; failures++) {
      try {
        const leaders = await this.#leadersOf(signal);
        lines ??= this.#linesOf(recordsOf(batch(), byTrace, encoding, producer.max_message_bytes), leaders.length);
        return await this.#sendAll(signal, lines, leaders);
      } catch (error) {
        if (error instanceof ExportError) throw error;
        this.#leaders.delete(signal);
        const waitMs = RETRY_WAITS_MS[failures];
        if (!lines || waitMs === undefined) throw new ExportError("retry", `${errorCode(error)} on topic ${topic}`);
        await sleep(waitMs, undefined, { signal: abort });
      }
    }
  }

  async #leadersOf(signal: Signal): Promise<Leaders> {
    const known = this.#leaders.get(signal);
    if (known && performance.now() - known.readAt < METADATA_MAX_AGE_MS) return known.leaders;
    const { topic: name } = this.#settings[signal];
    const topic = (await this.#cluster.topics([name], this.#settings.producer.allow_auto_topic_creation)).get(name);
    if (!topic?.leaders.length) throw new KafkaError(topic?.problem ?? "UNKNOWN_TOPIC_OR_PARTITION");
    this.#leaders.set(signal, { leaders: topic.leaders, readAt: performance.now() });
    return topic.leaders;
  }

  #linesOf(all: OutgoingRecord[], partitions: number): Line[] {
    const { hasher } = this.#settings.record_partitioner.sticky_key;
    const partitionOf = ({ key }: OutgoingRecord): number => {
      if (key === "") return this.#unkeyed++ % partitions;
      if (hasher === "murmur2") return javaPartition(this.#cluster.library.murmur2(key), partitions);
      return saramaPartition(key, partitions);
    };
    return Array.from(groupBy(all, partitionOf), ([partition, records]) => ({ partition, records }));
  }

  async #sendAll(signal: Signal, lines: readonly Line[], leaders: Leaders): Promise<void> {
    const waiting = lines.filter(({ records }) => records.length > 0);
    const leaderOf = ({ partition }: Line): Address => {
      const leader = leaders[partition];
      if (!leader) throw new KafkaError("LEADER_NOT_AVAILABLE");
      return leader;
    };
    const byLeader = groupBy(waiting, (line) => formatAddress(leaderOf(line)));
    const sending = Array.from(byLeader.values(), async (own) => {
      for (let left = own; left[0]; left = left.filter(({ records }) => records.length > 0)) {
        await this.#sendRound(signal, left, leaderOf(left[0]));
      }
    });
    for (const result of await Promise.allSettled(sending)) if (result.status === "rejected") throw result.reason;
  }

  /** One request, which can hold one batch for each partition. What was not taken stays in its line. */
  async #sendRound(signal: Signal, lines: readonly Line[], leader: Address): Promise<void> {
    const { producer, timeout } = this.#settings;
    const { topic } = this.#settings[signal];
    const maxBytes = this.#batchBytes.get(signal) ?? producer.max_message_bytes;
    const batches = lines.map((line) => ({ line, batch: firstBatch(line.records, maxBytes) }));
    const messages = batches.flatMap(({ line: { partition }, batch }) =>
      batch.map(({ key, value }) => ({ topic, partition, key: key === "" ? null : Buffer.from(key), value })),
    );
    const { responses } = await this.#cluster.ask(
      { ...leader, lane: "produce", timeoutMs: timeout + TIMEOUT_MARGIN_MS },
      this.#cluster.library.produceV9,
      producer.required_acks === 1 ? 1 : -1,
      timeout,
      messages,
      { compression: producer.compression },
    );
    const codes = new Map(responses[0]?.partitionResponses.map((answer) => [answer.index, answer.errorCode]));
    let failure: string | undefined;
    for (const { line, batch } of batches) {
      const problem = this.#cluster.problemOf(codes.get(line.partition) ?? -1);
      if (problem === undefined) line.records.splice(0, batch.length);
      else if (TOO_LARGE.has(problem)) this.#makeSmaller(signal, line, batch);
      else failure = problem;
    }
    if (failure) throw new KafkaError(failure);
  }

  #makeSmaller(signal: Signal, line: Line, refused: readonly OutgoingRecord[]): void {
    const [first, ...rest] = line.records;
    if (refused.length > 1) {
      this.#batchBytes.set(signal, Math.min(bytesOf(refused) >> 1, this.#batchBytes.get(signal) ?? Infinity));
    } else if (first) {
      line.records = [...smaller(first, this.#settings[signal].encoding), ...rest];
    }
  }
}
