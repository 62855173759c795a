import { TraceMemory } from "../../base/model/trace-memory.ts";
import { Transaction, type Entry, type Journal, type Table } from "../../platform/store/journal.ts";
import type { ReleasedPart } from "./work.ts";

/** The most that trace memory takes in the store, however much disk is free. */
const MAX_STORED_BYTES = 2 ** 30;
/** The limit on the memory of one trace, in all its slots. The built-in stages stay well below it. */
const MAX_TRACE_BYTES = 2 ** 24;
/** How many ids of forgotten traces are kept, so that a late part of one can say that its history is missing. */
const MAX_FORGOTTEN_TRACES = 100_000;
const MAX_SWEPT_AT_ONCE = 10_000;
const MEMORY_PREFIX = "memory ";
const FORGOTTEN_PREFIX = "forgotten ";

type MemoryMeta = [traceId: string, savedAtMs: number, rootSeen: boolean, rememberMs: number];
type ForgottenMeta = [traces: number];

const describe = ({ meta: [traceId, savedAtMs, rootSeen, rememberMs] }: Entry<MemoryMeta>) => ({
  traceId,
  savedAtMs,
  rootSeen,
  rememberMs,
});

interface StoredMemory {
  lost: boolean;
  /** Slots by pipeline id. */
  pipelines: Record<string, Record<string, unknown>>;
}

export interface RecalledMemory extends Pick<ReleasedPart, "memoryFor"> {
  save(transaction: Transaction, nowMs: number, hasRoot: boolean, rememberMs: number): void;
  /** Tells later parts that memory was lost. It is called when a part leaves without being judged. */
  markLost(): void;
}

/** Encodes the memory. If it is too large, its largest slots are dropped, and it is marked as lost. */
function encodeWithinLimit(stored: StoredMemory): Buffer {
  const whole = Buffer.from(JSON.stringify(stored));
  let excess = whole.length - MAX_TRACE_BYTES;
  if (excess <= 0) return whole;
  const sizes = Object.values(stored.pipelines).flatMap((slots) =>
    Object.entries(slots).map(([name, value]) => ({
      slots,
      name,
      bytes: Buffer.byteLength(JSON.stringify([name, value])),
    })),
  );
  for (const { slots, name, bytes } of sizes.sort((a, b) => b.bytes - a.bytes)) {
    if (excess <= 0) break;
    delete slots[name];
    excess -= bytes;
  }
  return Buffer.from(JSON.stringify({ ...stored, lost: true }));
}

/** The names of the holds that have trace memory, or ids of forgotten traces, in the store. */
export function namesWithMemories({ tables }: Journal): Set<string> {
  const names = new Set<string>();
  for (const table of tables.keys()) {
    for (const prefix of [MEMORY_PREFIX, FORGOTTEN_PREFIX])
      if (table.startsWith(prefix)) names.add(table.slice(prefix.length));
  }
  return names;
}

/** How many traces are remembered, in all holds, and what that takes in the store. */
export function traceMemoryUsage({ tables }: Journal): { traces: number; bytes: number } {
  const usage = { traces: 0, bytes: 0 };
  for (const { name, entries, bytes } of tables.values()) {
    if (!name.startsWith(MEMORY_PREFIX)) continue;
    usage.traces += entries.size;
    usage.bytes += bytes;
  }
  return usage;
}

/** The memory of each trace that one hold has released, kept until it expires or its room is needed. */
export class TraceMemories {
  readonly #journal: Journal;
  readonly #table: Table<MemoryMeta>;
  readonly #byTrace = new Map<string, Entry<MemoryMeta>>();
  readonly #forgottenTable: Table<ForgottenMeta>;
  readonly #forgotten = new Set<string>();

  /** Defined here and not inside `recall`, where it would keep the whole recalled memory alive until the commit. */
  readonly #index = (entry: Entry<MemoryMeta>): void => void this.#byTrace.set(describe(entry).traceId, entry);

