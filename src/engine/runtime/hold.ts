import type { Span } from "../../base/model/span.ts";
import { decodeOwn, encodeProto } from "../../base/otlp/codec.ts";
import { errorCode } from "../../base/util/errors.ts";
import { groupBy } from "../../base/util/group-by.ts";
import type { Journal, Table, Transaction } from "../../platform/store/journal.ts";
import { groupKeyOf, mayLackRoot } from "../../sdk/attributes/log-calls.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import type { Lease } from "../../sdk/components/checkpointing.ts";
import type { HoldPolicy } from "../../sdk/components/processor.ts";
import { CrashLog } from "./crash-log.ts";
import { describeHeld, HeldIndex, type Fragment, type HeldMeta, type HeldTrace } from "./held-index.ts";
import { isGroupRoot, Release } from "./release.ts";
import type { TaskQueue } from "./task-queue.ts";
import { TraceMemories } from "./trace-memories.ts";
import { Work } from "./work.ts";

export const HELD_TABLE_PREFIX = "held ";

const FAULT_RETRY_MS = 60_000;
/** A trace that was being judged alone at this many crashes in a row leaves unjudged. After twice as many it stays held. */
const MAX_CRASHES = 2;
/** The lease of spans that were held before a restart. They are dropped, because their receiver reads them again. */
const EXPIRED: Lease = { watermarkMs: 0, isRevoked: true, merge: () => undefined, lacksParts: () => false };

export interface HoldOptions {
  readonly name: string;
  readonly policy: HoldPolicy;
  readonly journal: Journal;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly taskQueue: TaskQueue;
  /** A trace that grows past this leaves early, because all of it is decoded at once. */
  readonly maxTraceBytes: () => number;
  /** Identifies the stages before the hold. It is stored with the spans, to notice that a restart has changed them. */
  readonly stages: string;
  /** Runs spans that were held behind other stages through those that they have not passed. */
  readonly catchUp: (spans: Span[], stages: string, work: Work) => Promise<Span[]>;
  /** Runs released spans through the rest of the pipeline. */
  readonly resume: (spans: Span[], work: Work) => Promise<void>;
}

/** Marks the traces as busy while `task` runs, so that nothing else releases or drops them. */
async function whileReleasing(traces: readonly HeldTrace[], task: () => Promise<void>): Promise<void> {
  for (const trace of traces) trace.releasing = true;
  try {
    await task();
  } finally {
    for (const trace of traces) trace.releasing = false;
  }
}

/** Keeps spans in the store until their trace is complete. A session whose runs are not traces is held as one trace. */
export class Hold {
  readonly policy: HoldPolicy;
  readonly table: Table<HeldMeta>;
  readonly memories: TraceMemories;
  readonly index: HeldIndex;
  readonly options: HoldOptions;
  readonly #crashLog: CrashLog;
  /** Traces that stay held after crashes, and that `queue retry` has allowed one more try. */
  readonly #retried = new WeakSet<HeldTrace>();
  #isReleasingSuspect = false;

  constructor(options: HoldOptions) {
    this.options = options;
    this.policy = options.policy;
    this.table = options.journal.table(HELD_TABLE_PREFIX + options.name);
    this.memories = new TraceMemories(options.journal, options.name);
    this.index = new HeldIndex(options.policy, (id) => this.memories.rootSeen(id), options.maxTraceBytes);
    // The wait starts again after a restart: senders could not deliver the rest while we were down.
    for (const entry of this.table.entries) {
      const lease = describeHeld(entry).isReplayable ? EXPIRED : undefined;
      this.index.add({ entry, arrivedAtMs: options.clock(), lease });
    }
    this.#crashLog = new CrashLog(options.journal, options.name, (traceId) => this.index.traces.has(traceId));
  }

  async add(spans: readonly Span[], work: Work): Promise<void> {
    for (const [traceId, members] of groupBy(spans, groupKeyOf)) {
      this.put(members, work.transaction, work.leases?.get(traceId));
      if (work.shouldYield) await work.yield();
    }
  }

  /** Whether it was being judged at a crash. Such a trace is released alone, so that a further crash points at it. */
  isSuspect({ traceId }: HeldTrace): boolean {
    return this.#crashLog.isSuspect(traceId);
  }

  /** The traces that the pipeline has failed on. */
  get failing(): HeldTrace[] {
    return [...this.index.traces.values()].filter(({ faultAtMs }) => faultAtMs !== undefined);
  }

