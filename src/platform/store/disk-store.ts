import { existsSync, mkdirSync, renameSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { getSystemErrorName } from "node:util";
import type { StateFolder } from "../../base/keys/state-folder.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { Logger } from "../../sdk/components/context.ts";
import { currentDataFile, removeOtherDataFiles, syncFolder, writeNextDataFile } from "./data-files.ts";
import { commitBatch, isSound, openDatabase, peek, type Database } from "./database.ts";
import { versionedFolder } from "./format.ts";
import { MANIFEST_KEY } from "./journal.ts";
import { salvage } from "./salvage.ts";
import { keyIdOf, Sealer } from "./sealed-record.ts";
import type { Store, Write } from "./store.ts";

const FORMAT_VERSION = 1;
/** LMDB needs free pages even to delete, so it must never be left with none. */
const DISK_RESERVE_BYTES = 2 ** 25;
const DISK_CHECK_MS = 100;
/** The file is written anew only while that is quick. */
const MAX_REWRITE_BYTES = 2 ** 26;
const MIN_REWRITE_ROOM_BYTES = 2 ** 20;
const REWRITE_AFTER_MS = 600_000;
/** After a backlog has drained, its disk space is given back sooner. */
const SHRINK_AFTER_MS = 10_000;
const MAX_SLACK_BYTES = 2 ** 28;
const FAILED_WRITE_RETRY_MS = 30_000;
const REMAP_AFTER_BYTES = 2 ** 25;
/** Deleting maps pages too, and the system maps each page's neighbours with it, so bytes read are not the whole count. */
const REMAP_AFTER_MS = 1000;

/** Opens the store in the state folder, whose lock the caller holds. A damaged file is salvaged first. */
export async function openDiskStore(state: StateFolder, logger: Logger): Promise<Store> {
  const folder = versionedFolder(state.dir, "store", FORMAT_VERSION);
  const sealer = new Sealer(state.keys, "store");
  try {
    let path = currentDataFile(folder);
    if (existsSync(path) && !(await isSound(path))) path = await rebuild(path, sealer, logger);
    removeOtherDataFiles(path);
    const database = openDatabase(path);
    syncFolder(folder);
    await checkKey(database, sealer, folder);
    return new DiskStore(database, path, sealer, logger);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`cannot open the store in ${folder} (${errorCode(error)}). Check its disk and permissions.`);
  }
}

function damagedPath(folder: string, name: string): string {
  mkdirSync(join(folder, "damaged"), { recursive: true, mode: 0o700 });
  return join(folder, "damaged", `${Date.now()}-${name}`);
}

async function rebuild(path: string, sealer: Sealer, logger: Logger): Promise<string> {
  let records = 0;
  const next = await writeNextDataFile(path, async (database) => {
    records = await salvage(path, database, sealer);
  });
  const setAside = damagedPath(dirname(path), basename(path));
  renameSync(path, setAside);
  logger.error("the store was damaged; its intact records were saved and the file was set aside", {
    records,
    setAside,
  });
  return next;
}

async function checkKey(database: Database, sealer: Sealer, folder: string): Promise<void> {
  const undelivered = [...database.getKeys()].filter((key) => /^(?:held|queue|parked) /.test(key));
  const unknownKeys = new Set<number>();
  for (const name of [MANIFEST_KEY, ...undelivered]) {
    const record = peek(database, name);
    if (!record || !sealer.needsAnotherKey(record)) continue;
    // With nothing left to deliver, a new key only costs the trace memory, whose hashes it could not match anyway.
    if (undelivered.length === 0) return database.clearSync();
    // A key that only one record names may be damage to that record, which must not prevent a start.
    if (unknownKeys.has(keyIdOf(record))) {
      await database.close();
      throw new UserError(
        `${folder} holds undelivered data that was encrypted with another key. ` +
          "Put SPANWARD_KEY and the key file back as they were until that is delivered, or delete the folder to discard it.",
      );
    }
    unknownKeys.add(keyIdOf(record));
  }
}

class DiskStore implements Store {
  readonly inMemory = false;
  readonly #sealer: Sealer;
  readonly #logger: Logger;
  readonly #setAside = new Set<string>();
  #path: string;
  #inode: number;
  #database: Database;
  #bytesRead = 0;
  #mappedAt = performance.now();
  /** When a record was first deleted from this file. */
  #staleSince: number | undefined;
  #lastLook = { at: -Infinity, freeBytes: 0, fileBytes: 0 };
  /** The last commit, if the disk refused it. */
  #failed: { error: Error; bytes: number; freeBytes: number; at: number } | undefined;

  constructor(database: Database, path: string, sealer: Sealer, logger: Logger) {
    this.#database = database;
    this.#path = path;
    this.#inode = statSync(path).ino;
    this.#sealer = sealer;
    this.#logger = logger;
  }

  keys(): Iterable<string> {
    return this.#database.getKeys();
  }

