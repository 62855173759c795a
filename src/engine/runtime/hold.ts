import { isRoot, type Span } from "../../base/model/span.ts";
import { spansOfAll } from "../../base/model/trace.ts";
import { decodeOwn, encodeProto } from "../../base/otlp/codec.ts";
import { errorCode } from "../../base/util/errors.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { mutex } from "../../base/util/mutex.ts";
import type { Transaction, Journal, Table } from "../../platform/store/journal.ts";
import { groupKeyOf, mayLackRoot } from "../../sdk/attributes/log-calls.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import type { SourceOffset } from "../../sdk/components/checkpointing.ts";
import type { HoldPolicy } from "../../sdk/components/processor.ts";
import { bySize } from "./by-size.ts";
import { CrashLog } from "./crash-log.ts";
import { HeldIndex, type Fragment, type HeldMeta, type HeldTrace } from "./held-index.ts";
import { RUN_QUEUES } from "./run-queue.ts";
import { earliestOffset, isReadUpTo, REVOKED, straddlesTakeover } from "./offsets.ts";
import { SharedOrigins } from "./shared-origins.ts";
import { TraceMemories } from "./trace-memories.ts";
import { Work } from "./work.ts";

export const HELD_TABLE_PREFIX = "held ";

/** No pipeline has this id. */
const POLICY_MEMORY = "";
const FAULT_RETRY_MS = 60_000;
/** A trace that was being judged at this many crashes in a row leaves unjudged. After twice as many it stays held. */
const MAX_CRASHES = 2;
/** This much goes through all the stages before more is decoded, so that its objects die young. */
const SLICE_BYTES = 2 ** 17;

/** The root of one of a session's many traces does not end the wait. */
const isGroupRoot = (span: Span): boolean => isRoot(span) && span.traceId === groupKeyOf(span);

export interface HoldOptions {
  readonly name: string;
  readonly policy: HoldPolicy;
  readonly journal: Journal;
  readonly clock: Clock;
  readonly logger: Logger;
  /** A trace that grows past this leaves early, because all of it is decoded at once. */
  readonly maxTraceBytes: () => number;
  /** Stands for the stages before the hold, which may be others after a restart. */
  readonly stages: string;
  /** Runs spans through the stages before the hold again. */
  readonly catchUp: (spans: Span[], work: Work) => Promise<Span[]>;
  /** Runs released spans through the rest of the pipeline. */
  readonly resume: (spans: Span[], work: Work) => Promise<void>;
}

/** Keeps spans in the store until their trace is complete. A session whose runs are not traces is held as one trace. */
export class Hold {
  readonly policy: HoldPolicy;
  readonly table: Table<HeldMeta>;
  readonly memories: TraceMemories;
  readonly index: HeldIndex;
  readonly #options: HoldOptions;
  readonly #crashLog: CrashLog;
  readonly #oneAtATime = mutex();

  constructor(options: HoldOptions) {
    this.#options = options;
    this.policy = options.policy;
    this.table = options.journal.table(HELD_TABLE_PREFIX + options.name);
    this.memories = new TraceMemories(options.journal, options.name);
    this.index = new HeldIndex(options.policy, (id) => this.memories.rootSeen(id), options.maxTraceBytes);
    // The wait starts again after a restart: senders could not deliver the rest while we were down.
    for (const entry of this.table.entries) {
      this.index.add({ entry, arrivedAtMs: options.clock(), source: entry.meta[3] ? REVOKED : undefined });
    }
    this.#crashLog = new CrashLog(options.journal, options.name, (traceId) => this.index.traces.has(traceId));
  }

  async add(spans: readonly Span[], work: Work): Promise<void> {
    for (const [traceId, members] of groupBy(spans, groupKeyOf)) {
      this.#put(members, work.transaction, work.sources?.get(traceId));
      if (work.shouldYield) await work.yield();
    }
  }

