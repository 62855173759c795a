import { LRUCache } from "lru-cache";
import type { Database } from "../../platform/store/database.ts";
import { ordinal } from "../../platform/store/sealed-database.ts";
import type { Sealer } from "../../platform/store/sealed-record.ts";
import type { Clock } from "../../sdk/components/context.ts";
import { DamagedRecord } from "./records.ts";

export interface ShelfOptions {
  /** Undefined where the file could not be opened. */
  readonly database: Database | undefined;
  readonly sealer: Sealer;
  readonly clock: Clock;
  /** Told of each read or write that fails. If it returns, the shelf carries on within this process. */
  readonly onFault: (error: unknown) => void;
}

/** Writes are numbered, and leave in that order. */
interface Ledger {
  first: number;
  next: number;
  bytes: number;
  /** When write `first` expires. */
  dueMs: number;
}
type Stored<T> = [write: number, expiresMs: number, value: T];
type Receipt = [keys: string[], expiresMs: number, bytes: number];

/** What the seals, the receipt and LMDB add to a record. */
const OVERHEAD_BYTES = 400;
const APPENDED = -1;
/** So that no single call pays for a long backlog. */
const MAX_EXPIRIES_PER_WRITE = 2;
/** Appended records share one receipt, which saves most of what a write costs. */
const [RECORDS_PER_RECEIPT, BYTES_PER_RECEIPT] = [32, 2 ** 18];
const MAX_LOCAL_RECORDS = 4096;

const expiryIn = (appendedKey: string): number => Number.parseInt(appendedKey.slice(-ordinal(0).length), 16);

/** Sealed JSON records that expire, bounded by bytes, and shared between processes. When full, the oldest go. */
export class Shelf<T> {
  readonly #name: string;
  readonly #maxBytes: number;
  readonly #options: ShelfOptions;
  /** What could not be stored. */
  readonly #local = new LRUCache<string, Stored<T>>({ max: MAX_LOCAL_RECORDS });
  #unfiled: Receipt = [[], 0, 0];
  #isWriting = false;

  constructor(name: string, maxBytes: number, options: ShelfOptions) {
    this.#name = name;
    this.#maxBytes = maxBytes;
    this.#options = options;
  }

  /** `ifDamaged` stands in for a record that may be there and cannot be read. */
  get(key: string, ifDamaged?: T): T | undefined {
    let stored = this.#local.get(key);
    try {
      if (!this.#isWriting) this.#options.database?.resetReadTxn();
      stored ??= this.#read<Stored<T>>(`+${key}`);
    } catch (error) {
      this.#options.onFault(error);
      return ifDamaged;
    }
    return stored && stored[1] > this.#options.clock() ? stored[2] : undefined;
  }

  /** The stored keys with this prefix, in order, those that have just expired included. */
  keys(prefix = ""): string[] {
    const at = `${this.#name}+`;
    const range = { start: `${at}${prefix} `, end: `${at}${prefix}~` };
    const read = (database: Database): string[] => {
      if (!this.#isWriting) database.resetReadTxn();
      return Array.from(database.getKeys(range), (key) => key.slice(at.length));
    };
    return this.#attempt(read) ?? [];
  }

  put(key: string, value: T, expiresMs: number): void {
    const isStored = this.#write((database) => {
      this.#file(database, (write) => [[key], expiresMs, this.#store(database, `+${key}`, [write, expiresMs, value])]);
      return true;
    });
    if (isStored) this.#local.delete(key);
    else this.#local.set(key, [0, expiresMs, value]);
  }

