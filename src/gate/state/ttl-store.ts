import { LRUCache } from "lru-cache";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Clock } from "../../sdk/components/context.ts";
import type { SharedDatabase } from "./shared-database.ts";

export interface StoreOptions {
  readonly database: SharedDatabase;
  readonly clock: Clock;
}

interface TtlStoreOptions extends StoreOptions {
  /** Told of a record that had to make room before its time. */
  readonly onEvict?: (key: string, expiresMs: number) => void;
  /** Told of a record that is removed because its time has come. */
  readonly onExpire?: (key: string) => void;
}

/** `sequence` counts the store's writes. */
type Stored<T> = [sequence: number, expiresMs: number, value: T];

interface Totals {
  sequence: number;
  bytes: number;
}

/** What the seals, the index and LMDB add to a record. */
const OVERHEAD_BYTES = 400;
const MAX_UNSAVED_RECORDS = 4096;
/** A sweep holds the write lock, so a long backlog is removed over several. */
const MAX_EXPIRIES_PER_SWEEP = 10_000;
const ORDINAL_LENGTH = ordinal(0).length;

class DamagedRecord extends Error {
  override readonly name = "DamagedRecord";
}

/**
 * JSON records that expire, bounded by bytes. When it is full, those that expire soonest go.
 *
 * `NAME+KEY` holds a record, `NAME>EXPIRY KEY` its size, and `NAME=` the totals.
 */
export class TtlStore<T> {
  readonly #name: string;
  readonly #maxBytes: number;
  readonly #options: TtlStoreOptions;
  /** Records that could not be written. They still count in this process. */
  readonly #unsaved = new LRUCache<string, Stored<T>>({ max: MAX_UNSAVED_RECORDS });

  constructor(name: string, maxBytes: number, options: TtlStoreOptions) {
    this.#name = name;
    this.#maxBytes = maxBytes;
    this.#options = options;
  }

  /** `ifDamaged` stands in for a record that is there and cannot be read. */
  get(key: string, ifDamaged?: T): T | undefined {
    let isDamaged = false;
    const read = (database: SealedDatabase): Stored<T> | undefined => {
      if (!database.has(this.#recordKey(key))) return undefined;
      // It stays set if the read throws.
      isDamaged = true;
      const stored = database.getJson<Stored<T>>(this.#recordKey(key));
      if (!stored) throw new DamagedRecord();
      isDamaged = false;
      return stored;
    };
    const stored = this.#unsaved.get(key) ?? this.#options.database.read(read);
    if (isDamaged) return ifDamaged;
    return stored && stored[1] > this.#options.clock() ? stored[2] : undefined;
  }

  /** The stored keys with this prefix that come after a key, in order. Some may have expired. */
  keys(prefix = "", after = prefix): string[] {
    const read = (database: SealedDatabase): string[] =>
      Array.from(database.keys(this.#recordKey(prefix), `${this.#recordKey(after)} `), (key) =>
        key.slice(this.#name.length + 1),
      );
    return this.#options.database.read(read) ?? [];
  }

  firstKey(prefix: string): string | undefined {
    return this.#options.database.read((database) => {
      const [first] = database.keys(this.#recordKey(prefix));
      return first?.slice(this.#name.length + 1);
    });
  }

  put(key: string, value: T, expiresMs: number): void {
    this.#unsaved.delete(key);
    const put = (database: SealedDatabase, totals: Totals): void => {
      this.#remove(database, totals, key);
      this.#add(database, totals, key, [++totals.sequence, expiresMs, value]);
    };
    this.#write(put, () => this.#unsaved.set(key, [0, expiresMs, value]));
  }

  /** Stores a record under the prefix and a number that sorts after all earlier ones, and returns that key. */
  append(prefix: string, value: T, expiresMs: number, onFailure: () => void): string | undefined {
    let key: string | undefined;
    this.#write((database, totals) => {
      key = prefix + ordinal(++totals.sequence);
      this.#add(database, totals, key, [totals.sequence, expiresMs, value]);
    }, onFailure);
    return key;
  }

  remove(key: string): void {
    this.#unsaved.delete(key);
    this.#write((database, totals) => this.#remove(database, totals, key));
  }

  /** Removes what has expired. */
  sweep(): void {
    const { database, clock } = this.#options;
    const isDue = (from: SealedDatabase): boolean => (this.#soonest(from)?.expiresMs ?? Infinity) <= clock();
    if (!database.read((from) => isDue(from) || from.has(`${this.#name}#`))) return;
    this.#write((from, totals) => {
      for (let count = 0; count < MAX_EXPIRIES_PER_SWEEP && isDue(from); count++) this.#removeSoonest(from, totals);
    });
  }

  #recordKey(key: string): string {
    return `${this.#name}+${key}`;
  }

  #indexKey(key: string, expiresMs: number): string {
    return `${this.#name}>${ordinal(Math.ceil(expiresMs))} ${key}`;
  }

  #write(work: (database: SealedDatabase, totals: Totals) => void, onFailure?: () => void): void {
    this.#options.database.write((database) => {
      // Version 0.1.0 wrote the same records, with an index under `@` and totals under `#`.
      const stored = database.has(`${this.#name}#`) ? undefined : database.getJson<Totals>(`${this.#name}=`);
      const totals = stored ?? this.#reindex(database);
      work(database, totals);
      while (totals.bytes > this.#maxBytes) this.#removeSoonest(database, totals);
      database.putJson(`${this.#name}=`, totals);
    }, onFailure);
  }

  #add(database: SealedDatabase, totals: Totals, key: string, stored: Stored<T>): void {
    const body = Buffer.from(JSON.stringify(stored));
    database.put(this.#recordKey(key), body);
    database.putJson(this.#indexKey(key, stored[1]), OVERHEAD_BYTES + body.length);
    totals.bytes += OVERHEAD_BYTES + body.length;
  }

  #remove(database: SealedDatabase, totals: Totals, key: string, knownExpiryMs?: number): void {
    const expiresMs = knownExpiryMs ?? database.getJson<Stored<T>>(this.#recordKey(key))?.[1];
    database.remove(this.#recordKey(key));
    if (expiresMs === undefined) return;
    totals.bytes -= database.getJson<number>(this.#indexKey(key, expiresMs)) ?? 0;
    database.remove(this.#indexKey(key, expiresMs));
  }

  #soonest(database: SealedDatabase): { key: string; expiresMs: number } | undefined {
    const [first] = database.keys(`${this.#name}>`);
    const entry = first?.slice(this.#name.length + 1);
    if (entry === undefined) return undefined;
    return { key: entry.slice(ORDINAL_LENGTH + 1), expiresMs: Number.parseInt(entry, 16) };
  }

  #removeSoonest(database: SealedDatabase, totals: Totals): void {
    const soonest = this.#soonest(database);
    if (!soonest) return void (totals.bytes = 0);
    const { key, expiresMs } = soonest;
    this.#remove(database, totals, key, expiresMs);
    if (expiresMs > this.#options.clock()) this.#options.onEvict?.(key, expiresMs);
    else this.#options.onExpire?.(key);
  }

  /** Builds the index and the totals from the records. */
  #reindex(database: SealedDatabase): Totals {
    const totals = { sequence: 0, bytes: 0 };
    for (const mark of "#@>") for (const key of Array.from(database.keys(this.#name + mark))) database.remove(key);
    for (const key of this.keys()) {
      const stored = database.getJson<Stored<T>>(this.#recordKey(key));
      if (!stored) continue;
      totals.sequence = Math.max(totals.sequence, stored[0]);
      this.#add(database, totals, key, stored);
    }
    return totals;
  }
}
