import type { Clock } from "../../src/sdk/components/context.ts";
import type { Observation, Lookup } from "./verification.ts";

const TIMEOUTS_BEFORE_PAUSE = 5;
const PAUSE_MS = 10_000;
const TIMEOUT: Observation = { reason: "timeout" };

interface LookupQueueOptions {
  readonly concurrency: number;
  readonly timeoutMs: number;
  readonly clock: Clock;
  onError(error: unknown): void;
}

/**
 * The lookups of one destination, a few at a time. After several timeouts in a row the destination is left alone for
 * a while, so that a dead one does not cost every trace the full wait.
 */
export class LookupQueue {
  readonly #options: LookupQueueOptions;
  readonly #waiting = new Set<() => void>();
  #running = 0;
  #finished = 0;
  #timeoutsInARow = 0;
  #pausedUntilMs = -Infinity;

  constructor(options: LookupQueueOptions) {
    this.#options = options;
  }

  /** Always answers, by the time that `deadline` resolves at the latest. */
  run(lookup: Lookup, deadline: Promise<void>): Promise<Observation> {
    if (this.#isPaused()) return Promise.resolve(TIMEOUT);
    return new Promise((resolve) => {
      const abort = new AbortController();
      let timer: NodeJS.Timeout | undefined;
      let answered = false;
      const finishedBefore = this.#finished;
      const answer = (found: Observation): void => {
        answered = true;
        clearTimeout(timer);
        resolve(found);
      };
      const giveUp = (): void => {
        if (answered) return;
        answer(TIMEOUT);
        this.#waiting.delete(start);
        // A long queue is no sign of a dead destination, if it was answering others meanwhile.
        if (this.#finished === finishedBefore && ++this.#timeoutsInARow >= TIMEOUTS_BEFORE_PAUSE) {
          this.#pausedUntilMs = this.#options.clock() + PAUSE_MS;
        }
        abort.abort();
      };
      const start = (): void => {
        if (this.#isPaused()) return answer(TIMEOUT);
        timer = setTimeout(giveUp, this.#options.timeoutMs);
        void this.#occupy(lookup, abort.signal).then(answer);
      };
      void deadline.then(giveUp);
      this.#waiting.add(start);
      this.#startWaiting();
    });
  }

  #isPaused(): boolean {
    return this.#options.clock() < this.#pausedUntilMs;
  }

  /** It counts as running until the work really ends, since a read from a hung disk cannot be called off. */
  async #occupy(lookup: Lookup, abort: AbortSignal): Promise<Observation> {
    this.#running++;
    try {
      return await lookup.run(abort);
    } catch (error) {
      if (!abort.aborted) this.#options.onError(error);
      return { reason: "unavailable" };
    } finally {
      if (!abort.aborted) {
        this.#finished++;
        this.#timeoutsInARow = 0;
      }
      this.#running--;
      this.#startWaiting();
    }
  }

  #startWaiting(): void {
    for (const start of this.#waiting) {
      if (this.#running >= this.#options.concurrency) return;
      this.#waiting.delete(start);
      start();
    }
  }
}
