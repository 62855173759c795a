import type { Clock } from "../../sdk/components/context.ts";
import { TtlStore, type StoreOptions } from "./ttl-store.ts";

/** Why some of a run's entries are missing. */
export type Gap = "overflowed" | "too_large" | "failed";

export interface LogEntry<Value> {
  readonly value: Value;
  /** How many values it holds, as a measure of the memory that it takes. */
  readonly size: number;
  readonly expiresMs: number;
}

const MAX_NOTE_BYTES = 2 ** 24;
const DAY_MS = 864e5;
/** How long it stays known that a run has lost entries. */
const FORGOTTEN_FOR_MS = 30 * DAY_MS;

const runIdIn = (key: string): string => key.split(" ")[0]!;

/** What the calls of each run added to its memory, in order. Any gate appends to it, and each replays it. */
export class RunLog<Value> {
  readonly #entries: TtlStore<LogEntry<Value> | null>;
  readonly #gaps: TtlStore<{ gap: Gap; expiresMs: number }>;
  /** When each run last lost an entry, to within a day. */
  readonly #forgotten: TtlStore<number>;
  readonly #clock: Clock;

  constructor(name: string, maxBytes: number, options: StoreOptions) {
    const onExpire = (key: string): void => this.#noteForgotten(runIdIn(key));
    const onEvict = (key: string, expiresMs: number): void => {
      this.noteGap(runIdIn(key), "overflowed", expiresMs);
      onExpire(key);
    };
    this.#entries = new TtlStore(name, maxBytes, { ...options, onEvict, onExpire });
    this.#gaps = new TtlStore(`${name}_gap`, MAX_NOTE_BYTES, options);
    this.#forgotten = new TtlStore(`${name}_forgotten`, MAX_NOTE_BYTES, options);
    this.#clock = options.clock;
  }

  /** Returns the entry's position. */
  append(runId: string, entry: LogEntry<Value>): string | undefined {
    const { expiresMs } = entry;
    return this.#entries.append(`${runId} `, entry, expiresMs, () => this.noteGap(runId, "failed", expiresMs));
  }

  /** The entries after a position, oldest first. A damaged one is null, and one that has expired is undefined. */
  *entriesOf(runId: string, after?: string): Generator<[position: string, entry: LogEntry<Value> | null | undefined]> {
    for (const position of this.#entries.keys(`${runId} `, after)) yield [position, this.#entries.get(position, null)];
  }

  /** Whether any of the run's entries has expired or been pushed out. */
  hasForgotten(runId: string): boolean {
    if (this.#forgotten.get(runId, 0) !== undefined) return true;
    // It may have expired since the last sweep.
    const oldest = this.#entries.firstKey(`${runId} `);
    return oldest !== undefined && !this.#entries.get(oldest);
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
    this.#forgotten.sweep();
  }

  #noteForgotten(runId: string): void {
    const nowMs = this.#clock();
    if ((this.#forgotten.get(runId) ?? -Infinity) < nowMs - DAY_MS)
      this.#forgotten.put(runId, nowMs, nowMs + FORGOTTEN_FOR_MS);
  }
}