  constructor(journal: Journal, name: string) {
    this.#journal = journal;
    this.#table = journal.table(MEMORY_PREFIX + name);
    this.#forgottenTable = journal.table(FORGOTTEN_PREFIX + name);
    this.#table.entries.forEach(this.#index);
    for (const entry of this.#forgottenTable.entries) for (const id of this.#idsIn(entry)) this.#forgotten.add(id);
  }

  get residentBytes(): number {
    return this.#journal.residentBytes(this.#table);
  }

  rootSeen(traceId: string): boolean {
    const entry = this.#byTrace.get(traceId);
    return entry !== undefined && describe(entry).rootSeen;
  }

  has(traceId: string): boolean {
    return this.#byTrace.has(traceId);
  }

  /** Loads a trace's memory for one release. `isIncomplete` says that another process judged parts of the trace. */
  recall(traceId: string, isIncomplete: boolean): RecalledMemory {
    const previous = this.#byTrace.get(traceId);
    const body = previous && this.#journal.store.get(previous.key);
    const stored: StoredMemory = body?.length
      ? (JSON.parse(Buffer.from(body).toString()) as StoredMemory)
      : { lost: previous !== undefined || this.#forgotten.has(traceId), pipelines: {} };
    stored.lost ||= isIncomplete;
    const opened: TraceMemory[] = [];
    return {
      memoryFor(pipelineId) {
        opened.push(new TraceMemory((stored.pipelines[pipelineId] ??= {}), stored.lost));
        return opened.at(-1)!;
      },
      save: (transaction, nowMs, hasRoot, rememberMs) => {
        // A slot that could not be read is gone for every later part too.
        stored.lost ||= opened.some(({ lost }) => lost);
        if (previous) transaction.remove(this.#table, previous);
        const meta: MemoryMeta = [
          traceId,
          nowMs,
          hasRoot || (previous !== undefined && describe(previous).rootSeen),
          rememberMs,
        ];
        transaction.put(this.#table, meta, encodeWithinLimit(stored), this.#index);
      },
      markLost: () => void (stored.lost = true),
    };
  }

  /** Forgets what was saved before `expiredBeforeMs`, then the oldest until the rest fits in its share of memory and disk. */
  async sweep(expiredBeforeMs: number, maxResidentBytes: number, share: number): Promise<void> {
    const { entries, bytes } = this.#table;
    const maxStoredBytes = Math.max(1, Math.min(MAX_STORED_BYTES, this.#journal.store.expendableBytes) * share);
    const fullness = Math.max(this.residentBytes / (maxResidentBytes * share), bytes / maxStoredBytes);
    const excess = fullness > 1 ? entries.size - entries.size / fullness : 0;
    const swept: Entry<MemoryMeta>[] = [];
    for (const entry of entries) {
      const mustGo = describe(entry).savedAtMs <= expiredBeforeMs || swept.length < excess;
      if (!mustGo || swept.length >= MAX_SWEPT_AT_ONCE) break;
      swept.push(entry);
    }
    if (swept.length === 0) return;

    const transaction = new Transaction();
    const ids = swept.map((entry) => describe(entry).traceId);
    for (const entry of swept) transaction.remove(this.#table, entry);
    transaction.put(this.#forgottenTable, [ids.length], Buffer.from(ids.join("")));
    // This comes before the commit, so that a release meanwhile finds the trace either remembered or forgotten.
    for (const id of ids) this.#forgotten.add(id);
    for (const entry of this.#forgottenTable.entries) {
      if (this.#forgotten.size <= MAX_FORGOTTEN_TRACES) break;
      for (const id of this.#idsIn(entry)) this.#forgotten.delete(id);
      transaction.remove(this.#forgottenTable, entry);
    }
    await this.#journal.commit(transaction);
    // A trace that was released meanwhile has a newer record.
    for (const [index, id] of ids.entries()) if (this.#byTrace.get(id) === swept[index]) this.#byTrace.delete(id);
  }

  /**
   * Sweeps a hold that is no longer in the config. The hold may be put back, so each memory is kept until it expires.
   * The ids of forgotten traces are removed last, once no memory and no held span is left.
   */
  async sweepFormer(nowMs: number, holdsSpans: boolean): Promise<void> {
    const [oldest] = this.#table.entries;
    if (oldest) return this.sweep(nowMs - describe(oldest).rememberMs, Infinity, 1);
    if (holdsSpans || this.#forgottenTable.entries.size === 0) return;
    const transaction = new Transaction();
    for (const entry of this.#forgottenTable.entries) transaction.remove(this.#forgottenTable, entry);
    await this.#journal.commit(transaction);
    this.#forgotten.clear();
  }

  #idsIn(entry: Entry<ForgottenMeta>): string[] {
    const body = this.#journal.store.get(entry.key);
    return (body && Buffer.from(body).toString().match(/.{32}/g)) ?? [];
  }
}