  /** Stores a record under the prefix and its time of expiry. */
  append(prefix: string, value: T, expiresMs: number): void {
    const key = prefix + ordinal(Math.ceil(expiresMs));
    this.#write((database) => {
      const [keys, , bytes] = this.#unfiled;
      const added = this.#store(database, `+${key}`, [APPENDED, expiresMs, value]);
      this.#unfiled = [[...keys, key], expiresMs, bytes + added];
      if (keys.length + 1 >= RECORDS_PER_RECEIPT || bytes + added >= BYTES_PER_RECEIPT) this.fileAppended();
    });
  }

  fileAppended(): void {
    const receipt = this.#unfiled;
    this.#unfiled = [[], 0, 0];
    if (receipt[0].length > 0) this.#write((database) => this.#file(database, () => receipt));
  }

  /** For a shelf that is only appended to: a process that was killed leaves its last records with no receipt. */
  removeStrays(): void {
    const nowMs = this.#options.clock();
    const expired = this.keys().filter((key) => expiryIn(key) <= nowMs);
    this.#write((database) => expired.forEach((key) => database.removeSync(`${this.#name}+${key}`)));
  }

  remove(key: string): void {
    this.#local.delete(key);
    this.#write((database) => database.removeSync(`${this.#name}+${key}`));
  }

  /** Runs `work` once, while no other process writes. */
  exclusively<Result>(work: () => Result): Result {
    let outcome: { result: Result } | { error: unknown } | undefined;
    const run = (): void => {
      try {
        outcome = { result: work() };
      } catch (error) {
        outcome = { error };
      }
    };
    this.#write(run);
    if (!outcome) return work();
    if ("error" in outcome) throw outcome.error;
    return outcome.result;
  }

  /** Removes everything that has expired. */
  sweep(): void {
    this.fileAppended();
    this.#write((database) => {
      const ledger = this.#ledger(database);
      if (ledger.first === ledger.next || ledger.dueMs > this.#options.clock()) return;
      this.#evict(database, ledger, Infinity);
      this.#store(database, "#", ledger);
    });
  }

  #attempt<Result>(work: (database: Database) => Result): Result | undefined {
    const { database, onFault } = this.#options;
    try {
      return database && work(database);
    } catch (error) {
      onFault(error);
      return undefined;
    }
  }

  #write<Result>(work: (database: Database) => Result): Result | undefined {
    if (this.#isWriting) return this.#attempt(work);
    this.#isWriting = true;
    try {
      return this.#attempt((database) => database.transactionSync(() => work(database)));
    } finally {
      this.#isWriting = false;
    }
  }

  #file(database: Database, receiptFor: (write: number) => Receipt): void {
    const ledger = this.#ledger(database);
    const write = ledger.next++;
    const receipt = receiptFor(write);
    this.#store(database, `@${ordinal(write)}`, receipt);
    ledger.bytes += receipt[2];
    if (ledger.first === write) ledger.dueMs = receipt[1];
    this.#evict(database, ledger, MAX_EXPIRIES_PER_WRITE);
    this.#store(database, "#", ledger);
  }

  #evict(database: Database, ledger: Ledger, maxExpiries: number): void {
    const nowMs = this.#options.clock();
    const isFull = (): boolean => ledger.bytes > this.#maxBytes;
    for (let count = 0; ledger.first < ledger.next; count++, ledger.first++) {
      if (!isFull() && (ledger.dueMs > nowMs || count >= maxExpiries)) return;
      const [keys = [], expiresMs = 0, bytes = 0] = this.#readOrSkip<Receipt>(`@${ordinal(ledger.first)}`) ?? [];
      ledger.dueMs = expiresMs;
      if (!isFull() && expiresMs > nowMs) return;
      database.removeSync(`${this.#name}@${ordinal(ledger.first)}`);
      ledger.bytes -= bytes;
      // A record that was put again belongs to its later receipt.
      const latest = keys.length === 1 ? this.#readOrSkip<Stored<T>>(`+${keys[0]}`)?.[0] : undefined;
      if ((latest ?? APPENDED) <= ledger.first) for (const key of keys) database.removeSync(`${this.#name}+${key}`);
    }
    ledger.bytes = 0;
  }

  /** Where the ledger is missing or damaged, the receipts say the same. */
  #ledger(database: Database): Ledger {
    const stored = this.#readOrSkip<Ledger>("#");
    if (stored) return stored;
    const ledger = { first: 0, next: 0, bytes: 0, dueMs: 0 };
    for (const key of database.getKeys({ start: `${this.#name}@`, end: `${this.#name}@~` })) {
      const write = Number.parseInt(key.slice(this.#name.length + 1), 16);
      if (ledger.next === 0) ledger.first = write;
      ledger.next = write + 1;
      ledger.bytes += this.#readOrSkip<Receipt>(key.slice(this.#name.length))?.[2] ?? 0;
    }
    return ledger;
  }

  #store(database: Database, place: string, value: Stored<T> | Receipt | Ledger): number {
    const body = Buffer.from(JSON.stringify(value));
    database.putSync(this.#name + place, this.#options.sealer.seal(this.#name + place, body));
    return OVERHEAD_BYTES + body.length;
  }

  #read<Value>(place: string): Value | undefined {
    const record = this.#options.database?.getBinary(this.#name + place);
    if (!record) return undefined;
    const body = this.#options.sealer.open(this.#name + place, record);
    if (!body) throw new DamagedRecord();
    return JSON.parse(body.toString()) as Value;
  }

  #readOrSkip<Value>(place: string): Value | undefined {
    try {
      return this.#read(place);
    } catch (error) {
      if (error instanceof DamagedRecord) return undefined;
      throw error;
    }
  }
}
