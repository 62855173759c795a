import { setTimeout as sleep } from "node:timers/promises";
import type { Signal } from "../../base/model/batch.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { ExportError, type ExportRequest } from "../../sdk/components/exporter.ts";
import { closeClient, type Cluster } from "./cluster.ts";
import { reasonOf } from "./errors.ts";
import type { ProducerClient } from "./library.ts";
import { saramaPartition } from "./partitioner.ts";
import { bytesOf, firstBatch, recordsOf, smaller, type OutgoingRecord } from "./records.ts";
import type { ExporterSettings } from "./settings.ts";

/** The runtime would send a failed request to every partition again, so a change of leader is waited out here. */
const RETRY_WAITS_MS = [100, 400, 1500];
const TIMEOUT_MARGIN_MS = 2000;
const TOO_LARGE = new Set(["MESSAGE_TOO_LARGE", "RECORD_LIST_TOO_LARGE"]);

/** By partition, the records that it has yet to take. */
type Unsent = Map<number, OutgoingRecord[]>;

/** What the library throws: the partitions of the brokers that took everything, and the answers of the others. */
interface SendFailure {
  readonly produced?: { offsets?: { partition: number }[] };
  readonly errors?: { response?: { responses?: { partitionResponses: { index: number; errorCode: number }[] }[] } }[];
}

export class Producer {
  readonly #cluster: Cluster;
  readonly #client: ProducerClient;
  readonly #settings: ExporterSettings;
  /** Lower than the config's once a broker has refused a batch as too large. */
  readonly #batchBytes = new Map<Signal, number>();
  #unkeyed = Math.floor(Math.random() * 2 ** 16);

  constructor(cluster: Cluster, settings: ExporterSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.#client = cluster.newClient(cluster.library.Producer, {
      timeout: settings.timeout,
      requestTimeout: settings.timeout + TIMEOUT_MARGIN_MS,
      compression: settings.producer.compression,
      autocreateTopics: settings.producer.allow_auto_topic_creation,
      repeatOnStaleMetadata: false,
    });
  }

  async send({ signal, batch, abort }: ExportRequest): Promise<void> {
    const { partition_traces_by_id, partition_logs_by_trace_id, producer } = this.#settings;
    const { topic, encoding } = this.#settings[signal];
    const byTrace = signal === "traces" ? partition_traces_by_id : partition_logs_by_trace_id;
    let unsent: Unsent | undefined;
    for (let failures = 0; ; failures++) {
      try {
        const { partitionsCount } = (await this.#client.metadata({ topics: [topic] })).topics.get(topic)!;
        unsent ??= groupBy(recordsOf(batch(), byTrace, encoding, producer.max_message_bytes), ({ key }) =>
          this.#partitionOf(key, partitionsCount),
        );
        while (unsent.size > 0) await this.#sendRound(signal, unsent);
        return;
      } catch (error) {
        if (error instanceof ExportError) throw error;
        this.#client.clearMetadata();
        const waitMs = RETRY_WAITS_MS[failures];
        if (!unsent || waitMs === undefined) throw new ExportError("retry", `${reasonOf(error)} on topic ${topic}`);
        await sleep(waitMs, undefined, { signal: abort });
      }
    }
  }

  close(): void {
    this.#cluster.close();
    closeClient(this.#client);
  }

  #partitionOf(key: string, partitions: number): number {
    if (key === "") return this.#unkeyed++ % partitions;
    return this.#settings.record_partitioner.sticky_key.hasher === "murmur2"
      ? this.#cluster.library.compatibilityPartitioner(null, Buffer.from(key)) % partitions
      : saramaPartition(key, partitions);
  }

  /** The library makes one batch of all that it is given for a partition, so each is given only what fits into one. */
  async #sendRound(signal: Signal, unsent: Unsent): Promise<void> {
    const { max_message_bytes, required_acks } = this.#settings.producer;
    const { topic, encoding } = this.#settings[signal];
    const maxBytes = this.#batchBytes.get(signal) ?? max_message_bytes;
    const batches = Array.from(unsent, ([partition, records]) => {
      return { partition, records, batch: firstBatch(records, maxBytes) };
    });
    const messages = batches.flatMap(({ partition, batch }) =>
      batch.map(({ key, value }) => ({ topic, partition, key: key === "" ? null : Buffer.from(key), value })),
    );
    const failure = await this.#client.send({ messages, acks: required_acks === 1 ? 1 : -1 }).then(
      () => undefined,
      (error: unknown) => error as SendFailure,
    );
    const codes = failure && errorCodesOf(failure);
    let hasFailed = false;
    for (const { partition, records, batch } of batches) {
      const code = codes ? (codes.get(partition) ?? -1) : 0;
      if (code === 0) records.splice(0, batch.length);
      else if (!TOO_LARGE.has(this.#cluster.library.protocolErrorsCodesById[code] ?? "")) hasFailed = true;
      else if (batch.length === 1) records.splice(0, 1, ...smaller(batch[0]!, encoding));
      else this.#batchBytes.set(signal, Math.min(bytesOf(batch) >> 1, this.#batchBytes.get(signal) ?? Infinity));
      if (records.length === 0) unsent.delete(partition);
    }
    if (hasFailed) throw failure;
  }
}

/** By partition, for those that a broker has answered for. */
function errorCodesOf({ produced, errors = [] }: SendFailure): Map<number, number> {
  const codes = new Map(produced?.offsets?.map(({ partition }) => [partition, 0]));
  for (const { response } of errors) {
    for (const { index, errorCode } of response?.responses?.[0]?.partitionResponses ?? []) codes.set(index, errorCode);
  }
  return codes;
}
