import type { Signal } from "../../base/model/batch.ts";
import type { Piece } from "../../base/otlp/pieces.ts";
import { sumOf } from "../../base/util/sum.ts";
import { Transaction, type Entry, type Journal, type Table } from "../../platform/store/journal.ts";
import { accountKey, PIPELINES, readAccounts, type Account } from "./accounts.ts";

const MOVE_BYTES = 2 ** 24;
const MAX_REASON_LENGTH = 200;
/** Starts the name under which a receiver parks what it cannot read. No component id has a colon in its type. */
export const RECEIVER_PREFIX = "receiver:";

type QueueMeta = [items: number, parkedBecause?: string, policy?: string];
export type QueueTable = Table<QueueMeta>;
export type Queued = Entry<QueueMeta>;
type OnCommit = (entry: Queued) => void;

export interface StoredPiece extends Piece {
  /** The id of the privacy policy that it has passed. Version 0.1.0 stored none. */
  readonly policy?: string | undefined;
}

export const itemsIn = (entries: Iterable<Queued>): number => sumOf(entries, ({ meta: [items] }) => items);

/** What waits for one destination, and what it has refused, for one signal. */
export class Queue {
  readonly exporter: string;
  readonly signal: Signal;
  readonly waiting: QueueTable;
  readonly parked: QueueTable;
  /** The newest of what was refused because the destination does not serve this signal. */
  readonly unserved: QueueTable;
  /** Entries that are being sent or removed. Nobody else may touch them, or they would be counted twice. */
  readonly busy = new Set<Queued>();
  /** Called when entries have joined `waiting`. */
  onArrival: () => void = () => {};
  /** Entries that this process rewrote and has still to deliver, with the sequence number that their data first had. */
  readonly #firstSequences = new Map<Queued, number>();
  readonly #journal: Journal;

  constructor(journal: Journal, exporter: string, signal: Signal) {
    this.#journal = journal;
    this.exporter = exporter;
    this.signal = signal;
    this.waiting = journal.table(`queue ${exporter} ${signal}`);
    this.parked = journal.table(`parked ${exporter} ${signal}`);
    this.unserved = journal.table(`unserved ${exporter} ${signal}`);
  }

  get tables(): QueueTable[] {
    return [this.waiting, this.parked, this.unserved];
  }

  /** What counts against the destination's `max_size`. */
  get bytes(): number {
    return this.waiting.bytes + this.parked.bytes;
  }

  /** All that was queued before this sequence number has been delivered, dropped, or set aside for good. */
  get oldestSequence(): number {
    let oldest = this.waiting.entries.values().next().value?.sequence ?? Infinity;
    for (const first of this.#firstSequences.values()) oldest = Math.min(oldest, first);
    return oldest;
  }

  count(transaction: Transaction, account: Account, items: number): void {
    transaction.count(accountKey(this.exporter, this.signal, account), items);
  }

  /** For a new entry that holds data from these entries. The result lets it keep their place in `oldestSequence`. */
  successorOf(entries: readonly Queued[]): OnCommit {
    const first = entries.reduce((min, one) => Math.min(min, this.#firstSequences.get(one) ?? one.sequence), Infinity);
    return (entry) => this.#firstSequences.set(entry, first);
  }

  append(transaction: Transaction, piece: StoredPiece, onCommit?: OnCommit): void {
    this.put(transaction, this.waiting, piece, "", onCommit);
  }

  put(transaction: Transaction, table: QueueTable, piece: StoredPiece, because: string, onCommit?: OnCommit): void {
    const { items, policy = "", body } = piece;
    transaction.put(table, [items, because.slice(0, MAX_REASON_LENGTH), policy], body, onCommit);
    if (table === this.waiting) transaction.afterCommit(() => this.onArrival());
  }

  takeOut(transaction: Transaction, table: QueueTable, entry: Queued): void {
    transaction.remove(table, entry);
    if (this.#firstSequences.has(entry)) transaction.afterCommit(() => this.#firstSequences.delete(entry));
  }

  /** Undefined for a damaged record, which the transaction then counts as dropped. */
  read(transaction: Transaction, { key, meta: [items, , policy] }: Queued): StoredPiece | undefined {
    const body = this.#journal.store.get(key);
    if (!body) this.count(transaction, "dropped:damaged", items);
    return body && { body, items, policy: policy || undefined };
  }

  /** Puts parked or unserved data back in the queue. Returns the number of items. */
  retry(table: QueueTable): Promise<number> {
    return this.#rewrite(table, (transaction, piece, entry) =>
      this.append(transaction, piece, this.successorOf([entry])),
    );
  }

  /** Hands everything over to another destination. What is parked stays parked. Returns the number of items. */
  async moveTo(other: Queue): Promise<number> {
    let moved = 0;
    for (const [index, table] of this.tables.entries()) {
      moved += await this.#rewrite(table, (transaction, piece, { meta: [, because = ""] }) => {
        other.put(transaction, other.tables[index]!, piece, because);
        other.count(transaction, "queued", piece.items);
        this.count(transaction, "queued", -piece.items);
      });
    }
    return moved;
  }

  /** Removes entries, and counts them as dropped for this reason. Returns the number of items. */
  drop(table: QueueTable, entries: readonly Queued[], reason: string): Promise<number> {
    return this.#remove(table, entries, (transaction, { meta: [items] }) =>
      this.count(transaction, `dropped:${reason}`, items),
    );
  }

