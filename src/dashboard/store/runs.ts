// Runs are numbered as they arrive, and the record `trace/<trace id>` holds the number. Most runs arrive whole, and
// their spans are read from the request that brought them, which is stored as it came and is called a pack. A run that
// arrives in parts has its spans in its own record.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { isRoot, type Span } from "../../base/model/span.ts";
import { spansByTrace } from "../../base/model/trace.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { finishedRuns, type FinishedRun } from "../../judge/verdicts/finished-run.ts";
import { PAGE_SLACK } from "../../platform/store/disk-space.ts";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Clock } from "../../sdk/components/context.ts";
import { doubtsOf, rowOf } from "../views/run-row.ts";
import type { Reviewable, RunRow } from "../views/types.ts";
import { LineBlocks } from "./line-blocks.ts";
import { MAX_BYTES, mergeSpans, needsNoMerging } from "./merge.ts";
import { STATE_KEY } from "./open.ts";
import { TallyChanges, tallyOf, type Tally } from "./tallies.ts";
import { lineOf, linesWith, termLines, type RunFilter } from "./search-index.ts";

const MAX_EXPIRIES = 2000;
const MAX_REINDEXED = 500;
/** A trace's record starts with its number, and a byte that says whether spans were left out. */
const NUMBER_BYTES = 6;
/** For a record's key and seal. */
const OVERHEAD_BYTES = 160;
const ROWS_PER_BLOCK = 16;
/** A pack is freed whole, so it must be a small share of the store. */
const MIN_PACKS = 16;

interface StoredRun {
  readonly row: RunRow;
  /** Its calls at tier `review` or `block`. */
  readonly doubts: Reviewable[];
  readonly tally: Tally;
  readonly arrivedMs: number;
  /** The size of its own record and its search terms. */
  readonly bytes: number;
  /** A pack has the number of its last run, is counted in the size of that run, and is removed with it. */
  readonly pack: { lastRun: number; bytes: number } | undefined;
}

interface FoundRun {
  readonly number: number;
  readonly stored: StoredRun | undefined;
  readonly spans: Span[];
  readonly isCut: boolean;
}

/** What is known of a stored run beside what its spans say. */
type Storage = Pick<StoredRun, "arrivedMs" | "pack" | "bytes">;

/** The runs from `first` up to `next` are stored. */
interface Totals {
  first: number;
  next: number;
  bytes: number;
  /** The runs before this one have rows, terms and counts in an earlier release's form. */
  indexedFrom: number;
}

interface Changes {
  readonly tallies: TallyChanges;
  readonly terms: LineBlocks;
  readonly rows: LineBlocks;
  readonly indexed: FinishedRun[];
}

export interface RunLimits {
  readonly retentionMs: number;
  /** It falls when the disk fills. */
  readonly maxBytes: () => number;
}

const packKey = (lastRun: number): string => `pack/${ordinal(lastRun)}`;
const traceKey = (traceId: string): string => `trace/${traceId}`;

const deflate = (encoded: Uint8Array): Buffer => deflateRawSync(encoded, { level: 1 });
const inflateSpans = (deflated: Buffer): Span[] => decodeOwn("traces", inflateRawSync(deflated)).items as Span[];

function runIn(rows: LineBlocks, number: number): StoredRun | undefined {
  const line = rows.get(number);
  return line === "" ? undefined : (JSON.parse(line) as StoredRun);
}

/** Storing is idempotent: a trace's row and counts are made afresh from all its spans, and replace the earlier ones. */
export class RunStore {
  readonly #database: SealedDatabase;
  readonly #limits: RunLimits;
  readonly #clock: Clock;
  #totals: Totals;

  constructor(database: SealedDatabase, limits: RunLimits, clock: Clock) {
    this.#database = database;
    this.#limits = limits;
    this.#clock = clock;
    const stored = database.getJson<Partial<Totals>>(STATE_KEY);
    this.#totals = { first: 0, next: 0, bytes: 0, indexedFrom: stored?.next ?? 0, ...stored };
  }

  get size(): { traces: number; bytes: number } {
    const { first, next, bytes } = this.#totals;
    return { traces: next - first, bytes };
  }

