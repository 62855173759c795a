import { existsSync, linkSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { getSystemErrorName } from "node:util";
import type { StateFolder } from "../../base/keys/state-folder.ts";
import { errorCode, UserError } from "../../base/util/errors.ts";
import type { Logger } from "../../sdk/components/context.ts";
import { currentDataFile, removeOtherDataFiles, syncFolder } from "./data-files.ts";
import { isSafeToOpen, openDatabase } from "./database.ts";
import { DiskSpace } from "./disk-space.ts";
import { versionedFolder } from "./format.ts";
import { MANIFEST_KEY } from "./journal.ts";
import { salvage } from "./salvage.ts";
import { SealedDatabase } from "./sealed-database.ts";
import { keyIdOf, Sealer } from "./sealed-record.ts";
import type { Store, Write } from "./store.ts";

const FORMAT_VERSION = 1;
/** The manual promises that deleted content is gone within ten minutes. This leaves one minute for the compaction. */
const MAX_STALE_MS = 540_000;
/** A larger store is not compacted at shutdown, since that would take too long. */
const MAX_COMPACTED_AT_CLOSE_BYTES = 2 ** 26;
const FAILED_WRITE_RETRY_MS = 30_000;
const REMAP_AFTER_BYTES = 2 ** 25;
/** The file is also remapped by time, because deleting and read-ahead map pages that the count of bytes read misses. */
const REMAP_AFTER_MS = 1000;

/** Opens the store in the state folder, whose lock the caller holds. A damaged file is salvaged first. */
export async function openDiskStore(state: StateFolder, logger: Logger): Promise<Store> {
  const folder = versionedFolder(state.dir, "store", FORMAT_VERSION);
  const sealer = new Sealer(state.keys, "store");
  try {
    const path = currentDataFile(folder);
    const existed = existsSync(path);
    removeOtherDataFiles(path);
    if (existed && !(await isSafeToOpen(path))) await rebuild(path, sealer, logger);
    const database = new SealedDatabase(openDatabase(path), sealer);
    // The last run may have left deleted records in the file.
    if (existed) database.staleSince = performance.now();
    syncFolder(folder);
    await checkKey(database, sealer, folder, logger);
    return new DiskStore(database, logger);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`cannot open the store in ${folder} (${errorCode(error)}). Check its disk and permissions.`);
  }
}

function damagedPath(folder: string, name: string): string {
  mkdirSync(join(folder, "damaged"), { recursive: true, mode: 0o700 });
  return join(folder, "damaged", `${Date.now()}-${name}`);
}

async function rebuild(path: string, sealer: Sealer, logger: Logger): Promise<void> {
  const draft = new SealedDatabase(openDatabase(`${path}.draft`), sealer);
  const records = await salvage(path, draft, sealer).finally(() => draft.close());
  const setAside = damagedPath(dirname(path), basename(path));
  // A link and then a rename, so that a crash at any point leaves a file to start from.
  linkSync(path, setAside);
  renameSync(draft.path, path);
  removeOtherDataFiles(path);
  logger.error("the store was damaged; its intact records were saved and the file was set aside", {
    records,
    setAside,
  });
}

/**
 * Handles a store that was encrypted with another key: it refuses to start if that holds undelivered data, and else
 * empties it.
 */