  /** Takes out all of a table, a few megabytes at a time, and lets `put` store each piece elsewhere. */
  async #rewrite(table: QueueTable, put: (transaction: Transaction, piece: StoredPiece, entry: Queued) => void) {
    const entries = [...table.entries];
    let items = 0;
    while (entries.length > 0) {
      let bytes = 0;
      const end = entries.findIndex((entry) => (bytes += entry.bytes) > MOVE_BYTES) + 1 || entries.length;
      items += await this.#remove(table, entries.splice(0, end), (transaction, entry) => {
        const piece = this.read(transaction, entry);
        if (piece) put(transaction, piece, entry);
      });
    }
    return items;
  }

  async #remove(table: QueueTable, wanted: readonly Queued[], each: (transaction: Transaction, entry: Queued) => void) {
    const entries = wanted.filter((entry) => table.entries.has(entry) && !this.busy.has(entry));
    if (entries.length === 0) return 0;
    const transaction = new Transaction();
    for (const entry of entries) {
      this.busy.add(entry);
      this.takeOut(transaction, table, entry);
      each(transaction, entry);
    }
    try {
      await this.#journal.commit(transaction);
    } finally {
      for (const entry of entries) this.busy.delete(entry);
    }
    return itemsIn(entries);
  }
}

/** Every queue in the store, including those of exporters that the config no longer has. */
export class Queues {
  readonly #journal: Journal;
  readonly #byName = new Map<string, Queue>();

  constructor(journal: Journal) {
    this.#journal = journal;
    for (const name of journal.tables.keys()) {
      const [kind, exporter, signal] = name.split(" ");
      if (kind === "queue" || kind === "parked" || kind === "unserved") this.for(exporter!, signal as Signal);
    }
    for (const { owner, signal } of readAccounts(journal.counts)) if (owner !== PIPELINES) this.for(owner, signal);
  }

  get all(): Queue[] {
    return [...this.#byName.values()];
  }

  for(exporter: string, signal: Signal): Queue {
    let queue = this.#byName.get(`${exporter} ${signal}`);
    if (!queue) this.#byName.set(`${exporter} ${signal}`, (queue = new Queue(this.#journal, exporter, signal)));
    return queue;
  }

  /** Whether anything has been queued for this exporter, in this run or an earlier one. */
  hasQueuedFor(exporter: string): boolean {
    return readAccounts(this.#journal.counts).some(({ owner }) => owner === exporter);
  }

  /** Gives one exporter's data to another. Returns the number of items. */
  async move(from: string, to: string): Promise<number> {
    let items = 0;
    for (const queue of this.all) if (queue.exporter === from) items += await queue.moveTo(this.for(to, queue.signal));
    return items;
  }
}
