import type { Clock, Logger } from "../components/context.ts";
import type { Lender, Loan } from "../components/lending.ts";
import type { HoldPolicy } from "../components/processor.ts";
import { errorCode } from "../errors.ts";
import { isRoot, type Span } from "../model/span.ts";
import { spansByTrace, spansOfAll } from "../model/trace.ts";
import { decodeOwn, encodeProto } from "../otlp/codec.ts";
import type { Change, Entry, Journal, Table } from "../store/journal.ts";
import { bySize } from "./by-size.ts";
import { LINES } from "./lines.ts";
import { commonLoan, isHeard, LAPSED, straddlesTakeover } from "./loans.ts";
import { SharedOrigins } from "./shared-origins.ts";
import { TraceMemories } from "./trace-memories.ts";
import { Work } from "./work.ts";

export const HELD_TABLE_PREFIX = "held ";

const FAULT_RETRY_MS = 60_000;
/** This much goes through all the stages before more is decoded, so that its objects die young. */
const SLICE_BYTES = 2 ** 17;

export type HeldMeta = [
  traceId: string,
  spans: number,
  hasRoot: boolean,
  isLent: boolean,
  stages: string,
  startMs: number,
];

/** The spans of one trace that came in one request. */
interface Fragment {
  readonly entry: Entry<HeldMeta>;
  arrivedAtMs: number;
  readonly loan: Loan | undefined;
}

export interface HeldTrace {
  readonly traceId: string;
  readonly fragments: Set<Fragment>;
  bytes: number;
  /** Its root is here or has left, so all of it goes when it is due. */
  settling: boolean;
  dueAtMs: number;
  /** When its earliest span began, by the sender's clock. */
  startMs: number;
  releasing: boolean;
  /** When the pipeline failed on it, if the latest try did. */
  faultAtMs?: number;
}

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
  readonly traces = new Map<string, HeldTrace>();
  /** The fragments that are only lent. */
  readonly lent = new Map<Lender, Map<Fragment, HeldTrace>>();
  readonly #options: HoldOptions;

  constructor(options: HoldOptions) {
    this.#options = options;
    this.policy = options.policy;
    this.table = options.journal.table(HELD_TABLE_PREFIX + options.name);
    this.memories = new TraceMemories(options.journal, options.name);
    // The wait starts again after a restart: senders could not deliver the rest while we were down.
    for (const entry of this.table.entries) {
      this.#index({ entry, arrivedAtMs: options.clock(), loan: entry.meta[3] ? LAPSED : undefined });
    }
  }

  async add(spans: readonly Span[], work: Work): Promise<void> {
    for (const [traceId, members] of spansByTrace(spans)) {
      this.#put(members, work.change, work.loans?.get(traceId));
      if (work.hadItsTurn) await work.giveWay();
    }
  }

  /** For when the clock has been set back: no wait lasts longer from now than it would for a new arrival. */
  capWaits(): void {
    const nowMs = this.#options.clock();
    const { settleMs, maxWaitMs } = this.policy;
    for (const trace of this.traces.values()) {
      trace.dueAtMs = Math.min(trace.dueAtMs, nowMs + (trace.settling ? settleMs : maxWaitMs));
      trace.faultAtMs = undefined;
      for (const fragment of trace.fragments) fragment.arrivedAtMs = Math.min(fragment.arrivedAtMs, nowMs);
    }
  }

  /** False soon after a fault, or while the rest may lie unread at a lender. `whole` never overrides that. */
  mayRelease(trace: HeldTrace, whole: boolean): boolean {
    if (trace.faultAtMs !== undefined && this.#options.clock() < trace.faultAtMs + FAULT_RETRY_MS) return false;
    return this.lent.size === 0 || isHeard(trace.fragments, whole ? Infinity : trace.dueAtMs);
  }

  /** Drops the spans that their lenders have recalled. Undefined when there are none. */
  giveBack(): Promise<number> | undefined {
    const traces = new Set<HeldTrace>();
    for (const [{ isRecalled }, fragments] of this.lent) {
      if (isRecalled) for (const trace of fragments.values()) if (!trace.releasing) traces.add(trace);
    }
    if (traces.size === 0) return undefined;
    return this.#drop([...traces], "handed_back", ({ loan }) => loan?.lender.isRecalled === true);
  }

  /** Drops the traces that the pipeline has failed on, but for one that is being tried now. Returns their spans' number. */
  purgeFailing(): Promise<number> {
    const failing = [...this.traces.values()].filter((trace) => trace.faultAtMs !== undefined && !trace.releasing);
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
      work.change.afterCommit(() => this.#unindex(trace, going, this.#options.clock()));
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
      this.#unindex(trace, taken, clock());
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
      this.#index({ entry, arrivedAtMs: arrivedAtMs ?? this.#options.clock(), loan }),
    );
  }

  #index(fragment: Fragment): void {
    const { 0: traceId, 5: startMs } = fragment.entry.meta;
    let trace = this.traces.get(traceId);
    if (!trace) {
      trace = {
        traceId,
        fragments: new Set(),
        bytes: 0,
        settling: false,
        dueAtMs: Infinity,
        startMs,
        releasing: false,
      };
      this.traces.set(traceId, trace);
    }
    trace.fragments.add(fragment);
    trace.startMs = Math.min(trace.startMs, startMs);
    trace.bytes += fragment.entry.bytes;
    const lender = fragment.loan?.lender;
    if (lender) this.lent.set(lender, (this.lent.get(lender) ?? new Map<Fragment, HeldTrace>()).set(fragment, trace));
    this.#schedule(trace, fragment);
  }

  #schedule(trace: HeldTrace, { entry, arrivedAtMs }: Fragment): void {
    if (!trace.settling && (entry.meta[2] || this.memories.rootSeen(trace.traceId))) {
      trace.settling = true;
      trace.dueAtMs = arrivedAtMs + this.policy.settleMs;
    } else if (!trace.settling) {
      trace.dueAtMs = Math.min(trace.dueAtMs, arrivedAtMs + this.policy.maxWaitMs);
    }
    if (trace.bytes > this.#options.maxTraceBytes()) trace.dueAtMs = 0;
  }

  #unindex(trace: HeldTrace, taken: readonly Fragment[], nowMs: number): void {
    for (const fragment of taken) {
      trace.fragments.delete(fragment);
      trace.bytes -= fragment.entry.bytes;
      const lender = fragment.loan?.lender;
      if (lender && this.lent.get(lender)?.delete(fragment) && this.lent.get(lender)?.size === 0)
        this.lent.delete(lender);
    }
    if (trace.fragments.size === 0) return void this.traces.delete(trace.traceId);
    trace.settling = false;
    trace.dueAtMs = Infinity;
    for (const fragment of trace.fragments) this.#schedule(trace, fragment);
    // Each partial release decodes all that is held, so a steady stream of spans must not cause one every tick.
    if (!trace.settling) trace.dueAtMs = Math.max(trace.dueAtMs, nowMs + this.policy.maxWaitMs / 20);
  }
}
