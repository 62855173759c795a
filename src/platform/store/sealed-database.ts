import { renameSync } from "node:fs";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { mutex } from "../../base/util/mutex.ts";
import { syncFolder } from "./data-files.ts";
import { commitBatch, dropFreePageList, openDatabase, peek, removeDatabase, type Database } from "./database.ts";
import type { Sealer } from "./sealed-record.ts";
import type { Write } from "./store.ts";

/** How much `compact` copies before it lets other work go on. */
const SLICE_BYTES = 2 ** 22;
const SLICE_RECORDS = 1000;
const MAX_PASSES = 10;

export { ordinal } from "./store.ts";

/**
 * Ordered keys with encrypted ("sealed") values, in one LMDB file. Each kind of data that spanward stores has one of
 * these. Several processes may have it open, and their writes take turns.
 */
export class SealedDatabase {
  readonly path: string;
  /** When a record was first removed since the last compaction, by `performance.now`. Its bytes may still be in the file. */
  staleSince: number | undefined;
  readonly #sealer: Sealer;
  /** Prevents a `commit` while the file is being closed and reopened. */
  readonly #exclusively = mutex();
  #database: Database;
  /** The keys that were written since a running compaction began. */
  #written: Set<string> | undefined;
  #compaction: Promise<unknown> | undefined;
  #isClosing = false;

  constructor(database: Database, sealer: Sealer) {
    this.path = database.path;
    this.#database = database;
    this.#sealer = sealer;
  }

  /** Everything in `change` is committed and flushed together, or not at all if it throws. */
  transaction<T>(change: () => T): T {
    return this.#database.transactionSync(change);
  }

  /** A transaction that is flushed off the main thread. */
  commit(writes: readonly Write[]): Promise<void> {
    return this.#exclusively(async () => {
      const sealed = writes.map(([key, body]) => [key, body && this.#sealer.seal(key, body)] as const);
      await commitBatch(this.#database, sealed);
      this.refresh();
      for (const [key, body] of writes) this.#noteWrite(key, !body);
    });
  }

  /**
   * Lets later reads see what other processes have committed. Otherwise that takes until the next turn of the event
   * loop.
   */
  refresh(): void {
    this.#database.resetReadTxn();
  }

  keys(prefix = "", start = prefix): Iterable<string> {
    return this.#database.getKeys(start ? { start, end: `${prefix}~` } : {});
  }

  has(key: string): boolean {
    return this.#database.doesExist(key);
  }

  /** Undefined when the value is missing, or is not as it was written. */
  get(key: string): Buffer | undefined {
    const record = this.peekSealed(key);
    return record && this.#sealer.open(key, record);
  }

  getJson<T>(key: string): T | undefined {
    const body = this.get(key);
    return body && (JSON.parse(body.toString()) as T);
  }

  /** The record still encrypted, for finding out why `get` cannot open it. It is valid only until the next read. */
  peekSealed(key: string): Buffer | undefined {
    return peek(this.#database, key);
  }

  put(key: string, body: Uint8Array): void {
    this.#database.putSync(key, this.#sealer.seal(key, body));
    this.#noteWrite(key, false);
  }

  putJson(key: string, value: unknown): void {
    this.put(key, Buffer.from(JSON.stringify(value)));
  }

  remove(key: string): void {
    this.#database.removeSync(key);
    this.#noteWrite(key, true);
  }

  /** Reopens the file, because every page that was read counts as resident memory for as long as the file stays mapped. */
  remap(): Promise<void> {
    return this.#reopen(() => dropFreePageList(this.#database));
  }

  /**
   * LMDB neither shrinks its file nor clears what was removed, so this moves the live records to a new one. Reads and
   * writes go on meanwhile. No other process may have the file open.
   */
  async compact(): Promise<void> {
    await (this.#compaction ??= this.#compact().finally(() => (this.#compaction = undefined)));
  }

  /** A compaction that is under way is given up. */
  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#compaction?.catch(() => {});
    await this.#database.close();
  }

  #noteWrite(key: string, isRemoval: boolean): void {
    this.#written?.add(key);
    if (isRemoval) this.staleSince ??= performance.now();
  }

  async #compact(): Promise<void> {
    const draftPath = `${this.path}.draft`;
    removeDatabase(draftPath);
    const draft = openDatabase(draftPath);
    const written = (this.#written = new Set<string>());
    this.staleSince = undefined;
    try {
      // Each pass copies what was written during the one before. The last copy, below, blocks the thread, so little
      // must be left for it.
      let slices = await this.#copy(this.#unwrittenKeys(written), draft);
      for (let pass = 0; pass < MAX_PASSES && slices > 1; pass++) {
        const keys = [...written];
        written.clear();
        slices = await this.#copy(keys, draft);
      }
      if (this.#isClosing) return;
      await this.#reopen(async () => {
        // Copy what changed meanwhile. There is no await before the close, so no write can slip in after this.
        draft.transactionSync(() => {
          for (const key of written) {
            const record = this.#database.getBinary(key);
            if (record) draft.putSync(key, record);
            else draft.removeSync(key);
          }
        });
        await Promise.all([draft.close(), this.#database.close()]);
        renameSync(draftPath, this.path);
        syncFolder(dirname(this.path));
      });
    } catch (error) {
      this.staleSince ??= performance.now();
      throw error;
    } finally {
      this.#written = undefined;
      await draft.close();
      removeDatabase(draftPath);
    }
  }

  /** Returns the number of slices that it took. */
  async #copy(keys: Iterable<string>, draft: Database): Promise<number> {
    let slices = 0;
    for (const slice of this.#slices(keys)) {
      await commitBatch(draft, slice);
      if (this.#isClosing) return 0;
      await this.remap();
      slices++;
    }
    return slices;
  }

  /**
   * The keys that were not written during this compaction. They are read a few at a time, since one scan would map
   * pages from all over the file at once.
   */
  *#unwrittenKeys(written: ReadonlySet<string>): Generator<string> {
    let keys = [...this.#database.getKeys({ limit: SLICE_RECORDS })];
    while (keys.length > 0) {
      yield* keys.filter((key) => !written.has(key));
      keys = [...this.#database.getKeys({ start: keys.at(-1)!, exclusiveStart: true, limit: SLICE_RECORDS })];
    }
  }

  /** These keys' records, still sealed. Each slice is read only when it is asked for. */
  *#slices(keys: Iterable<string>): Generator<[string, Buffer | undefined][]> {
    let slice: [string, Buffer | undefined][] = [];
    let bytes = 0;
    for (const key of keys) {
      const record = this.#database.getBinary(key);
      slice.push([key, record]);
      bytes += record?.length ?? 0;
      if (bytes < SLICE_BYTES && slice.length < SLICE_RECORDS) continue;
      yield slice;
      [slice, bytes] = [[], 0];
    }
    yield slice;
  }

  #reopen(beforeClosing: () => unknown): Promise<void> {
    return this.#exclusively(async () => {
      // Reads throw while the file is closed. With no write under way, closing takes only microtasks, so if it starts
      // in a new turn of the event loop, no other code runs before the file is open again.
      await setImmediate();
      try {
        await beforeClosing();
      } finally {
        await this.#database.close();
        this.#database = openDatabase(this.path);
      }
    });
  }
}
