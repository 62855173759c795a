import { Transaction, type Entry, type Journal, type Table } from "../../platform/store/journal.ts";

const TABLE_PREFIX = "judging ";

/** How many crashes will count against a record's traces if the process dies before it removes the record. */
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
  /** The records that a crash left behind, each with its traces that have not been released yet. */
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
    // If the records name only one trace, it was being judged alone, so even its first crash counts against it.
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

  /**
   * Stores a record of these traces, and then runs `release`. The record is removed with `transaction`, which `release`
   * commits, or else afterwards.
   */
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

  /** Clears these traces of suspicion when `transaction` is committed, and removes each record that has no suspect left. */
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