  /** False soon after a fault, or while more of the trace may lie unread in its partition, even with `whole`. */
  mayRelease(trace: HeldTrace, whole: boolean): boolean {
    if (trace.faultAtMs !== undefined && this.#options.clock() < trace.faultAtMs + FAULT_RETRY_MS) return false;
    return this.index.byPartition.size === 0 || isReadUpTo(trace.fragments, whole ? Infinity : trace.dueAtMs);
  }

  /** Drops the spans of revoked partitions, which their next owner reads again. Undefined when there are none. */
  dropRevoked(): Promise<number> | undefined {
    const traces = new Set<HeldTrace>();
    for (const [{ isRevoked }, fragments] of this.index.byPartition) {
      if (isRevoked) for (const trace of fragments.values()) if (!trace.releasing) traces.add(trace);
    }
    if (traces.size === 0) return undefined;
    return this.#drop([...traces], "handed_back", ({ source }) => source?.partition.isRevoked === true);
  }

  /** Drops the traces that the pipeline has failed on, but for one that is being tried now. Returns their spans' number. */
  purgeFailing(): Promise<number> {
    const failing = [...this.index.traces.values()].filter(
      (trace) => trace.faultAtMs !== undefined && !trace.releasing,
    );
    return this.#drop(failing, "purged", () => true);
  }

  async #drop(traces: readonly HeldTrace[], reason: string, goes: (fragment: Fragment) => boolean): Promise<number> {
    const work = new Work();
    let spans = 0;
    for (const trace of traces) {
      trace.releasing = true;
      const going = [...trace.fragments].filter(goes);
      for (const { entry } of going) {
        work.transaction.remove(this.table, entry);
        spans += entry.meta[1];
      }
      work.transaction.afterCommit(() => this.index.remove(trace, going, this.#options.clock()));
    }
    work.count("traces", `dropped:${reason}`, spans);
    await this.#options.journal.commit(work.transaction).finally(() => {
      for (const trace of traces) trace.releasing = false;
    });
    return spans;
  }

  /** Sends what is due of these traces down the pipeline and commits the result. With `whole`, nothing stays. */
  async release(traces: readonly HeldTrace[], whole: boolean): Promise<void> {
    for (const trace of traces) trace.releasing = true;
    const isSuspect = ({ traceId }: HeldTrace): boolean => this.#crashLog.crashesOf(traceId) > 0;
    const outcomes = await Promise.allSettled([
      this.#releaseTogether(
        traces.filter((trace) => !isSuspect(trace)),
        whole,
      ),
      // Those that a crash interrupted go one by one, so that a second crash points at one of them.
      ...traces.filter(isSuspect).map((trace) => this.#oneAtATime(() => this.#releaseSuspect(trace))),
    ]);
    for (const trace of traces) trace.releasing = false;
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  /** All of it leaves at once, since a part that goes well says nothing of the rest. */
  async #releaseSuspect(trace: HeldTrace): Promise<void> {
    const about = { traceId: trace.traceId, crashes: this.#crashLog.crashesOf(trace.traceId) };
    const { logger } = this.#options;
    if (about.crashes >= 2 * MAX_CRASHES) {
      trace.faultAtMs = Infinity;
      return logger.error(
        "spanward crashes on a trace even without judging it; it stays held, see spanward queue",
        about,
      );
    }
    const skipsJudging = about.crashes >= MAX_CRASHES;
    if (skipsJudging)
      logger.error("spanward crashed more than once while it judged a trace; it leaves unjudged", about);
    await this.#releaseTogether([trace], true, skipsJudging);
  }

  /** A trace that the pipeline fails on, as when a stage writes what cannot be encoded, stays behind alone. */
  async #releaseTogether(traces: readonly HeldTrace[], whole: boolean, skipsJudging = false): Promise<void> {
    if (traces.length === 0) return;
    const { journal, clock, logger } = this.#options;
    const work = new Work(RUN_QUEUES.releases);
    work.skipsJudging = skipsJudging;
    const traceIds = traces.map(({ traceId }) => traceId);
    const failure = await this.#crashLog.during(traceIds, work.transaction, async () => {
      const slices = bySize(traces, SLICE_BYTES).map((slice) => this.#sendOn(slice, whole, work));
      const rejected = (await Promise.allSettled(slices)).find((outcome) => outcome.status === "rejected");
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

  async #sendOn(traces: readonly HeldTrace[], whole: boolean, work: Work): Promise<void> {
    const { clock, catchUp, resume } = this.#options;
    await work.waitToBegin();
    const origins = new SharedOrigins();
    const parts = traces.flatMap((trace) => this.#take(trace, whole, work, origins));
    if (work.shouldYield) await work.yield();
    // A stage that has moved ahead of the hold since, such as `redact`, must not be skipped.
    for (const part of parts) if (part.isBehind) part.spans = await catchUp(part.spans, work);
    await resume(spansOfAll(parts), work);
    for (const { traceId, recalled, hasRoot } of parts) {
      if (work.skipsJudging) recalled.markLost();
      recalled.save(work.transaction, clock(), hasRoot, this.policy.rememberMs);
      work.parts.delete(traceId);
    }
  }

  #take(trace: HeldTrace, whole: boolean, work: Work, origins: SharedOrigins) {
    const { clock, maxTraceBytes, stages } = this.#options;
    const spansOf = this.#read(trace, work);
    const isBehind = [...trace.fragments].some(({ entry }) => entry.meta[4] !== stages);
    const everything = whole || isBehind || trace.settling || trace.bytes > maxTraceBytes();
    const leaving = everything ? undefined : this.#due(spansOf);
    const spans: Span[] = [];
    const taken: Fragment[] = [];
    const staying: Span[] = [];
    for (const [fragment, members] of spansOf) {
      const rest = members.filter((span) => leaving?.has(span) === false);
      for (const span of rest) staying.push(span);
      if (rest.length === fragment.entry.meta[1]) continue;
      for (const span of members) if (leaving?.has(span) !== false) spans.push(span);
      taken.push(fragment);
      work.transaction.remove(this.table, fragment.entry);
      if (rest.length > 0) this.#put(rest, work.transaction, fragment.source, fragment.arrivedAtMs);
    }
    // Spans that are behind get changed on their own, their resources included.
    if (!isBehind) origins.share(spans);
    work.transaction.afterCommit(() => {
      trace.faultAtMs = undefined;
      this.index.remove(trace, taken, clock());
    });
    const parts = this.#partsOf(trace.traceId, spans, staying, earliestOffset(taken), work);
    return parts.map((part) => ({ ...part, isBehind }));
  }

  /** What leaves, by run, each with its memory. A session has a memory of its own, and so a part with no spans. */
  #partsOf(key: string, leaving: Span[], staying: Span[], source: SourceOffset | undefined, work: Work) {
    if (leaving.length === 0) return [];
    const isIncomplete = source !== undefined && this.#lacksParts(key, leaving, source);
    const own = {
      traceId: key,
      spans: [],
      hasRoot: leaving.some(isGroupRoot),
      recalled: this.memories.recall(key, isIncomplete),
    };
    const memory = own.recalled.memoryFor(POLICY_MEMORY);
    const runs = this.policy.runsOf({ key, leaving, staying, memory, isKnown: this.memories.has(key) });
    const added = spansOfAll(runs).length - leaving.length;
    if (added !== 0) work.count("traces", added > 0 ? "created" : "dropped:merged", Math.abs(added));
    const parts = runs.map(({ runId, spans, isLastPart }) => {
      const recalled = runId === key ? own.recalled : this.memories.recall(runId, isIncomplete);
      work.parts.set(runId, { isLastPart, memoryFor: recalled.memoryFor });
      if (source) (work.sources ??= new Map()).set(runId, source);
      return { ...own, traceId: runId, spans, recalled };
    });
    return parts.some(({ traceId }) => traceId !== key) ? [own, ...parts] : parts;
  }

