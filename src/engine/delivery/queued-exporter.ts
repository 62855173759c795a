import { countItems, SIGNALS, type Batch, type Signal } from "../../base/model/batch.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { limitAttributes } from "../../base/otlp/limit-attributes.ts";
import { pieceOf, piecesWithin } from "../../base/otlp/pieces.ts";
import { errorCode } from "../../base/util/errors.ts";
import { mutex } from "../../base/util/mutex.ts";
import { sumOf } from "../../base/util/sum.ts";
import type { Transaction, Journal } from "../../platform/store/journal.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import type { Exporter } from "../../sdk/components/exporter.ts";
import type { DeliverySettings } from "../config/delivery.ts";
import { itemsIn, type Queue, type Queued, type Queues, type QueueTable } from "./queue.ts";
import { Sender, type PrivacyPolicy } from "./sender.ts";

/** Just under the 4 MiB that a gRPC server takes by default. */
const DEFAULT_REQUEST_BYTES = 4_000_000;
/** A local exporter works on this thread, so it gets a backlog in short turns. */
const LOCAL_MERGE_BYTES = 2 ** 18;
/** Each request costs a local exporter a flush to disk, and the queue another, so a trickle of small ones is joined. */
const LOCAL_GATHER_MS = 250;
/** A full queue still takes a signal that holds less than this share of it, so that one signal cannot stop another. */
const SHARE_OF_EACH_SIGNAL = 0.1;
const MAX_UNSERVED_BYTES = 2 ** 24;

/** Where a pipeline ends. It reads the batch and keeps no reference to it. */
export interface Destination {
  /** `encoded` is shared by all destinations of the pipeline. */
  take(batch: Batch, encoded: () => Uint8Array, transaction: Transaction): void;
}

interface QueuedExporterOptions {
  readonly id: string;
  readonly exporter: Exporter;
  readonly local: boolean;
  readonly settings: DeliverySettings;
  /** The signals that a connector makes of traces for this exporter. Refusing those would refuse the traces. */
  readonly madeOfTraces: readonly Signal[];
  /** A lower bound on the queue than the config's, where queues live in memory. */
  readonly maxBytes: () => number;
  readonly policies: ReadonlyMap<Signal, PrivacyPolicy>;
  readonly queues: Queues;
  readonly journal: Journal;
  readonly logger: Logger;
  readonly clock: Clock;
}

/** One exporter with its queues, their limit, and the senders that empty them. */
export class QueuedExporter implements Destination {
  readonly id: string;
  readonly queues: readonly Queue[];
  readonly #options: QueuedExporterOptions;
  readonly #senders: Sender[];
  #trimming = false;

  constructor(options: QueuedExporterOptions) {
    const { id, local, settings, policies } = options;
    const { num_consumers, queue_size, max_size } = settings.sending_queue;
    this.id = id;
    this.#options = options;
    this.queues = SIGNALS.map((signal) => options.queues.for(id, signal));
    const mergeBytes = settings.max_request_bytes ?? (local ? LOCAL_MERGE_BYTES : DEFAULT_REQUEST_BYTES);
    // Data that is left to gather must never be what fills the queue.
    const mayGather = local && queue_size === undefined && mergeBytes < SHARE_OF_EACH_SIGNAL * max_size;
    const shared = {
      ...options,
      exporter: local ? oneAtATime(options.exporter) : options.exporter,
      retry: settings.retry_on_failure,
      consumers: local ? 1 : num_consumers,
      mergeBytes,
      gatherMs: mayGather ? LOCAL_GATHER_MS : 0,
      maxUnservedBytes: () => Math.min(this.capacityBytes / 4, MAX_UNSERVED_BYTES),
    };
    this.#senders = this.queues.map((queue) => new Sender({ ...shared, queue, policy: policies.get(queue.signal)! }));
  }

  get failure(): string | undefined {
    return this.#senders.find(({ failure }) => failure !== undefined)?.failure;
  }

