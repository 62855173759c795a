import { TtlStore, type StoreOptions } from "./ttl-store.ts";

/** Why a run's memory is not whole. */
export type Gap = "overflowed" | "too_large" | "failed";

export interface Entry<Value> {
  readonly value: Value;
  /** How many values it holds, as a measure of the memory that it takes. */
  readonly size: number;
  readonly expiresMs: number;
}

const MAX_GAP_BYTES = 2 ** 24;

/** What the calls of each run added to its memory, in order. Any gate appends to it, and each replays it. */
export class RunLog<Value> {
  readonly #entries: TtlStore<Entry<Value> | null>;
  readonly #gaps: TtlStore<{ gap: Gap; expiresMs: number }>;

  constructor(name: string, maxBytes: number, options: StoreOptions) {
    const onEvict = (key: string, expiresMs: number): void => this.noteGap(key.split(" ")[0]!, "overflowed", expiresMs);
    this.#entries = new TtlStore(name, maxBytes, { ...options, onEvict });
    this.#gaps = new TtlStore(`${name}_gap`, MAX_GAP_BYTES, options);
  }

  /** Returns the entry's position. */
  append(runId: string, entry: Entry<Value>): string | undefined {
    const { expiresMs } = entry;
    return this.#entries.append(`${runId} `, entry, expiresMs, () => this.noteGap(runId, "failed", expiresMs));
  }

  /** The entries after a position, oldest first. A damaged one is null, and one that has expired is undefined. */
  *entriesOf(runId: string, after?: string): Generator<[position: string, entry: Entry<Value> | null | undefined]> {
    for (const position of this.#entries.keys(`${runId} `, after)) yield [position, this.#entries.get(position, null)];
  }

  gapIn(runId: string): Gap | undefined {
    return this.#gaps.get(runId, { gap: "failed", expiresMs: 0 })?.gap;
  }

  /** The gap lasts until what is missing would have expired anyway. */
  noteGap(runId: string, gap: Gap, expiresMs: number): void {
    if (expiresMs > (this.#gaps.get(runId)?.expiresMs ?? 0)) this.#gaps.put(runId, { gap, expiresMs }, expiresMs);
  }

  /** False where the run has none. */
  acceptGap(runId: string): boolean {
    const hadGap = this.gapIn(runId) !== undefined;
    if (hadGap) this.#gaps.remove(runId);
    return hadGap;
  }

  sweep(): void {
    this.#entries.sweep();
    this.#gaps.sweep();
  }
}
