import { isRoot, type Span } from "../../base/model/span.ts";
import { groupKeyOf } from "../../sdk/attributes/log-calls.ts";
import type { Lease } from "../../sdk/components/checkpointing.ts";
import { chunkBySize } from "./chunks.ts";
import { describeHeld, type Fragment, type HeldTrace } from "./held-index.ts";
import type { Hold } from "./hold.ts";
import { SharedResources } from "./shared-resources.ts";
import type { Work } from "./work.ts";

/** The hold policy's memory is stored beside each pipeline's, under an id that no pipeline can have. */
const POLICY_MEMORY = "";
/** Traces go through the stages in slices of this size. Decoding few at a time keeps garbage collection cheap. */
const SLICE_BYTES = 2 ** 17;

/** Whether the span is the root of everything held under its key. A session of several traces has no such span. */
export const isGroupRoot = (span: Span): boolean => isRoot(span) && span.traceId === groupKeyOf(span);

const commonLease = (fragments: readonly Fragment[]): Lease | undefined =>
  fragments.reduce((common, { lease }) => lease && common?.merge(lease), fragments[0]?.lease);

/** One try at sending held traces down the pipeline. All its effects are in `work`, which the caller commits. */
export class Release {
  readonly #hold: Hold;
  readonly #work: Work;
  /** Whether everything leaves, or only what is due. */
  readonly #whole: boolean;

  constructor(hold: Hold, work: Work, whole: boolean) {
    this.#hold = hold;
    this.#work = work;
    this.#whole = whole;
  }