  get capacityBytes(): number {
    return Math.min(this.#options.settings.sending_queue.max_size, this.#options.maxBytes());
  }

  /** Whether senders of this signal must wait for this destination. */
  pushesBack(signal: Signal): boolean {
    if (this.#options.settings.sending_queue.when_full !== "push_back") return false;
    const isFull = (queues: readonly Queue[], share: number): boolean => {
      const { bytes, units } = this.#excess(queues, share);
      const droppable = queues.flatMap((queue) => this.#droppableIn(queue));
      return bytes >= sumOf(droppable, (table) => table.bytes) || units >= 0;
    };
    return isFull(this.queues, 1) && isFull([this.#options.queues.for(this.id, signal)], SHARE_OF_EACH_SIGNAL);
  }

  take(batch: Batch, encoded: () => Uint8Array, transaction: Transaction): void {
    const { queues, policies, local, settings } = this.#options;
    const { max_attribute_bytes, max_request_bytes = local ? Infinity : DEFAULT_REQUEST_BYTES } = settings;
    const queue = queues.for(this.id, batch.signal);
    const own = max_attribute_bytes ? limitAttributes(decodeOwn(batch.signal, encoded()), max_attribute_bytes) : batch;
    const whole = own === batch ? { body: encoded(), items: countItems(batch) } : pieceOf(own);
    const policy = policies.get(batch.signal)!.id;
    for (const piece of piecesWithin(own, whole, max_request_bytes)) queue.append(transaction, { ...piece, policy });
    queue.count(transaction, "queued", whole.items);
    const canDrop = this.queues.some((one) => this.#droppableIn(one).length > 0);
    if (canDrop) transaction.afterCommit(() => void this.#trim());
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

  /** The tables that lose their oldest entries when the queue is full. */
  #droppableIn({ signal, waiting, parked }: Queue): QueueTable[] {
    if (this.#options.settings.sending_queue.when_full === "drop_oldest") return [waiting, parked];
    return this.#options.madeOfTraces.includes(signal) ? [parked] : [];
  }

  /** How far these queues are past a share of `max_size` and of `queue_size`. Unserved data has a limit of its own. */
  #excess(queues: readonly Queue[], share = 1): { bytes: number; units: number } {
    const { queue_size, sizer } = this.#options.settings.sending_queue;
    const unitsIn = ({ waiting }: Queue): number =>
      sizer === "requests" ? waiting.entries.size : sizer === "bytes" ? waiting.bytes : itemsIn(waiting.entries);
    return {
      bytes: sumOf(queues, ({ bytes }) => bytes) - share * this.capacityBytes,
      units: queue_size === undefined ? -Infinity : sumOf(queues, unitsIn) - share * queue_size,
    };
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

  /** Drops the oldest entries of all droppable tables, until both limits are met. Returns the number of items. */
  async #dropOldest(): Promise<number> {
    let { bytes, units } = this.#excess(this.queues);
    const cursors = this.queues.flatMap((queue) =>
      this.#droppableIn(queue).map((table) => {
        const rest = table.entries.values();
        return { queue, table, rest, head: rest.next().value, chosen: [] as Queued[] };
      }),
    );
    while (bytes > 0 || units > 0) {
      const [oldest] = cursors
        .filter(({ head, table, queue }) => head && (bytes > 0 || table === queue.waiting))
        .sort((a, b) => a.head!.sequence - b.head!.sequence);
      if (!oldest?.head) break;
      // An entry that is being sent counts as gone too, or newer data would be dropped in its place.
      oldest.chosen.push(oldest.head);
      const size = { requests: 1, bytes: oldest.head.bytes, items: itemsIn([oldest.head]) };
      bytes -= size.bytes;
      if (oldest.table === oldest.queue.waiting) units -= size[this.#options.settings.sending_queue.sizer];
      oldest.head = oldest.rest.next().value;
    }
    const counts = await Promise.all(
      cursors.map(({ queue, table, chosen }) => queue.drop(table, chosen, "queue_full")),
    );
    const items = sumOf(counts, Number);
    if (items > 0) this.#options.logger.warn("the queue is full; dropped its oldest data", { items });
    return items;
  }
}

/** The three signals have a sender each, and a local exporter must not see their requests overlap. */
function oneAtATime(exporter: Exporter): Exporter {
  const inTurn = mutex();
  return { send: (request) => inTurn(() => exporter.send(request)) };
}
