import type { Entry } from "../../platform/store/journal.ts";
import type { Lease } from "../../sdk/components/checkpointing.ts";
import type { HoldPolicy } from "../../sdk/components/processor.ts";

/** The metadata in a held record's key, which can be read without decrypting its spans. */
export type HeldMeta = [
  traceId: string,
  spans: number,
  hasRoot: boolean,
  isReplayable: boolean,
  stages: string,
  startMs: number,
  mayLackRoot?: boolean,
];

export function describeHeld({ meta }: Entry<HeldMeta>) {
  const [traceId, spans, hasRoot, isReplayable, stages, startMs, mayLackRoot = false] = meta;
  return { traceId, spans, hasRoot, isReplayable, stages, startMs, mayLackRoot };
}

/** The spans of one trace that came in one request. */
export interface Fragment {
  readonly entry: Entry<HeldMeta>;
  arrivedAtMs: number;
  /** Present when the receiver can read these spans again, as Kafka's can. */
  readonly lease: Lease | undefined;
}

export interface HeldTrace {
  readonly traceId: string;
  readonly fragments: Set<Fragment>;
  bytes: number;
  /** Whether its root has arrived, even in a part that has left. If so, all its spans leave together when it is due. */
  settling: boolean;
  dueAtMs: number;
  /** When its earliest span began, by the sender's clock. */
  startMs: number;
  releasing: boolean;
  /** When the pipeline last failed on it. A release that succeeds clears this. */
  faultAtMs?: number;
}

/** Which traces a hold has in the store, and when each is due. */
export class HeldIndex {
  readonly traces = new Map<string, HeldTrace>();
  readonly leased = new Map<Fragment, HeldTrace>();
  readonly #policy: HoldPolicy;
  readonly #rootSeen: (traceId: string) => boolean;
  readonly #maxTraceBytes: () => number;

  constructor(policy: HoldPolicy, rootSeen: (traceId: string) => boolean, maxTraceBytes: () => number) {
    this.#policy = policy;
    this.#rootSeen = rootSeen;
    this.#maxTraceBytes = maxTraceBytes;
  }

  add(fragment: Fragment): void {
    const { traceId, startMs } = describeHeld(fragment.entry);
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
    if (fragment.lease) this.leased.set(fragment, trace);
    this.#schedule(trace, fragment);
  }

  remove(trace: HeldTrace, taken: readonly Fragment[], nowMs: number): void {
    for (const fragment of taken) {
      trace.fragments.delete(fragment);
      trace.bytes -= fragment.entry.bytes;
      this.leased.delete(fragment);
    }
    if (trace.fragments.size === 0) return void this.traces.delete(trace.traceId);
    trace.settling = false;
    trace.dueAtMs = Infinity;
    for (const fragment of trace.fragments) this.#schedule(trace, fragment);
    if (!trace.settling) trace.dueAtMs = Math.max(trace.dueAtMs, this.#nextPartialReleaseMs(trace, nowMs));
  }

  /** Shortens every wait to that of a new arrival. It is called when the clock has been set back. */
  capWaits(nowMs: number): void {
    const { settleMs, maxWaitMs } = this.#policy;
    for (const trace of this.traces.values()) {
      trace.dueAtMs = Math.min(trace.dueAtMs, nowMs + (trace.settling ? settleMs : maxWaitMs));
      trace.faultAtMs = undefined;
      for (const fragment of trace.fragments) fragment.arrivedAtMs = Math.min(fragment.arrivedAtMs, nowMs);
    }
  }

  /** The earliest time for the next partial release. Each decodes the whole trace, so they must not come at every tick. */
  #nextPartialReleaseMs({ fragments }: HeldTrace, nowMs: number): number {
    let settledAtMs = 0;
    for (const { entry, arrivedAtMs } of fragments) {
      if (describeHeld(entry).mayLackRoot) settledAtMs = Math.max(settledAtMs, arrivedAtMs + this.#policy.settleMs);
    }
    return settledAtMs > nowMs ? settledAtMs : nowMs + this.#policy.maxWaitMs / 20;
  }

  #schedule(trace: HeldTrace, { entry, arrivedAtMs }: Fragment): void {
    const { hasRoot, mayLackRoot } = describeHeld(entry);
    if (!trace.settling && (hasRoot || this.#rootSeen(trace.traceId))) {
      trace.settling = true;
      trace.dueAtMs = arrivedAtMs + this.#policy.settleMs;
    } else if (!trace.settling) {
      // A run that may never get a root is checked as soon as it settles, since its spans can show that it is over.
      const waitMs = Math.min(this.#policy.maxWaitMs, mayLackRoot ? this.#policy.settleMs : Infinity);
      trace.dueAtMs = Math.min(trace.dueAtMs, arrivedAtMs + waitMs);
    }
    if (trace.bytes > this.#maxTraceBytes()) trace.dueAtMs = 0;
  }
}
