import { errorCode } from "../../base/util/errors.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import { chunkBySize } from "./chunks.ts";
import type { FormerHold } from "./former-holds.ts";
import type { HeldTrace } from "./held-index.ts";
import type { Hold } from "./hold.ts";

/** Traces are released in groups of about this size, each in one commit. */
const GROUP_BYTES = 2 ** 19;
/** Several groups may be released at once, up to this size, so that a slow verifier delays only its own group. */
const MAX_RELEASING_BYTES = 2 ** 22;
const RETRY_MS = 1000;

/** A stage may compare a trace with earlier ones. Sorting by start keeps its verdicts independent of arrival order. */
const byStart = (a: HeldTrace, b: HeldTrace): number => a.startMs - b.startMs || (a.traceId < b.traceId ? -1 : 1);

/** Decides when held traces are released, and when their memory is forgotten. */
export class Releaser {
  /** The size of the held traces that were due at the last tick, and had to wait for others. */
  backlogBytes = 0;
  readonly #holds: readonly Hold[];
  readonly #formerHolds: readonly FormerHold[];
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #maxMemoryBytes: number;
  readonly #running = new Set<Promise<unknown>>();
  #releasingBytes = 0;
  #sweeping = false;
  #flushing = false;
  #pausedUntilMs = 0;
  #lastTickMs = 0;
  #failures = 0;

  constructor(
    holds: readonly Hold[],
    formerHolds: readonly FormerHold[],
    maxMemoryBytes: number,
    clock: Clock,
    logger: Logger,
  ) {
    this.#holds = holds;
    this.#formerHolds = formerHolds;
    this.#maxMemoryBytes = maxMemoryBytes;
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Starts whatever is due. */
  tick(): void {
    const nowMs = this.#clock();
    if (nowMs < this.#lastTickMs) {
      this.#pausedUntilMs = 0;
      for (const hold of this.#holds) hold.index.capWaits(nowMs);
    }
    this.#lastTickMs = nowMs;
    if (nowMs < this.#pausedUntilMs) return;
    this.#startReleases(false);
    if (this.#sweeping) return;
    this.#sweeping = true;
    this.#track(this.#sweep().finally(() => (this.#sweeping = false)));
  }

  /** Resolves when nothing is under way. */
  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  /** Releases everything, due or not. It gives up when a release fails, or when `stop` fires. */
  async flush(stop?: AbortSignal): Promise<void> {
    const failuresBefore = this.#failures;
    this.#flushing = true;
    await this.idle();
    while (
      this.#failures === failuresBefore &&
      !stop?.aborted &&
      this.#holds.some(({ index }) => index.traces.size > 0)
    ) {
      this.#startReleases(true);
      // Nothing could start: each remaining trace waits for its receiver to catch up, or the pipeline has failed on it.
      if (this.#running.size === 0) break;
      await this.idle();
    }
    this.#flushing = false;
  }

  #startReleases(whole: boolean): void {
    const nowMs = this.#clock();
    this.backlogBytes = 0;
    for (const hold of this.#holds) {
      const dropping = hold.dropRevoked();
      if (dropping) this.#track(dropping);
      const due: HeldTrace[] = [];
      let room = MAX_RELEASING_BYTES - this.#releasingBytes;
      for (const trace of hold.index.traces.values()) {
        if (trace.releasing || (!whole && trace.dueAtMs > nowMs) || !hold.mayRelease(trace, whole)) continue;
        if (hold.isSuspect(trace)) {
          this.#track(hold.releaseSuspect(trace).then(() => this.#startNext()));
          continue;
        }
        // Chosen in order of arrival, not of start time, or a sender whose clock is ahead would wait for ever.
        if (room > 0) due.push(trace);
        else this.backlogBytes += trace.bytes;
        room -= trace.bytes;
      }
      for (const group of chunkBySize(due.sort(byStart), GROUP_BYTES)) {
        const bytes = group.reduce((total, trace) => total + trace.bytes, 0);
        this.#release(hold, group, bytes, whole);
      }
    }
  }

  #release(hold: Hold, traces: HeldTrace[], bytes: number, whole: boolean): void {
    const wasAtLimit = (this.#releasingBytes += bytes) >= MAX_RELEASING_BYTES;
    const done = hold.release(traces, whole).finally(() => (this.#releasingBytes -= bytes));
    this.#track(wasAtLimit ? done.then(() => this.#startNext()) : done);
  }

  /** Starts the next releases without waiting for the timer. `flush` starts its own, so that it can stop when told to. */
  #startNext(): void {
    if (!this.#flushing) this.tick();
  }

  async #sweep(): Promise<void> {
    for (const { memories, policy } of this.#holds) {
      await memories.sweep(this.#clock() - policy.rememberMs, this.#maxMemoryBytes, 1 / this.#holds.length);
    }
    for (const { memories, table } of this.#formerHolds)
      await memories.sweepFormer(this.#clock(), table.entries.size > 0);
  }

  #track(task: Promise<unknown>): void {
    const tracked = task
      .catch((error: unknown) => {
        this.#failures++;
        this.#pausedUntilMs = this.#clock() + RETRY_MS;
        this.#logger.error("could not release held traces; they stay held", { error: errorCode(error) });
      })
      .finally(() => this.#running.delete(tracked));
    this.#running.add(tracked);
  }
}
