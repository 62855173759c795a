// Requests and releases share the one thread through these queues. In each round of the event loop, the first task of
// each queue runs for a turn.
import { setTimeout as sleep } from "node:timers/promises";

const PAUSE_MS = 40;

export class TaskQueue {
  readonly #waiting: (() => void)[] = [];
  readonly #pauseMs: number;
  #isTurnPlanned = false;
  /** True during a turn that this queue gave. It is false for work that resumes after its own I/O, such as a verifier. */
  #isInTurn = false;
  #isPaused = false;

  constructor(pauseMs = PAUSE_MS) {
    this.#pauseMs = pauseMs;
  }

  /**
   * Resolves when it is the caller's turn. Work that has begun waits at the front, so that it ends before more data is
   * decoded.
   */
  wait(at: "front" | "back"): Promise<void> {
    return new Promise((resolve) => {
      if (at === "front") this.#waiting.unshift(resolve);
      else this.#waiting.push(resolve);
      this.#planTurn();
    });
  }

  /**
   * Lets the other queues run for a while. This whole queue waits, so that stages see traces in the same order under
   * any load.
   */
  async pause(): Promise<void> {
    if (this.#pauseMs === 0) return;
    const keepsItsPlace = this.#isInTurn;
    if (keepsItsPlace) this.#isPaused = true;
    await sleep(this.#pauseMs);
    if (keepsItsPlace) this.#isPaused = false;
  }

  #planTurn(): void {
    if (this.#isTurnPlanned || this.#isPaused || this.#waiting.length === 0) return;
    this.#isTurnPlanned = true;
    setImmediate(() => {
      this.#isInTurn = true;
      this.#waiting.shift()?.();
    });
    setImmediate(() => {
      this.#isInTurn = this.#isTurnPlanned = false;
      this.#planTurn();
    });
  }
}

export const TASK_QUEUES = {
  small: new TaskQueue(),
  medium: new TaskQueue(),
  large: new TaskQueue(),
  releases: new TaskQueue(),
  /** An offline run has no sender to answer, so it never pauses. */
  offline: new TaskQueue(0),
};

/** Chooses a queue by size, so that a small request never waits behind a large one. */
export function taskQueueFor(requestBytes: number): TaskQueue {
  if (requestBytes <= 2 ** 16) return TASK_QUEUES.small;
  return requestBytes <= 2 ** 22 ? TASK_QUEUES.medium : TASK_QUEUES.large;
}