  get(key: string): Uint8Array | undefined {
    const record = peek(this.#database, key);
    if (!record) return undefined;
    this.#bytesRead += record.length;
    const body = this.#sealer.open(key, record);
    if (!body && !this.#setAside.has(key)) this.#keepDamaged(key, record);
    return body;
  }

  async commit(writes: readonly Write[]): Promise<void> {
    const bytes = writes.reduce((total, [, value]) => total + (value?.length ?? 0), 0);
    if (this.#failed && this.#wouldFailAgain(bytes)) throw this.#failed.error;
    const isRemapDue = this.#bytesRead > REMAP_AFTER_BYTES || performance.now() - this.#mappedAt > REMAP_AFTER_MS;
    if (isRemapDue && this.#disk().fileBytes > REMAP_AFTER_BYTES) await this.#remap();
    const sealed = writes.map(([key, value]) => [key, value && this.#sealer.seal(key, value)] as const);
    const database = this.#database;
    try {
      await commitBatch(database, () => {
        for (const [key, record] of sealed) void (record ? database.put(key, record) : database.remove(key));
      });
    } catch (thrown) {
      const { code } = thrown as { code?: unknown };
      if (typeof code !== "number" || code <= 0) throw thrown;
      const error = Object.assign(new Error("the store could not be written"), { code: getSystemErrorName(-code) });
      this.#failed = { error, bytes, freeBytes: this.#disk().freeBytes, at: performance.now() };
      throw error;
    }
    this.#failed = undefined;
    database.resetReadTxn();
    if (writes.some(([, value]) => !value)) this.#staleSince ??= performance.now();
  }

  /** Every page that was read counts as resident memory for as long as the file stays mapped. */
  async #remap(): Promise<void> {
    // With no write under way, closing takes only microtasks. In a turn of its own, no read can come in between.
    await setImmediate();
    await this.#database.close();
    this.#database = openDatabase(this.#path);
    this.#bytesRead = 0;
    this.#mappedAt = performance.now();
  }

  /** LMDB prints a stack trace for each write that fails, so one is tried again only when it stands a chance. */
  #wouldFailAgain(bytes: number): boolean {
    const failed = this.#failed!;
    if (bytes < failed.bytes * 0.9 || performance.now() - failed.at > FAILED_WRITE_RETRY_MS) return false;
    return this.#disk().freeBytes < failed.freeBytes + failed.bytes;
  }

  isGone(): boolean {
    return !existsSync(this.#path) || statSync(this.#path).ino !== this.#inode;
  }

  isUntidy(liveBytes: number, isClosing: boolean): boolean {
    if (this.#staleSince === undefined || liveBytes > MAX_REWRITE_BYTES) return false;
    if (this.#disk().freeBytes < 2 * liveBytes + MIN_REWRITE_ROOM_BYTES) return false;
    const staleMs = performance.now() - this.#staleSince;
    return isClosing || staleMs > (this.#disk().fileBytes > MAX_SLACK_BYTES ? SHRINK_AFTER_MS : REWRITE_AFTER_MS);
  }

  /** LMDB neither shrinks its file nor clears what was deleted, so the live records move to a new one. */
  async tidy(): Promise<void> {
    const old = this.#database;
    this.#staleSince = performance.now();
    try {
      const path = await writeNextDataFile(this.#path, (fresh) =>
        commitBatch(fresh, () => old.getRange().forEach(({ key, value }) => void fresh.put(key, value))),
      );
      this.#database = openDatabase(path);
      this.#path = path;
      this.#inode = statSync(path).ino;
      this.#staleSince = undefined;
      await old.close();
    } catch (error) {
      this.#logger.warn("could not compact the store", { error: errorCode(error) });
    }
    removeOtherDataFiles(this.#path);
  }

  hasRoom(liveBytes: number, moreBytes: number): boolean {
    const { freeBytes, fileBytes } = this.#disk();
    // The file's free pages are used again. Twice the live data is allowed for the way it scatters them.
    return freeBytes + Math.max(0, fileBytes - 2 * liveBytes) > DISK_RESERVE_BYTES + moreBytes;
  }

  #disk(): { freeBytes: number; fileBytes: number } {
    if (performance.now() - this.#lastLook.at <= DISK_CHECK_MS) return this.#lastLook;
    try {
      const { bavail, bsize } = statfsSync(this.#path);
      this.#lastLook = { at: performance.now(), freeBytes: bavail * bsize, fileBytes: statSync(this.#path).size };
    } catch (error) {
      // What is written to a deleted file would not outlive this process, so it counts as having no room.
      this.#lastLook = { at: performance.now(), freeBytes: 0, fileBytes: 0 };
      const message = "the store's file is gone or cannot be read, so senders are refused; restart spanward";
      this.#logger.error(message, { file: this.#path, error: errorCode(error) });
    }
    return this.#lastLook;
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  #keepDamaged(key: string, record: Buffer): void {
    this.#setAside.add(key);
    let setAside: string | undefined;
    try {
      setAside = damagedPath(dirname(this.#path), `record-${this.#setAside.size}`);
      writeFileSync(setAside, record, { mode: 0o600 });
    } catch (error) {
      setAside = `nowhere (${errorCode(error)})`;
    }
    this.#logger.error("a stored record was damaged, and was set aside", { table: key.split("\t")[0], setAside });
  }
}
