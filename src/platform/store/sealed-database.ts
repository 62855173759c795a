import type { Database } from "./database.ts";
import type { Sealer } from "./sealed-record.ts";

/** For keys that sort by number. */
export const ordinal = (number: number): string => number.toString(16).padStart(12, "0");

/** A database whose values are all sealed. Several processes may have it open; writers take turns. */
export class SealedDatabase {
  readonly #database: Database;
  readonly #sealer: Sealer;

  constructor(database: Database, sealer: Sealer) {
    this.#database = database;
    this.#sealer = sealer;
  }

  /** Everything in `change` is committed and flushed together, or not at all if it throws. */
  transaction<T>(change: () => T): T {
    return this.#database.transactionSync(change);
  }

  /** Without this, reads within one turn of the event loop miss what other processes commit meanwhile. */
  refresh(): void {
    this.#database.resetReadTxn();
  }

  keys(prefix: string, start = prefix): Iterable<string> {
    return this.#database.getKeys({ start, end: `${prefix}~` });
  }

  has(key: string): boolean {
    return this.#database.doesExist(key);
  }

  /** Undefined when the value is missing, or is not as it was written. */
  get(key: string): Buffer | undefined {
    const record = this.#database.getBinary(key);
    return record && this.#sealer.open(key, record);
  }

  getJson<T>(key: string): T | undefined {
    const body = this.get(key);
    return body && (JSON.parse(body.toString()) as T);
  }

  put(key: string, body: Uint8Array): void {
    this.#database.putSync(key, this.#sealer.seal(key, body));
  }

  putJson(key: string, value: unknown): void {
    this.put(key, Buffer.from(JSON.stringify(value)));
  }

  remove(key: string): void {
    this.#database.removeSync(key);
  }

  close(): Promise<void> {
    return this.#database.close();
  }
}
