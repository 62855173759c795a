import type { Signal } from "../../base/model/batch.ts";
import type { Piece } from "../../base/otlp/pieces.ts";
import { Change, type Entry, type Journal, type Table } from "../../platform/store/journal.ts";
import { accountKey, type Account } from "./accounts.ts";

const MOVE_BYTES = 2 ** 24;
/** Starts the name under which a receiver parks what it cannot read. No component id has a colon in its type. */
export const RECEIVER_PREFIX = "receiver:";

export type QueueMeta = [items: number, parkedBecause?: string];
export type Queued = Entry<QueueMeta>;

export const itemsIn = (entries: Iterable<Queued>): number => {
  let items = 0;
  for (const { meta } of entries) items += meta[0];
  return items;
};

/** What waits for one destination, and what it has refused, for one signal. */
export class Queue {
  readonly exporter: string;
  readonly signal: Signal;
  readonly waiting: Table<QueueMeta>;
  readonly parked: Table<QueueMeta>;
  /** Entries that are being sent or removed. Nobody else may touch them, or they would be counted twice. */
  readonly busy = new Set<Queued>();
  /** Called when entries have joined `waiting`. */
  onArrival: () => void = () => {};
  /** What an attempt of this process has left undelivered, with the sequence number that it first had. */
  readonly #owed = new Map<Queued, number>();
  readonly #journal: Journal;

  constructor(journal: Journal, exporter: string, signal: Signal) {
    this.#journal = journal;
    this.exporter = exporter;
    this.signal = signal;
    this.waiting = journal.table(`queue ${exporter} ${signal}`);
    this.parked = journal.table(`parked ${exporter} ${signal}`);
  }

  count(change: Change, account: Account, items: number): void {
    change.count(accountKey(this.exporter, this.signal, account), items);
  }

  /** All that was queued before this sequence number has been delivered, dropped, or parked for a fault of its own. */
  get oldestSequence(): number {
    let oldest = this.waiting.entries.values().next().value?.sequence ?? Infinity;
    for (const first of this.#owed.values()) oldest = Math.min(oldest, first);
    return oldest;
  }

  /** The `committed` for a new entry that carries on what is undelivered of these. */
  owing(from: readonly Queued[]): (entry: Queued) => void {
    const first = from.reduce((min, entry) => Math.min(min, this.#owed.get(entry) ?? entry.sequence), Infinity);
    return (entry) => this.#owed.set(entry, first);
  }

  takeOut(change: Change, table: Table<QueueMeta>, entry: Queued): void {
    change.remove(table, entry);
    if (this.#owed.has(entry)) change.afterCommit(() => this.#owed.delete(entry));
  }

  append(change: Change, { body, items }: Piece, committed?: (entry: Queued) => void): void {
    change.put(this.waiting, [items], body, committed);
    change.afterCommit(() => this.onArrival());
  }

  park(change: Change, { body, items }: Piece, because: string, committed?: (entry: Queued) => void): void {
    change.put(this.parked, [items, because.slice(0, 200)], body, committed);
  }

  /** Undefined for a damaged record, which the change then counts as dropped. */
  read(change: Change, entry: Queued): Piece | undefined {
    const body = this.#journal.store.get(entry.key);
    if (!body) this.count(change, "dropped:damaged", entry.meta[0]);
    return body && { body, items: entry.meta[0] };
  }

  /** Puts all parked data back in line. Returns the number of items. */
  async retryParked(): Promise<number> {
    const entries = [...this.parked.entries];
    let moved = 0;
    while (entries.length > 0) {
      let bytes = 0;
      const end = entries.findIndex((entry) => (bytes += entry.bytes) > MOVE_BYTES) + 1 || entries.length;
      moved += await this.#remove(this.parked, entries.splice(0, end), (change, entry) => {
        const piece = this.read(change, entry);
        if (piece) this.append(change, piece, this.owing([entry]));
      });
    }
    return moved;
  }

  /** Returns the number of items. */
  drop(table: Table<QueueMeta>, entries: readonly Queued[], reason: string): Promise<number> {
    return this.#remove(table, entries, (change, { meta }) => this.count(change, `dropped:${reason}`, meta[0]));
  }

  async #remove(table: Table<QueueMeta>, wanted: readonly Queued[], each: (change: Change, entry: Queued) => void) {
    const entries = wanted.filter((entry) => table.entries.has(entry) && !this.busy.has(entry));
    if (entries.length === 0) return 0;
    const change = new Change();
    for (const entry of entries) {
      this.busy.add(entry);
      this.takeOut(change, table, entry);
      each(change, entry);
    }
    try {
      await this.#journal.commit(change);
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
      if (kind === "queue" || kind === "parked") this.for(exporter!, signal as Signal);
    }
  }

  get all(): Queue[] {
    return [...this.#byName.values()];
  }

  for(exporter: string, signal: Signal): Queue {
    let queue = this.#byName.get(`${exporter} ${signal}`);
    if (!queue) this.#byName.set(`${exporter} ${signal}`, (queue = new Queue(this.#journal, exporter, signal)));
    return queue;
  }
}
