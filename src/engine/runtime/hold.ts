import { isRoot, type Span } from "../../base/model/span.ts";
import { spansByTrace, spansOfAll } from "../../base/model/trace.ts";
import { decodeOwn, encodeProto } from "../../base/otlp/codec.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Change, Journal, Table } from "../../platform/store/journal.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import type { Loan } from "../../sdk/components/lending.ts";
import type { HoldPolicy } from "../../sdk/components/processor.ts";
import { bySize } from "./by-size.ts";
import { HeldIndex, type Fragment, type HeldMeta, type HeldTrace } from "./held-index.ts";
import { LINES } from "./lines.ts";
import { commonLoan, isHeard, LAPSED, straddlesTakeover } from "./loans.ts";
import { SharedOrigins } from "./shared-origins.ts";
import { TraceMemories } from "./trace-memories.ts";
import { Work } from "./work.ts";

export const HELD_TABLE_PREFIX = "held ";

const FAULT_RETRY_MS = 60_000;
/** This much goes through all the stages before more is decoded, so that its objects die young. */
const SLICE_BYTES = 2 ** 17;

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

/** Keeps spans in the store until their trace is complete. */
export class Hold {
  readonly policy: HoldPolicy;
  readonly table: Table<HeldMeta>;
  readonly memories: TraceMemories;
  readonly index: HeldIndex;
  readonly #options: HoldOptions;

  constructor(options: HoldOptions) {
    this.#options = options;
    this.policy = options.policy;
    this.table = options.journal.table(HELD_TABLE_PREFIX + options.name);
    this.memories = new TraceMemories(options.journal, options.name);
    this.index = new HeldIndex(options.policy, (id) => this.memories.rootSeen(id), options.maxTraceBytes);
    // The wait starts again after a restart: senders could not deliver the rest while we were down.
    for (const entry of this.table.entries) {
      this.index.add({ entry, arrivedAtMs: options.clock(), loan: entry.meta[3] ? LAPSED : undefined });
    }
  }

  async add(spans: readonly Span[], work: Work): Promise<void> {
    for (const [traceId, members] of spansByTrace(spans)) {
      this.#put(members, work.change, work.loans?.get(traceId));
      if (work.hadItsTurn) await work.giveWay();
    }
  }