  #lacksParts(traceId: string, spans: readonly Span[], { hasEarlierParts, partition }: SourceOffset): boolean {
    if (hasEarlierParts && !this.memories.has(traceId)) return true;
    return straddlesTakeover(spans, partition, this.policy.maxWaitMs);
  }

  /** Each fragment's spans, less those that came before. */
  #read(trace: HeldTrace, work: Work): Map<Fragment, Span[]> {
    const seen = new Set<string>();
    const spansOf = new Map<Fragment, Span[]>();
    for (const fragment of trace.fragments) {
      const body = this.#options.journal.store.get(fragment.entry.key);
      const all = body ? (decodeOwn("traces", body).items as Span[]) : [];
      const fresh = all.filter(({ spanId }) => !seen.has(spanId) && seen.add(spanId));
      const missing = fragment.entry.meta[1] - fresh.length;
      if (missing > 0) work.count("traces", body ? "dropped:duplicate" : "dropped:damaged", missing);
      spansOf.set(fragment, fresh);
    }
    return spansOf;
  }

  /** The spans that have waited too long or whose run is over, with those that must not be parted from them. */
  #due(spansOf: ReadonlyMap<Fragment, Span[]>): Set<Span> {
    const nowMs = this.#options.clock();
    const olderThan = (waitMs: number): Set<Span> =>
      new Set([...spansOf].flatMap(([{ arrivedAtMs }, spans]) => (arrivedAtMs <= nowMs - waitMs ? spans : [])));
    const [due, settled] = [olderThan(this.policy.maxWaitMs), olderThan(this.policy.settleMs)];
    const all = [...spansOf.values()].flat();
    for (const span of this.policy.ended(all, (each) => settled.has(each))) due.add(span);
    if (due.size === 0 || due.size === all.length) return due;
    const groups = this.policy.inseparable(all).filter((group) => group.some((span) => due.has(span)));
    for (const span of groups.flat()) due.add(span);
    return due;
  }

  #put(spans: Span[], transaction: Transaction, source: SourceOffset | undefined, arrivedAtMs?: number): void {
    const start = spans.reduce((first, span) => (span.startTimeUnixNano < first.startTimeUnixNano ? span : first));
    const startMs = Number(start.startTimeUnixNano) / 1e6;
    const meta: HeldMeta = [
      groupKeyOf(spans[0]!),
      spans.length,
      spans.some(isGroupRoot),
      Boolean(source),
      this.#options.stages,
      startMs,
      spans.some(mayLackRoot),
    ];
    transaction.put(this.table, meta, encodeProto({ signal: "traces", items: spans }), (entry) =>
      this.index.add({ entry, arrivedAtMs: arrivedAtMs ?? this.#options.clock(), source }),
    );
  }
}
