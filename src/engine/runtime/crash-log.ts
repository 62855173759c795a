import { Transaction, type Entry, type Journal, type Table } from "../../platform/store/journal.ts";

const TABLE_PREFIX = "judging ";

/** The number of crashes that count against the record's traces, if the process dies before the record is removed. */
type Meta = [crashes: number];

/**
 * Finds the trace that kills the process. A record names the traces that are being judged, and is removed with their
 * release. One that is still there at a start was therefore left by a crash, and makes its traces suspects.
 *
 * A crash among many traces counts against none of them, since a kill or a power cut looks the same. The caller then
 * judges the suspects one at a time, and a further crash counts against the one that it interrupts.
 */
export class CrashLog {
  readonly #journal: Journal;
  readonly #table: Table<Meta>;
  /** The records that were left behind, each with those of its traces that are still to be released. */
  readonly #leftover = new Map<Entry<Meta>, Set<string>>();
  /** How many crashes in a row count against each suspect. */
  readonly #crashes = new Map<string, number>();

  constructor(journal: Journal, holdName: string, isHeld: (traceId: string) => boolean) {
    this.#journal = journal;
    this.#table = journal.table(TABLE_PREFIX + holdName);
    const records = Array.from(this.#table.entries, (entry) => {
      const body = Buffer.from(journal.store.get(entry.key) ?? []);
      return { entry, traceIds: body.toString().split("\n") };
    });
    // A trace that is the only one named was alone at its first crash too.
    const atLeast = new Set(records.flatMap(({ traceIds }) => traceIds)).size === 1 ? 1 : 0;
    for (const { entry, traceIds } of records) {
      const suspects = new Set(traceIds.filter(isHeld));
      this.#leftover.set(entry, suspects);
      for (const id of suspects) this.#crashes.set(id, Math.max(atLeast, entry.meta[0], this.crashesOf(id)));
    }
  }

  isSuspect(traceId: string): boolean {
    return this.#crashes.has(traceId);
  }

  crashesOf(traceId: string): number {
    return this.#crashes.get(traceId) ?? 0;
  }

  /** Runs `release`, which commits `transaction` if it goes well, with a record of these traces in the store. */
  async during<Result>(traceIds: string[], transaction: Transaction, release: () => Promise<Result>): Promise<Result> {
    const record = await this.#write(traceIds);
    transaction.remove(this.#table, record);
    this.clear(traceIds, transaction);
    try {
      return await release();
    } finally {
      if (this.#table.entries.has(record)) await this.#remove(record);
    }
  }

  /** Once `transaction` is committed, these traces are no longer suspects. A record goes with the last of its traces. */
  clear(traceIds: readonly string[], transaction: Transaction): void {
    for (const [entry, suspects] of this.#leftover) {
      const cleared = traceIds.filter((traceId) => suspects.has(traceId));
      const isLast = cleared.length === suspects.size;
      if (isLast) transaction.remove(this.#table, entry);
      transaction.afterCommit(() => {
        for (const traceId of cleared) {
          suspects.delete(traceId);
          this.#crashes.delete(traceId);
        }
        if (isLast) this.#leftover.delete(entry);
      });
    }
  }

  async #write(traceIds: string[]): Promise<Entry<Meta>> {
    const suspect = traceIds.find((traceId) => this.isSuspect(traceId));
    const crashes = suspect === undefined ? 0 : this.crashesOf(suspect) + 1;
    const transaction = new Transaction();
    let record!: Entry<Meta>;
    transaction.put<Meta>(this.#table, [crashes], Buffer.from(traceIds.join("\n")), (entry) => (record = entry));
    await this.#journal.commit(transaction);
    return record;
  }

  async #remove(record: Entry<Meta>): Promise<void> {
    // Should a full disk refuse this commit, the next `clear` removes the record, so that it is not taken for a crash.
    this.#leftover.set(record, new Set());
    const transaction = new Transaction();
    this.clear([], transaction);
    await this.#journal.commit(transaction);
  }
}
