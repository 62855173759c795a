import { existsSync, statfsSync, statSync } from "node:fs";
import { errorCode } from "../../base/util/errors.ts";
import type { Logger } from "../../sdk/components/context.ts";
import type { SealedDatabase } from "./sealed-database.ts";

const MIB = 2 ** 20;
/** LMDB needs free pages even to delete, so it must never be left with none. */
const RESERVE_BYTES = 32 * MIB;
/** Records scatter over LMDB's pages, so they may take this many times their size. */
export const PAGE_SLACK = 2;
const MAX_UNUSED_BYTES = 256 * MIB;
const SHRINK_AFTER_MS = 10_000;
const CHECK_MS = 100;

/** Decides how much disk one database may take, and when it is compacted. Only one process may use that database. */
export class DiskSpace {
  readonly #database: SealedDatabase;
  readonly #logger: Logger;
  #measured = { at: -Infinity, freeBytes: 0, fileBytes: 0 };
  #compaction: Promise<void> | undefined;
  #inode: number;

  constructor(database: SealedDatabase, logger: Logger) {
    this.#database = database;
    this.#logger = logger;
    this.#inode = statSync(database.path).ino;
  }

  /** Whether someone else has deleted or replaced the file. */
  isGone(): boolean {
    const { path } = this.#database;
    return !existsSync(path) || statSync(path).ino !== this.#inode;
  }

  get usage(): { readonly freeBytes: number; readonly fileBytes: number } {
    if (performance.now() - this.#measured.at <= CHECK_MS) return this.#measured;
    const file = this.#database.path;
    try {
      const { bavail, bsize } = statfsSync(file);
      this.#measured = { at: performance.now(), freeBytes: bavail * bsize, fileBytes: statSync(file).size };
    } catch (error) {
      // What is written to a deleted file would not outlive this process, so it counts as having no room.
      this.#measured = { at: performance.now(), freeBytes: 0, fileBytes: 0 };
      const message = "the store's file is gone or cannot be read, so it takes no more data; restart spanward";
      this.#logger.error(message, { file, error: errorCode(error) });
    }
    return this.#measured;
  }

  /**
   * The most that may go to data that we can do without, such as trace memory or the dashboard's runs. It falls as the
   * disk fills, so such data never keeps undelivered data out, and always leaves room for its own compaction.
   */
  get expendableBytes(): number {
    return Math.max(0, this.usage.freeBytes - RESERVE_BYTES) / 3;
  }

  /** Whether the database can take `moreBytes`, and still make the writes that deleting needs. */
  hasRoom(liveBytes: number, moreBytes: number): boolean {
    return this.usage.freeBytes + this.#unusedBytes(liveBytes) > RESERVE_BYTES + moreBytes;
  }

  /** The compaction that is under way. It never rejects. */
  get compaction(): Promise<void> | undefined {
    return this.#compaction;
  }

  /** Compacts once a record has been deleted for `maxStaleMs`, and sooner if much of the file is unused. */
  async compactIfDue(liveBytes: number, maxStaleMs: number): Promise<void> {
    const { staleSince } = this.#database;
    if (staleSince === undefined || this.#compaction) return;
    const isOversized = this.#unusedBytes(liveBytes) > MIB + Math.min(MAX_UNUSED_BYTES, this.expendableBytes);
    if (performance.now() - staleSince < Math.min(maxStaleMs, isOversized ? SHRINK_AFTER_MS : Infinity)) return;
    if (this.usage.freeBytes < PAGE_SLACK * liveBytes + MIB || this.isGone()) return;
    await (this.#compaction = this.#compact().finally(() => (this.#compaction = undefined)));
  }

  async #compact(): Promise<void> {
    try {
      await this.#database.compact();
      this.#inode = statSync(this.#database.path).ino;
    } catch (error) {
      this.#logger.warn("could not compact the store", { error: errorCode(error) });
    }
  }

  /** The file's free pages, which it uses again before it grows. */
  #unusedBytes(liveBytes: number): number {
    return Math.max(0, this.usage.fileBytes - PAGE_SLACK * liveBytes);
  }
}