async function checkKey(database: SealedDatabase, sealer: Sealer, folder: string, logger: Logger): Promise<void> {
  const keys = [...database.keys()];
  const undelivered = keys.filter((key) => /^(?:held|queue|parked) /.test(key));
  const unknownKeys = new Set<number>();
  for (const name of [MANIFEST_KEY, ...undelivered]) {
    const record = database.peekSealed(name);
    if (!record || !sealer.needsAnotherKey(record)) continue;
    if (undelivered.length === 0) {
      if (keys.some((key) => key.startsWith("unserved ")))
        logger.warn("logs or metrics that their destination does not serve were dropped, because the key has changed");
      // A trace's memory is emptied and not removed, so that its later spans can say that it was lost.
      return database.commit(keys.map((key) => (key.startsWith("memory ") ? [key, new Uint8Array()] : [key])));
    }
    // One record with an unknown key id may only be damaged, which must not prevent a start. Two mean another key.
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
  readonly #database: SealedDatabase;
  readonly #space: DiskSpace;
  readonly #logger: Logger;
  readonly #setAside = new Set<string>();
  #bytesRead = 0;
  #mappedAt = performance.now();
  /** The last commit, if the disk refused it. */
  #failed: { error: Error; bytes: number; freeBytes: number; at: number } | undefined;

  constructor(database: SealedDatabase, logger: Logger) {
    this.#database = database;
    this.#space = new DiskSpace(database, logger);
    this.#logger = logger;
  }

  get expendableBytes(): number {
    return this.#space.expendableBytes;
  }

  keys(): Iterable<string> {
    return this.#database.keys();
  }

  get(key: string): Uint8Array | undefined {
    const body = this.#database.get(key);
    this.#bytesRead += body?.length ?? 0;
    if (!body) this.#setAsideIfDamaged(key);
    return body;
  }

  async commit(writes: readonly Write[]): Promise<void> {
    const bytes = writes.reduce((total, [, value]) => total + (value?.length ?? 0), 0);
    if (this.#failed && this.#wouldFailAgain(bytes)) throw this.#failed.error;
    await this.#remapIfDue();
    try {
      await this.#database.commit(writes);
      this.#failed = undefined;
    } catch (thrown) {
      const { code } = thrown as { code?: unknown };
      if (typeof code !== "number" || code <= 0) throw thrown;
      const error = Object.assign(new Error("the store could not be written"), { code: getSystemErrorName(-code) });
      this.#failed = { error, bytes, freeBytes: this.#space.usage.freeBytes, at: performance.now() };
      throw error;
    }
  }

  hasRoom(liveBytes: number, moreBytes: number): boolean {
    return this.#space.hasRoom(liveBytes, moreBytes);
  }

  isGone(): boolean {
    return this.#space.isGone();
  }

  compactIfDue(liveBytes: number): Promise<void> {
    return this.#space.compactIfDue(liveBytes, MAX_STALE_MS);
  }

  async close(liveBytes: number): Promise<void> {
    if (liveBytes <= MAX_COMPACTED_AT_CLOSE_BYTES) {
      // A compaction that is under way may have copied records that were deleted since, so another follows it.
      await this.#space.compaction;
      await this.#space.compactIfDue(liveBytes, 0);
    }
    await this.#database.close();
  }

  async #remapIfDue(): Promise<void> {
    const isDue = this.#bytesRead > REMAP_AFTER_BYTES || performance.now() - this.#mappedAt > REMAP_AFTER_MS;
    if (!isDue || this.#space.usage.fileBytes <= REMAP_AFTER_BYTES) return;
    await this.#database.remap();
    this.#bytesRead = 0;
    this.#mappedAt = performance.now();
  }

  /**
   * LMDB prints a stack trace for each write that fails. So after a failure, a write is tried only if it is smaller,
   * some time has passed, or disk has been freed.
   */
  #wouldFailAgain(bytes: number): boolean {
    const failed = this.#failed!;
    if (bytes < failed.bytes * 0.9 || performance.now() - failed.at > FAILED_WRITE_RETRY_MS) return false;
    return this.#space.usage.freeBytes < failed.freeBytes + failed.bytes;
  }

  #setAsideIfDamaged(key: string): void {
    const record = this.#database.peekSealed(key);
    if (!record || this.#setAside.has(key)) return;
    this.#setAside.add(key);
    let setAside: string | undefined;
    try {
      setAside = damagedPath(dirname(this.#database.path), `record-${this.#setAside.size}`);
      writeFileSync(setAside, record, { mode: 0o600 });
    } catch (error) {
      setAside = `nowhere (${errorCode(error)})`;
    }
    this.#logger.error("a stored record was damaged, and was set aside", { table: key.split("\t")[0], setAside });
  }
}
