import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorCode } from "../../base/util/errors.ts";
import { currentDataFile } from "../../platform/store/data-files.ts";
import { isSafeToOpen, openDatabase, removeDatabase, type Database } from "../../platform/store/database.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";

/** Makes the file under another name and then links it, so that a gate that starts meanwhile never sees half of it. */
async function create(path: string): Promise<void> {
  const draft = join(dirname(path), `draft-${randomBytes(6).toString("hex")}`);
  try {
    await openDatabase(draft).close();
    linkSync(draft, path);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    removeDatabase(draft);
  }
}

/**
 * Opens a database that any number of processes share. Others may have a damaged file open, so it is left in place,
 * and a new one is made with the next number.
 */
export async function openShared(
  folder: string,
  { flush, isProbed }: { flush: boolean; isProbed: boolean },
  onDamage: (path: string) => void,
): Promise<Database> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  let path = currentDataFile(folder);
  if (!isProbed && existsSync(path) && !(await isSafeToOpen(path))) {
    onDamage(path);
    path = path.replace(/\d+(?=\.mdb$)/, (number) => String(Number(number) + 1));
  }
  if (!existsSync(path)) await create(path);
  return openDatabase(path, { flush });
}

/** A database that several gates use at once. A failure is reported and never thrown, since a gate must answer its client. */
export class SharedDatabase {
  /** Undefined where the file could not be opened. */
  readonly #database: SealedDatabase | undefined;
  readonly #onFault: (error: unknown) => void;
  /** Set only during a transaction. Each of these is called if it is not committed. */
  #onFailure: (() => void)[] | undefined;

  constructor(database: SealedDatabase | undefined, onFault: (error: unknown) => void) {
    this.#database = database;
    this.#onFault = onFault;
  }

  /** Sees all that other processes have committed. Undefined if it fails. */
  read<Result>(work: (database: SealedDatabase) => Result): Result | undefined {
    try {
      if (!this.#onFailure) this.#database?.refresh();
      return this.#database && work(this.#database);
    } catch (error) {
      this.#onFault(error);
      return undefined;
    }
  }

  /** Joins the transaction that is under way, or else makes one. */
  write(work: (database: SealedDatabase) => void, onFailure = (): void => {}): void {
    const database = this.#database;
    if (!database) return onFailure();
    const outer = this.#onFailure;
    const listeners = (this.#onFailure = outer ?? []);
    try {
      listeners.push(onFailure);
      if (outer) work(database);
      else database.transaction(() => work(database));
    } catch (error) {
      this.#onFailure = outer;
      this.#onFault(error);
      for (const listener of outer ? [onFailure] : listeners) listener();
    } finally {
      this.#onFailure = outer;
    }
  }

  /** Runs `work` once, while no other process writes. It runs even if the database has failed. */
  exclusively<Result>(work: () => Result): Result {
    let outcome: { result: Result } | { error: unknown } | undefined;
    this.write(() => {
      try {
        outcome = { result: work() };
      } catch (error) {
        outcome = { error };
      }
    });
    if (!outcome) return work();
    if ("error" in outcome) throw outcome.error;
    return outcome.result;
  }

  async close(): Promise<void> {
    await this.#database?.close();
  }
}
