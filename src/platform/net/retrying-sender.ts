import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "../../base/util/errors.ts";
import type { Logger } from "../../sdk/components/context.ts";

const MIN_WAIT_MS = 10;
/** A destination cannot talk us into waiting longer than this. */
const MAX_PAUSE_MS = 3_600_000;
const CLOSING_WAIT_MS = 250;

interface Backoff {
  readonly initialMs: number;
  readonly multiplier: number;
  readonly maxMs: number;
  /** How far a wait may differ at random, as a share of it. */
  readonly jitter: number;
}

export interface Try {
  /** Earlier tries of this job. */
  readonly failures: number;
  readonly elapsedMs: number;
  readonly isClosing: boolean;
  /** Fires when closing has run out of time. */
  readonly abort: AbortSignal;
}

export interface RetryOptions<Job> {
  /** Takes the next job, if there is one. */
  next(): Job | undefined;
  /** Resolves to true when the job is over, whether it was delivered or given up. */
  send(job: Job, attempt: Try): Promise<boolean>;
  readonly backoff: Backoff;
  /** Jobs under way at once. With 1, the default, they go in order. */
  readonly concurrency?: number;
  /** Whether failed jobs are tried until the deadline of `close`. By default they get one more try. */
  readonly retriesWhileClosing?: boolean;
  readonly logger: Logger;
}

/** Works through a queue in the background, and tries each job again after a growing wait. The queue is the caller's. */
export class RetryingSender<Job> {
  readonly #options: RetryOptions<Job>;
  readonly #running = new Set<Promise<void>>();
  readonly #closing = new AbortController();
  readonly #stopped = new AbortController();
  #pausedUntilMs = 0;

  constructor(options: RetryOptions<Job>) {
    this.#options = options;
    setMaxListeners(0, this.#closing.signal, this.#stopped.signal);
  }

  /** Call it whenever there may be a new job. */
  wake(): void {
    while (this.#running.size < (this.#options.concurrency ?? 1) && !this.#stopped.signal.aborted) {
      const job = this.#options.next();
      if (job === undefined) return;
      const running = this.#retry(job).then((isOver) => {
        this.#running.delete(running);
        if (isOver) this.wake();
      });
      this.#running.add(running);
    }
  }

  /** Holds back every job, as when the destination sent `Retry-After`. */
  pause(ms = 0): void {
    this.#pausedUntilMs = Math.max(this.#pausedUntilMs, performance.now() + Math.min(ms, MAX_PAUSE_MS));
  }

  /** Cuts the waits short, and sends what it can until `deadline` fires. */
  async close(deadline: AbortSignal): Promise<void> {
    const stop = (): void => this.#stopped.abort();
    if (deadline.aborted) stop();
    deadline.addEventListener("abort", stop);
    this.#closing.abort();
    while (this.#running.size > 0) await Promise.all(this.#running);
    stop();
  }

  /** False when closing came before the job was over. */
  async #retry(job: Job): Promise<boolean> {
    const { backoff, logger, retriesWhileClosing } = this.#options;
    const startedAtMs = performance.now();
    const pauseMs = (): number => this.#pausedUntilMs - performance.now();
    const mayWait = (): boolean => retriesWhileClosing || !this.#closing.signal.aborted;
    for (let failures = 0; ; failures++) {
      if (pauseMs() > 0 && mayWait()) await this.#wait(pauseMs());
      if (this.#stopped.signal.aborted || (pauseMs() > 0 && !mayWait())) return false;
      const attempt = {
        failures,
        elapsedMs: performance.now() - startedAtMs,
        isClosing: this.#closing.signal.aborted,
        abort: this.#stopped.signal,
      };
      try {
        if (await this.#options.send(job, attempt)) return true;
      } catch (error) {
        logger.error("sending failed, and will be tried again", { error: errorCode(error) });
      }
      if (!mayWait()) return false;
      const baseMs = Math.min(backoff.initialMs * backoff.multiplier ** Math.min(failures, 100), backoff.maxMs);
      await this.#wait(baseMs * (1 + backoff.jitter * (2 * Math.random() - 1)));
    }
  }

  async #wait(ms: number): Promise<void> {
    const isClosing = this.#closing.signal.aborted;
    const { signal } = isClosing ? this.#stopped : this.#closing;
    const waitMs = Math.max(MIN_WAIT_MS, isClosing ? Math.min(ms, CLOSING_WAIT_MS) : ms);
    // A program that is otherwise done must not be kept alive by a destination that is down.
    await sleep(waitMs, undefined, { signal, ref: isClosing }).catch(() => {});
  }
}

/** `Retry-After` holds whole seconds or a date. A wait of nothing is no hint, so the usual back-off applies. */
export function retryAfterMs(header: string | string[] | undefined, nowMs: number): number | undefined {
  const text = String(header).trim();
  const delayMs = /^[a-z]/i.test(text) ? Date.parse(text) - nowMs : Number.parseFloat(text) * 1000;
  return Number.isFinite(delayMs) && delayMs > 0 ? delayMs : undefined;
}