  /** Resolves once every trace has been tried, with the first failure if there was one. */
  async run(traces: readonly HeldTrace[]): Promise<PromiseRejectedResult | undefined> {
    const outcomes = await Promise.allSettled(chunkBySize(traces, SLICE_BYTES).map((slice) => this.#runSlice(slice)));
    return outcomes.find((outcome) => outcome.status === "rejected");
  }

  async #runSlice(traces: readonly HeldTrace[]): Promise<void> {
    const { clock, resume } = this.#hold.options;
    await this.#work.waitToBegin();
    const resources = new SharedResources();
    const parts = [];
    for (const trace of traces) {
      const spansOf = this.#read(trace);
      const missedStages = [...trace.fragments].some((fragment) => this.#missedStages(fragment));
      if (missedStages) await this.#catchUp(spansOf);
      parts.push(...this.#take(trace, spansOf, this.#whole || missedStages, resources));
    }
    if (this.#work.shouldYield) await this.#work.yield();
    const spans = parts.flatMap((part) => part.spans);
    await resume(spans, this.#work);
    for (const { traceId, recalled, hasRoot } of parts) {
      if (this.#work.skipsJudging) recalled.markLost();
      recalled.save(this.#work.transaction, clock(), hasRoot, this.#hold.policy.rememberMs);
      this.#work.parts.delete(traceId);
    }
  }

  /** Whether the fragment was stored before a restart changed the stages ahead of the hold. */
  #missedStages({ entry }: Fragment): boolean {
    return describeHeld(entry).stages !== this.#hold.options.stages;
  }

  /** Runs the stages that were put ahead of the hold, or made stricter, while these spans were in it. */
  async #catchUp(spansOf: Map<Fragment, Span[]>): Promise<void> {
    for (const [fragment, spans] of spansOf) {
      if (!this.#missedStages(fragment)) continue;
      const { stages } = describeHeld(fragment.entry);
      spansOf.set(fragment, await this.#hold.options.catchUp(spans, stages, this.#work));
    }
  }

  /** Removes the spans that leave from the hold, stores the rest again, and returns the leaving spans by run. */
  #take(trace: HeldTrace, spansOf: ReadonlyMap<Fragment, Span[]>, whole: boolean, resources: SharedResources) {
    const { clock, maxTraceBytes } = this.#hold.options;
    const everything = whole || trace.settling || trace.bytes > maxTraceBytes();
    const leaving = everything ? undefined : this.#due(spansOf);
    const spans: Span[] = [];
    const taken: Fragment[] = [];
    const staying: Span[] = [];
    for (const [fragment, members] of spansOf) {
      const rest = members.filter((span) => leaving?.has(span) === false);
      for (const span of rest) staying.push(span);
      if (rest.length === describeHeld(fragment.entry).spans) continue;
      for (const span of members) if (leaving?.has(span) !== false) spans.push(span);
      taken.push(fragment);
      this.#work.transaction.remove(this.#hold.table, fragment.entry);
      if (rest.length > 0) this.#hold.put(rest, this.#work.transaction, fragment.lease, fragment.arrivedAtMs);
    }
    resources.share(spans);
    this.#work.transaction.afterCommit(() => {
      trace.faultAtMs = undefined;
      this.#hold.index.remove(trace, taken, clock());
    });
    return this.#partsOf(trace.traceId, spans, staying, commonLease(taken));
  }

  /**
   * Splits the leaving spans into runs, each with its memory. A session also gets a part with no spans, so that the
   * session's own memory is saved.
   */
  #partsOf(key: string, leaving: Span[], staying: Span[], lease: Lease | undefined) {
    if (leaving.length === 0) return [];
    const { memories, policy } = this.#hold;
    const isIncomplete =
      lease?.lacksParts(leaving, { isRemembered: memories.has(key), maxWaitMs: policy.maxWaitMs }) ?? false;
    const own = {
      traceId: key,
      spans: [],
      hasRoot: leaving.some(isGroupRoot),
      recalled: memories.recall(key, isIncomplete),
    };
    const memory = own.recalled.memoryFor(POLICY_MEMORY);
    const runs = policy.runsOf({ key, leaving, staying, memory, isKnown: memories.has(key) });
    const added = runs.flatMap(({ spans }) => spans).length - leaving.length;
    if (added !== 0) this.#work.count("traces", added > 0 ? "created" : "dropped:merged", Math.abs(added));
    const parts = runs.map(({ runId, spans, isLastPart }) => {
      const recalled = runId === key ? own.recalled : memories.recall(runId, isIncomplete);
      this.#work.parts.set(runId, { isLastPart, memoryFor: recalled.memoryFor });
      if (lease) (this.#work.leases ??= new Map()).set(runId, lease);
      return { ...own, traceId: runId, spans, recalled };
    });
    return parts.some(({ traceId }) => traceId !== key) ? [own, ...parts] : parts;
  }

  /** Each fragment's spans, without those that an earlier fragment already had. */
  #read(trace: HeldTrace): Map<Fragment, Span[]> {
    const seen = new Set<string>();
    const spansOf = new Map<Fragment, Span[]>();
    for (const fragment of trace.fragments) {
      const all = this.#hold.read(fragment);
      const fresh = (all ?? []).filter(({ spanId }) => !seen.has(spanId) && seen.add(spanId));
      const missing = describeHeld(fragment.entry).spans - fresh.length;
      if (missing > 0) this.#work.count("traces", all ? "dropped:duplicate" : "dropped:damaged", missing);
      spansOf.set(fragment, fresh);
    }
    return spansOf;
  }

  /** The spans that have waited too long or whose run is over, and the spans that must leave together with those. */
  #due(spansOf: ReadonlyMap<Fragment, Span[]>): Set<Span> {
    const nowMs = this.#hold.options.clock();
    const olderThan = (waitMs: number): Set<Span> =>
      new Set([...spansOf].flatMap(([{ arrivedAtMs }, spans]) => (arrivedAtMs <= nowMs - waitMs ? spans : [])));
    const [due, settled] = [olderThan(this.#hold.policy.maxWaitMs), olderThan(this.#hold.policy.settleMs)];
    const all = [...spansOf.values()].flat();
    for (const span of this.#hold.policy.ended(all, (each) => settled.has(each))) due.add(span);
    if (due.size === 0 || due.size === all.length) return due;
    const groups = this.#hold.policy.inseparable(all).filter((group) => group.some((span) => due.has(span)));
    for (const span of groups.flat()) due.add(span);
    return due;
  }
}