  /** False soon after the pipeline failed on the trace, and while its receiver may not yet have read all of it. */
  mayRelease(trace: HeldTrace, whole: boolean): boolean {
    if (this.#isReleasingSuspect && this.isSuspect(trace)) return false;
    if (trace.faultAtMs !== undefined && this.options.clock() < trace.faultAtMs + FAULT_RETRY_MS) return false;
    if (this.index.leased.size === 0) return true;
    const untilMs = whole ? Infinity : trace.dueAtMs;
    return [...trace.fragments].every(({ lease }) => !lease || (!lease.isRevoked && lease.watermarkMs >= untilMs));
  }

  /** Drops the spans under revoked leases, which their next owner reads again. Undefined when there are none. */
  dropRevoked(): Promise<number> | undefined {
    const traces = new Set<HeldTrace>();
    for (const [{ lease }, trace] of this.index.leased) if (lease?.isRevoked && !trace.releasing) traces.add(trace);
    if (traces.size === 0) return undefined;
    return this.#drop([...traces], "handed_back", ({ lease }) => lease?.isRevoked === true);
  }

  /** Lets the failing traces be tried again at once. Returns the number of their spans. */
  retryFailing(): number {
    let spans = 0;
    for (const trace of this.failing) {
      trace.faultAtMs = undefined;
      this.#retried.add(trace);
      for (const { entry } of trace.fragments) spans += describeHeld(entry).spans;
    }
    return spans;
  }

  /** Drops the failing traces, except one that is being tried now. Returns the number of their spans. */
  purgeFailing(): Promise<number> {
    const traces = this.failing.filter(({ releasing }) => !releasing);
    const work = new Work();
    this.#crashLog.clear(
      traces.map(({ traceId }) => traceId),
      work.transaction,
    );
    return this.#drop(traces, "purged", () => true, work);
  }

  async #drop(
    traces: readonly HeldTrace[],
    reason: string,
    goes: (fragment: Fragment) => boolean,
    work = new Work(),
  ): Promise<number> {
    let spans = 0;
    for (const trace of traces) {
      const going = [...trace.fragments].filter(goes);
      for (const { entry } of going) {
        work.transaction.remove(this.table, entry);
        spans += describeHeld(entry).spans;
      }
      work.transaction.afterCommit(() => this.index.remove(trace, going, this.options.clock()));
    }
    work.count("traces", `dropped:${reason}`, spans);
    await whileReleasing(traces, () => this.options.journal.commit(work.transaction));
    return spans;
  }

  /** Sends what is due of these traces down the pipeline and commits the result. With `whole`, nothing stays. */
  async release(traces: readonly HeldTrace[], whole: boolean): Promise<void> {
    await whileReleasing(traces, () => this.#releaseTogether(traces, whole));
  }

  /**
   * Releases a trace that may have caused a crash. All its spans leave at once. Otherwise a harmless part would clear the
   * suspicion, and the rest could crash every start.
   */
  async releaseSuspect(trace: HeldTrace): Promise<void> {
    const about = { traceId: trace.traceId, crashes: this.#crashLog.crashesOf(trace.traceId) };
    const { logger } = this.options;
    if (about.crashes >= 2 * MAX_CRASHES && !this.#retried.has(trace)) {
      trace.faultAtMs = Infinity;
      return logger.error(
        "a trace crashes spanward even unjudged; it stays held, see spanward queue retry and purge",
        about,
      );
    }
    const skipsJudging = about.crashes >= MAX_CRASHES;
    if (skipsJudging) logger.error("spanward crashed twice while it judged a trace; it leaves unjudged", about);
    this.#isReleasingSuspect = true;
    await whileReleasing([trace], () => this.#releaseTogether([trace], true, skipsJudging)).finally(() => {
      this.#isReleasingSuspect = false;
    });
  }

  /** If the pipeline fails, as on a value that cannot be encoded, each half is tried again until only the bad trace stays. */
  async #releaseTogether(traces: readonly HeldTrace[], whole: boolean, skipsJudging = false): Promise<void> {
    const { journal, clock, logger } = this.options;
    const work = new Work(this.options.taskQueue);
    work.skipsJudging = skipsJudging;
    const traceIds = traces.map(({ traceId }) => traceId);
    const failure = await this.#crashLog.during(traceIds, work.transaction, async () => {
      const rejected = await new Release(this, work, whole).run(traces);
      if (!rejected) await journal.commit(work.transaction);
      return rejected;
    });
    if (!failure) return;
    if (traces.length > 1) {
      await this.#releaseTogether(traces.slice(0, traces.length >> 1), whole);
      return this.#releaseTogether(traces.slice(traces.length >> 1), whole);
    }
    const [trace] = traces as [HeldTrace];
    trace.faultAtMs = clock();
    const about = { traceId: trace.traceId, error: errorCode(failure.reason) };
    logger.error("the pipeline failed on a trace; it stays held, and is tried again in a minute", about);
  }

  /** Stores spans of one trace. `arrivedAtMs` is for those that were held before. */
  put(spans: Span[], transaction: Transaction, lease: Lease | undefined, arrivedAtMs?: number): void {
    const start = spans.reduce((first, span) => (span.startTimeUnixNano < first.startTimeUnixNano ? span : first));
    const startMs = Number(start.startTimeUnixNano) / 1e6;
    const meta: HeldMeta = [
      groupKeyOf(spans[0]!),
      spans.length,
      spans.some(isGroupRoot),
      Boolean(lease),
      this.options.stages,
      startMs,
      spans.some(mayLackRoot),
    ];
    const body = encodeProto({ signal: "traces", items: spans });
    transaction.put(this.table, meta, body, (entry) => {
      this.index.add({ entry, arrivedAtMs: arrivedAtMs ?? this.options.clock(), lease });
    });
  }

  /** Undefined when the record is damaged. */
  read({ entry }: Fragment): Span[] | undefined {
    const body = this.options.journal.store.get(entry.key);
    return body && (decodeOwn("traces", body).items as Span[]);
  }
}
