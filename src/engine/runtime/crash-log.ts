import { Transaction, type Entry, type Journal, type Table } from "../../platform/store/journal.ts";

const TABLE_PREFIX = "judging ";

/** How many crashes in a row its traces have been in, should this record be found at a start. */
type Meta = [crashes: number];

/**
 * Finds the traces that may be what kills the process. A record names the traces that are being judged, and goes with
 * their release. One that is still there at a start was therefore left by a crash.
 */
export class CrashLog {
  readonly #journal: Journal;
  readonly #table: Table<Meta>;
  /** The records that crashes left, each with those of its traces that are still to be released. */
  readonly #found = new Map<Entry<Meta>, Set<string>>();

  constructor(journal: Journal, holdName: string, isHeld: (traceId: string) => boolean) {
    this.#journal = journal;
    this.#table = journal.table(TABLE_PREFIX + holdName);
    for (const entry of this.#table.entries) {
      const traceIds = Buffer.from(journal.store.get(entry.key) ?? [])
        .toString()
        .split("\n");
      this.#found.set(entry, new Set(traceIds.filter(isHeld)));
    }
  }

  /** At how many crashes in a row the trace was being judged. */
  crashesOf(traceId: string): number {
    let crashes = 0;
    for (const [{ meta }, traceIds] of this.#found) if (traceIds.has(traceId)) crashes = Math.max(crashes, meta[0]);
    return crashes;
  }

  /** Runs `release`, which commits `transaction` if it goes well, with a record of these traces in the store. */
  async during<Result>(traceIds: string[], transaction: Transaction, release: () => Promise<Result>): Promise<Result> {
    const record = await this.#write(traceIds);
    transaction.remove(this.#table, record);
    this.#clear(traceIds, transaction);
    try {
      return await release();
    } finally {
      if (this.#table.entries.has(record)) await this.#remove(record);
    }
  }

  async #write(traceIds: string[]): Promise<Entry<Meta>> {
    const crashes = traceIds.reduce((most, traceId) => Math.max(most, this.crashesOf(traceId)), 0);
    const transaction = new Transaction();
    let record!: Entry<Meta>;
    transaction.put<Meta>(this.#table, [crashes + 1], Buffer.from(traceIds.join("\n")), (entry) => (record = entry));
    await this.#journal.commit(transaction);
    return record;
  }

  #remove(record: Entry<Meta>): Promise<void> {
    const transaction = new Transaction();
    transaction.remove(this.#table, record);
    return this.#journal.commit(transaction);
  }

  /** Released traces are no longer suspected, and a record goes with the last of its traces. */
  #clear(released: readonly string[], transaction: Transaction): void {
    for (const [entry, traceIds] of this.#found) {
      const cleared = released.filter((traceId) => traceIds.has(traceId));
      const isLast = cleared.length === traceIds.size;
      if (isLast) transaction.remove(this.#table, entry);
      transaction.afterCommit(() => {
        for (const traceId of cleared) traceIds.delete(traceId);
        if (isLast) this.#found.delete(entry);
      });
    }
  }
}
