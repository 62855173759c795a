import { ordinal, type Store, type Write } from "./store.ts";

export const MANIFEST_KEY = "ledger";
/** What one entry costs in the index that is kept in memory. */
const INDEX_BYTES = 400;

/** Written with every commit, so that the counts agree with the data after any crash. */
export interface Manifest {
  /** The next sequence number. */
  sequence: number;
  counts: Record<string, number>;
  /** By table, the oldest sequence number still in use. Anything older found in a damaged file was already deleted. */
  floors: Record<string, number>;
}

export interface Entry<Meta> {
  readonly key: string;
  readonly sequence: number;
  readonly bytes: number;
  /** It is stored in the key, which is not encrypted, so it may hold only ids, counts and times. */
  readonly meta: Meta;
}

export function parseKey(key: string): { table: string; entry: Entry<unknown> } {
  const [table = "", sequence = "", bytes, meta = ""] = key.split("\t");
  return { table, entry: { key, sequence: parseInt(sequence, 16), bytes: Number(bytes), meta: JSON.parse(meta) } };
}

/** Records in the order they were committed. Their keys are indexed in memory, and their bodies stay in the store. */
export class Table<Meta> {
  readonly name: string;
  readonly entries = new Set<Entry<Meta>>();
  bytes = 0;

  constructor(name: string) {
    this.name = name;
  }
}

interface Put {
  table: Table<unknown>;
  meta: unknown;
  body: Uint8Array;
  committed: ((entry: Entry<never>) => void) | undefined;
}

/** Writes, deletions and counts that take effect together or not at all. */
export class Transaction {
  readonly puts: Put[] = [];
  readonly removals = new Map<Entry<unknown>, Table<unknown>>();
  readonly counts = new Map<string, number>();
  readonly callbacks: (() => void)[] = [];

  put<Meta>(table: Table<Meta>, meta: Meta, body: Uint8Array, committed?: (entry: Entry<Meta>) => void): void {
    this.puts.push({ table, meta, body, committed });
  }

  remove<Meta>(table: Table<Meta>, entry: Entry<Meta>): void {
    this.removals.set(entry, table);
  }

  count(name: string, amount: number): void {
    if (amount !== 0) this.counts.set(name, (this.counts.get(name) ?? 0) + amount);
  }

  afterCommit(callback: () => void): void {
    this.callbacks.push(callback);
  }
}

interface Waiting {
  transaction: Transaction;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** The only writer of the store. Transactions that arrive while one commit is being flushed share the next one. */
export class Journal {
  readonly store: Store;
  readonly tables = new Map<string, Table<unknown>>();
  #sequence = 0;
  #counts: Record<string, number> = {};
  #waiting: Waiting[] = [];
  #flushing: Promise<void> | undefined;

  constructor(store: Store) {
    this.store = store;
    for (const key of store.keys()) {
      if (key === MANIFEST_KEY) continue;
      const { table, entry } = parseKey(key);
      index(this.table(table), entry);
      this.#sequence = Math.max(this.#sequence, entry.sequence + 1);
    }
    const stored = store.get(MANIFEST_KEY);
    if (!stored) return;
    const manifest = JSON.parse(Buffer.from(stored).toString()) as Manifest;
    this.#sequence = Math.max(this.#sequence, manifest.sequence);
    this.#counts = manifest.counts;
  }

  /** Totals since the store was made. */
  get counts(): Readonly<Record<string, number>> {
    return this.#counts;
  }

  /** The sequence number that is given out next. Every existing entry has a lower one. */
  get nextSequence(): number {
    return this.#sequence;
  }

  get liveBytes(): number {
    let bytes = 0;
    for (const table of this.tables.values()) bytes += table.bytes;
    return bytes;
  }

  table<Meta>(name: string): Table<Meta> {
    let table = this.tables.get(name);
    if (!table) this.tables.set(name, (table = new Table(name)));
    return table as Table<Meta>;
  }

  /** The memory that a table takes. */
  residentBytes(table: Table<unknown>): number {
    return table.entries.size * INDEX_BYTES + (this.store.inMemory ? table.bytes : 0);
  }

  commit(transaction: Transaction): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ transaction, resolve, reject });
      this.#flushing ??= this.#flushAll();
    });
  }

  async close(): Promise<void> {
    await this.#flushing;
    await this.store.close(this.liveBytes);
  }

  async #flushAll(): Promise<void> {
    do {
      const group = this.#waiting;
      this.#waiting = [];
      try {
        await this.#flush(group.map(({ transaction }) => transaction));
        for (const { resolve } of group) resolve();
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    } while (this.#waiting.length > 0);
    this.#flushing = undefined;
  }

  async #flush(transactions: readonly Transaction[]): Promise<void> {
    const firstSequence = this.#sequence++;
    const counts = { ...this.#counts };
    const removed = new Map(transactions.flatMap(({ removals }) => [...removals]));
    const added = transactions.flatMap(({ puts }) => puts.map((put) => ({ put, entry: this.#entryFor(put) })));
    for (const transaction of transactions)
      for (const [name, amount] of transaction.counts) counts[name] = (counts[name] ?? 0) + amount;
    const manifest: Manifest = { sequence: this.#sequence, counts, floors: this.#floors(removed, firstSequence) };

    await this.store.commit([
      ...Array.from(removed.keys(), ({ key }): Write => [key]),
      ...added.map(({ put, entry }): Write => [entry.key, put.body]),
      [MANIFEST_KEY, Buffer.from(JSON.stringify(manifest))],
    ]);

    this.#counts = counts;
    for (const [entry, table] of removed) if (table.entries.delete(entry)) table.bytes -= entry.bytes;
    for (const { put, entry } of added) {
      index(put.table, entry);
      put.committed?.(entry as Entry<never>);
    }
    for (const { callbacks } of transactions) for (const callback of callbacks) callback();
  }

  #entryFor({ table, meta, body }: Put): Entry<unknown> {
    const sequence = this.#sequence++;
    const key = [table.name, ordinal(sequence), body.length, JSON.stringify(meta)].join("\t");
    return { key, sequence, bytes: body.length, meta };
  }

  #floors(removed: ReadonlyMap<Entry<unknown>, unknown>, whenEmpty: number): Record<string, number> {
    const floorOf = ({ entries }: Table<unknown>): number => {
      for (const entry of entries) if (!removed.has(entry)) return entry.sequence;
      return whenEmpty;
    };
    return Object.fromEntries(Array.from(this.tables.values(), (table) => [table.name, floorOf(table)]));
  }
}

function index(table: Table<unknown>, entry: Entry<unknown>): void {
  table.entries.add(entry);
  table.bytes += entry.bytes;
}
