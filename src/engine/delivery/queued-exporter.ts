import { countItems, SIGNALS, type Batch } from "../../base/model/batch.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { limitAttributes } from "../../base/otlp/limit-attributes.ts";
import { pieceOf, piecesWithin } from "../../base/otlp/pieces.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Change, Journal } from "../../platform/store/journal.ts";
import type { Logger } from "../../sdk/components/context.ts";
import type { Exporter } from "../../sdk/components/exporter.ts";
import type { DeliverySettings } from "../config/delivery.ts";
import { itemsIn, type Queue, type Queued, type Queues } from "./queue.ts";
import { Sender } from "./sender.ts";

/** Just under the 4 MiB that a gRPC server takes by default. */
const DEFAULT_REQUEST_BYTES = 4_000_000;
/** A local exporter works on this thread, so it gets a backlog in short turns. */
const LOCAL_MERGE_BYTES = 2 ** 18;

export interface QueuedExporterOptions {
  readonly id: string;
  readonly exporter: Exporter;
  readonly local: boolean;
  readonly settings: DeliverySettings;
  /** A lower bound on the queue than the config's, where queues live in memory. */
  readonly maxBytes: () => number;
  readonly queues: Queues;
  readonly journal: Journal;
  readonly logger: Logger;
}

/** One exporter with its queues, their limit, and the senders that empty them. */
export class QueuedExporter implements Destination {
  readonly id: string;
  readonly queues: readonly Queue[];
  readonly #options: QueuedExporterOptions;
  readonly #senders: Sender[];
  readonly #maxRequestBytes: number;
  #trimming = false;

  constructor(options: QueuedExporterOptions) {
    const { id, local, settings } = options;
    this.id = id;
    this.#options = options;
    this.#maxRequestBytes = settings.max_request_bytes ?? (local ? Infinity : DEFAULT_REQUEST_BYTES);
    this.queues = SIGNALS.map((signal) => options.queues.for(id, signal));
    const exporter = local ? oneAtATime(options.exporter) : options.exporter;
    const consumers = local ? 1 : settings.sending_queue.num_consumers;
    const mergeBytes = settings.max_request_bytes ?? (local ? LOCAL_MERGE_BYTES : DEFAULT_REQUEST_BYTES);
    const retry = settings.retry_on_failure;
    this.#senders = this.queues.map(
      (queue) => new Sender({ ...options, queue, exporter, retry, consumers, mergeBytes }),
    );
  }

  get failure(): string | undefined {
    return this.#senders.find(({ failure }) => failure !== undefined)?.failure;
  }

  get capacityBytes(): number {
    return Math.min(this.#options.settings.sending_queue.max_size, this.#options.maxBytes());
  }

  /** Whether senders must wait for this destination. */
  get pushesBack(): boolean {
    if (this.#options.settings.sending_queue.when_full !== "push_back") return false;
    const { bytes, units } = this.#excess();
    return bytes >= 0 || units >= 0;
  }

  take(batch: Batch, encoded: () => Uint8Array, change: Change): void {
    const { max_attribute_bytes: maxValueBytes, sending_queue } = this.#options.settings;
    const queue = this.#options.queues.for(this.id, batch.signal);
    const own = maxValueBytes ? limitAttributes(decodeOwn(batch.signal, encoded()), maxValueBytes) : batch;
    const whole = own === batch ? { body: encoded(), items: countItems(batch) } : pieceOf(own);
    for (const piece of piecesWithin(own, whole, this.#maxRequestBytes)) queue.append(change, piece);
    queue.count(change, "queued", whole.items);
    if (sending_queue.when_full === "drop_oldest") change.afterCommit(() => void this.#trim());
  }

  async start(): Promise<void> {
    await this.#options.exporter.start?.();
  }

  startSending(): void {
    for (const sender of this.#senders) sender.start();
  }

  async shutdown(deadline: AbortSignal): Promise<void> {
    await Promise.all(this.#senders.map((sender) => sender.drain(deadline)));
    await this.#options.exporter.shutdown?.();
  }

  /** How far past its two limits the destination is. Negative while there is room. */
  #excess(): { bytes: number; units: number } {
    const { queue_size, sizer } = this.#options.settings.sending_queue;
    let [bytes, units] = [-this.capacityBytes, -(queue_size ?? Infinity)];
    for (const { waiting, parked } of this.queues) {
      bytes += waiting.bytes + parked.bytes;
      if (queue_size === undefined) continue;
      units +=
        sizer === "requests" ? waiting.entries.size : sizer === "bytes" ? waiting.bytes : itemsIn(waiting.entries);
    }
    return { bytes, units };
  }

  async #trim(): Promise<void> {
    if (this.#trimming) return;
    this.#trimming = true;
    try {
      while ((await this.#dropOldest()) > 0);
    } catch (error) {
      this.#options.logger.error("could not drop the oldest data of a full queue", { error: errorCode(error) });
    }
    this.#trimming = false;
  }

  async #dropOldest(): Promise<number> {
    let { bytes, units } = this.#excess();
    const { sizer } = this.#options.settings.sending_queue;
    const lines = this.queues.flatMap((queue) =>
      [queue.waiting, queue.parked].map((table) => {
        const rest = table.entries.values();
        return { queue, table, rest, head: rest.next().value, chosen: [] as Queued[] };
      }),
    );
    while (bytes > 0 || units > 0) {
      const [line] = lines
        .filter(({ head, table, queue }) => head && (bytes > 0 || table === queue.waiting))
        .sort((a, b) => a.head!.sequence - b.head!.sequence);
      if (!line?.head) break;
      // One that is being sent counts as gone too, or newer data would be dropped in its place.
      line.chosen.push(line.head);
      bytes -= line.head.bytes;
      if (line.table === line.queue.waiting)
        units -= { requests: 1, bytes: line.head.bytes, items: line.head.meta[0] }[sizer];
      line.head = line.rest.next().value;
    }
    const counts = await Promise.all(lines.map(({ queue, table, chosen }) => queue.drop(table, chosen, "queue_full")));
    const items = counts.reduce((total, count) => total + count);
    if (items > 0) this.#options.logger.warn("the queue is full; dropped its oldest data", { items });
    return items;
  }
}

/** The three signals have a sender each, and a local exporter must not see their requests overlap. */
function oneAtATime(exporter: Exporter): Exporter {
  let last: Promise<unknown> = Promise.resolve();
  return {
    send(request) {
      const sent = last.then(() => exporter.send(request));
      last = sent.catch(() => {});
      return sent;
    },
  };
}

/** Where a pipeline ends. It reads the batch and keeps no reference to it. */
export interface Destination {
  /** `encoded` is shared by all destinations of the pipeline. */
  take(batch: Batch, encoded: () => Uint8Array, change: Change): void;
}