  /** False soon after a fault, or while the rest may lie unread at a lender. `whole` never overrides that. */
  mayRelease(trace: HeldTrace, whole: boolean): boolean {
    if (trace.faultAtMs !== undefined && this.#options.clock() < trace.faultAtMs + FAULT_RETRY_MS) return false;
    return this.index.lent.size === 0 || isHeard(trace.fragments, whole ? Infinity : trace.dueAtMs);
  }

  /** Drops the spans that their lenders have recalled. Undefined when there are none. */
  giveBack(): Promise<number> | undefined {
    const traces = new Set<HeldTrace>();
    for (const [{ isRecalled }, fragments] of this.index.lent) {
      if (isRecalled) for (const trace of fragments.values()) if (!trace.releasing) traces.add(trace);
    }
    if (traces.size === 0) return undefined;
    return this.#drop([...traces], "handed_back", ({ loan }) => loan?.lender.isRecalled === true);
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
        work.change.remove(this.table, entry);
        spans += entry.meta[1];
      }
      work.change.afterCommit(() => this.index.remove(trace, going, this.#options.clock()));
    }
    work.count("traces", `dropped:${reason}`, spans);
    await this.#options.journal.commit(work.change).finally(() => {
      for (const trace of traces) trace.releasing = false;
    });
    return spans;
  }

  /** Sends what is due of these traces down the pipeline and commits the result. With `whole`, nothing stays. */
  async release(traces: readonly HeldTrace[], whole: boolean): Promise<void> {
    for (const trace of traces) trace.releasing = true;
    try {
      await this.#releaseTogether(traces, whole);
    } finally {
      for (const trace of traces) trace.releasing = false;
    }
  }

  /** A trace that the pipeline fails on, as when a stage writes what cannot be encoded, stays behind alone. */
  async #releaseTogether(traces: readonly HeldTrace[], whole: boolean): Promise<void> {
    const { journal, clock, logger } = this.#options;
    const work = new Work(LINES.releases);
    const slices = bySize(traces, SLICE_BYTES).map((slice) => this.#sendOn(slice, whole, work));
    const failure = (await Promise.allSettled(slices)).find((outcome) => outcome.status === "rejected");
    if (!failure) return journal.commit(work.change);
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
    const parts = traces.map((trace) => this.#take(trace, whole, work, origins));
    if (work.hadItsTurn) await work.giveWay();
    // A stage that has moved ahead of the hold since, such as `redact`, must not be skipped.
    for (const part of parts) if (part.isBehind) part.spans = await catchUp(part.spans, work);
    await resume(spansOfAll(parts), work);
    for (const { traceId, recalled, hasRoot } of parts) {
      recalled.save(work.change, clock(), hasRoot, this.policy.rememberMs);
      work.parts.delete(traceId);
    }
  }

  #take(trace: HeldTrace, whole: boolean, work: Work, origins: SharedOrigins) {
    const { clock, maxTraceBytes, stages } = this.#options;
    const spansOf = this.#read(trace, work);
    const isBehind = [...trace.fragments].some(({ entry }) => entry.meta[4] !== stages);
    const everything = whole || isBehind || trace.settling || trace.bytes > maxTraceBytes();
    const leaving = everything ? undefined : this.#overdue(spansOf);
    const spans: Span[] = [];
    const taken: Fragment[] = [];
    let staying = 0;
    for (const [fragment, members] of spansOf) {
      const rest = members.filter((span) => leaving?.has(span) === false);
      staying += rest.length;
      if (rest.length === fragment.entry.meta[1]) continue;
      for (const span of members) if (leaving?.has(span) !== false) spans.push(span);
      taken.push(fragment);
      work.change.remove(this.table, fragment.entry);
      if (rest.length > 0) this.#put(rest, work.change, fragment.loan, fragment.arrivedAtMs);
    }
    // Spans that are behind get changed on their own, their resources included.
    if (!isBehind) origins.share(spans);
    const hasRoot = spans.some(isRoot);
    const loan = commonLoan(taken);
    if (loan) (work.loans ??= new Map()).set(trace.traceId, loan);
    const isIncomplete = loan !== undefined && this.#lacksParts(trace.traceId, spans, loan);
    const recalled = this.memories.recall(trace.traceId, staying === 0, isIncomplete);
    work.parts.set(trace.traceId, recalled);
    work.change.afterCommit(() => {
      trace.faultAtMs = undefined;
      this.index.remove(trace, taken, clock());
    });
    return { traceId: trace.traceId, spans, recalled, hasRoot, isBehind };
  }

  #lacksParts(traceId: string, spans: readonly Span[], { hasEarlierParts, lender }: Loan): boolean {
    if (hasEarlierParts && !this.memories.has(traceId)) return true;
    return straddlesTakeover(spans, lender, this.policy.maxWaitMs);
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

  #overdue(spansOf: ReadonlyMap<Fragment, Span[]>): Set<Span> {
    const cutoffMs = this.#options.clock() - this.policy.maxWaitMs;
    const overdue = new Set([...spansOf].flatMap(([{ arrivedAtMs }, spans]) => (arrivedAtMs <= cutoffMs ? spans : [])));
    const all = [...spansOf.values()].flat();
    if (overdue.size === all.length) return overdue;
    const groups = this.policy.inseparable(all).filter((group) => group.some((span) => overdue.has(span)));
    for (const span of groups.flat()) overdue.add(span);
    return overdue;
  }

  #put(spans: Span[], change: Change, loan: Loan | undefined, arrivedAtMs?: number): void {
    const start = spans.reduce((first, span) => (span.startTimeUnixNano < first.startTimeUnixNano ? span : first));
    const startMs = Number(start.startTimeUnixNano) / 1e6;
    const meta: HeldMeta = [
      spans[0]!.traceId,
      spans.length,
      spans.some(isRoot),
      Boolean(loan),
      this.#options.stages,
      startMs,
    ];
    change.put(this.table, meta, encodeProto({ signal: "traces", items: spans }), (entry) =>
      this.index.add({ entry, arrivedAtMs: arrivedAtMs ?? this.#options.clock(), loan }),
    );
  }
}