  /** `request` is the same spans, encoded. Returns their runs, each with all that is now stored of it. */
  add(spans: readonly Span[], request: Uint8Array): FinishedRun[] {
    return this.#change((changes) => {
      const parts = spansByTrace(spans);
      const packed = this.#packable(parts, spans.length, request.length);
      if (packed.length > 0) this.#pack(packed, request, changes);
      for (const [traceId] of packed) parts.delete(traceId);
      for (const [traceId, earlier] of this.#find(parts.keys(), changes.rows)) {
        this.#merge(traceId, earlier, parts.get(traceId)!, changes);
      }
      while (this.#isOverfull) this.#removeOldest(changes);
    }).indexed;
  }

  /** Deletes a bounded number of the runs that are past their time, or that no longer fit. */
  expire(): void {
    const cutoffMs = this.#clock() - this.#limits.retentionMs;
    const isDue = (rows: LineBlocks): boolean =>
      this.#isOverfull || (this.size.traces > 0 && (runIn(rows, this.#totals.first)?.arrivedMs ?? 0) < cutoffMs);
    if (!isDue(this.#rows())) return;
    this.#change((changes) => {
      for (let count = 0; count < MAX_EXPIRIES && isDue(changes.rows); count++) this.#removeOldest(changes);
    });
  }

  get(traceId: string): { run: FinishedRun; isCut: boolean } | undefined {
    const found = new Map(this.#find([traceId], this.#rows())).get(traceId);
    const [run] = finishedRuns(found?.spans ?? []);
    return found && run && { run, isCut: found.isCut };
  }

  /** Makes the rows, terms and counts of a bounded number of older runs afresh, from their spans. */
  reindex(): void {
    const { first, indexedFrom } = this.#totals;
    if (indexedFrom <= first) return;
    this.#change((changes) => {
      const count = Math.min(indexedFrom - first, MAX_REINDEXED);
      const rows = Array.from({ length: count }, (_, back) => runIn(changes.rows, indexedFrom - 1 - back));
      const traceIds = rows.flatMap((stored) => stored?.row.traceId ?? []);
      for (const [, found] of this.#find(traceIds, changes.rows)) {
        if (!found?.stored || found.spans.length === 0) continue;
        const { number, stored, spans } = found;
        const recordBytes = stored.bytes - changes.terms.get(number).length;
        this.#count(stored, changes.rows.get(number), -1, changes);
        this.#index(number, spans, { ...stored, bytes: recordBytes }, changes);
      }
      this.#totals.indexedFrom -= count;
    });
  }

  /** The numbers of the runs that match, last arrived first. */
  search(search: RunFilter): number[] {
    return Array.from(this.linesWith(search), ([number]) => number);
  }

  linesWith(search: RunFilter): Iterable<[number, string]> {
    return linesWith(this.#database, search, this.#totals.first, this.#totals.next - 1);
  }

  /** The numbers of up to `limit` runs whose id starts with these hex digits. */
  startingWith(prefix: string, limit: number): number[] {
    const numbers: number[] = [];
    for (const key of this.#database.keys(traceKey(prefix))) {
      const record = this.#database.get(key);
      if (record && numbers.push(record.readUIntBE(0, NUMBER_BYTES)) === limit) break;
    }
    return numbers;
  }

  *at(numbers: Iterable<number>): Generator<StoredRun & { number: number }> {
    const rows = this.#rows();
    for (const number of numbers) {
      const run = runIn(rows, number);
      if (run) yield { ...run, number };
    }
  }

  get #isOverfull(): boolean {
    return this.size.traces > 1 && this.#totals.bytes > this.#limits.maxBytes();
  }

  #change(change: (changes: Changes) => void): Changes {
    const before = { ...this.#totals };
    const changes = {
      tallies: new TallyChanges(this.#database),
      terms: termLines(this.#database),
      rows: this.#rows(),
      indexed: [],
    };
    try {
      this.#database.transaction(() => {
        change(changes);
        changes.tallies.write();
        changes.terms.write();
        changes.rows.write();
        this.#database.putJson(STATE_KEY, this.#totals);
      });
      return changes;
    } catch (error) {
      this.#totals = before;
      throw error;
    }
  }

  #rows(): LineBlocks {
    return new LineBlocks(this.#database, "rows/", ROWS_PER_BLOCK);
  }

  /** What is stored of each trace. Those in packs come last, so that a pack is opened once for all of its runs. */
  *#find(traceIds: Iterable<string>, rows: LineBlocks): Generator<[traceId: string, found: FoundRun | undefined]> {
    const packed: { traceId: string; lastRun: number; found: FoundRun }[] = [];
    for (const traceId of traceIds) {
      const record = this.#database.get(traceKey(traceId));
      if (!record) {
        yield [traceId, undefined];
        continue;
      }
      const number = record.readUIntBE(0, NUMBER_BYTES);
      const own = record.subarray(NUMBER_BYTES + 1);
      const spans = own.length > 0 ? inflateSpans(own) : [];
      const found = { number, stored: runIn(rows, number), spans, isCut: record[NUMBER_BYTES] === 1 };
      if (own.length === 0 && found.stored?.pack) packed.push({ traceId, lastRun: found.stored.pack.lastRun, found });
      else yield [traceId, found];
    }
    for (const [lastRun, runs] of groupBy(packed, (run) => run.lastRun)) {
      const pack = this.#database.get(packKey(lastRun));
      const spans = spansByTrace(pack ? inflateSpans(pack) : []);
      for (const { traceId, found } of runs) yield [traceId, { ...found, spans: spans.get(traceId) ?? [] }];
    }
  }

  /** The new runs that look complete, if they are most of the request. */
  #packable(parts: ReadonlyMap<string, Span[]>, spans: number, requestBytes: number): [string, Span[]][] {
    if (requestBytes > Math.min(MAX_BYTES, this.#limits.maxBytes() / MIN_PACKS)) return [];
    const whole = [...parts].filter(
      ([traceId, part]) =>
        part.some(isRoot) &&
        part.every((span) => span.traceId === traceId) &&
        needsNoMerging(part) &&
        !this.#database.has(traceKey(traceId)),
    );
    return whole.reduce((total, [, part]) => total + part.length, 0) >= spans / 2 ? whole : [];
  }

  #pack(runs: readonly [string, Span[]][], request: Uint8Array, changes: Changes): void {
    const lastRun = this.#totals.next + runs.length - 1;
    const body = deflate(request);
    this.#database.put(packKey(lastRun), body);
    for (const [traceId, spans] of runs) {
      const number = this.#totals.next++;
      const pack = { lastRun, bytes: number === lastRun ? body.length + OVERHEAD_BYTES : 0 };
      const bytes = this.#putRecord(traceId, number, false, Buffer.alloc(0));
      this.#index(number, spans, { arrivedMs: this.#clock(), pack, bytes }, changes);
    }
  }

  #merge(traceId: string, earlier: FoundRun | undefined, part: readonly Span[], changes: Changes): void {
    const replaced = earlier?.stored;
    if (replaced) this.#count(replaced, changes.rows.get(earlier.number), -1, changes);
    const number = replaced ? earlier.number : this.#totals.next++;
    const { spans, encoded, isCut } = mergeSpans(earlier?.spans ?? [], part);
    const { pack, arrivedMs = this.#clock() } = replaced ?? {};
    const bytes = this.#putRecord(traceId, number, isCut || earlier?.isCut === true, deflate(encoded));
    this.#index(number, spans, { arrivedMs, pack, bytes }, changes);
  }

  /** `spans` is empty for a run that is read from its pack. Returns the record's size. */
  #putRecord(traceId: string, number: number, isCut: boolean, spans: Buffer): number {
    const head = Buffer.alloc(NUMBER_BYTES + 1, Number(isCut));
    head.writeUIntBE(number, 0, NUMBER_BYTES);
    this.#database.put(traceKey(traceId), Buffer.concat([head, spans]));
    return head.length + spans.length + OVERHEAD_BYTES;
  }

  /** Writes the run's row, search terms and counts. `storage.bytes` is the size of its own record alone. */
  #index(number: number, spans: readonly Span[], storage: Storage, changes: Changes): void {
    const run = finishedRuns(spans)[0]!;
    const row = rowOf(run);
    const terms = lineOf(run, row);
    const bytes = storage.bytes + terms.length;
    const stored = { ...storage, row, doubts: doubtsOf(run), tally: tallyOf(run, row), bytes };
    const line = JSON.stringify(stored);
    changes.indexed.push(run);
    changes.rows.set(number, line);
    changes.terms.set(number, terms);
    this.#count(stored, line, 1, changes);
  }

  #count({ row, tally, bytes, pack }: StoredRun, line: string, sign: 1 | -1, { tallies }: Changes): void {
    this.#totals.bytes += sign * PAGE_SLACK * (bytes + line.length + (pack?.bytes ?? 0));
    tallies.add(row.startMs, tally, sign);
  }

  #removeOldest(changes: Changes): void {
    const number = this.#totals.first++;
    const run = runIn(changes.rows, number);
    if (run) {
      this.#database.remove(traceKey(run.row.traceId));
      this.#count(run, changes.rows.get(number), -1, changes);
    }
    if (!run || run.pack?.lastRun === number) this.#database.remove(packKey(number));
    changes.rows.set(number, "");
    changes.terms.set(number, "");
  }
}
