import type { Signal } from "../../base/model/batch.ts";
import type { TraceMemory } from "../../base/model/trace-memory.ts";
import { Transaction } from "../../platform/store/journal.ts";
import type { Lease } from "../../sdk/components/checkpointing.ts";
import { accountKey, PIPELINES, type Account } from "../delivery/accounts.ts";
import { TASK_QUEUES, type TaskQueue } from "./task-queue.ts";

const TURN_MS = 5;
const LONG_TURN_MS = 40;

/** What is known of a trace while its spans are being released. Each pipeline has a memory of its own. */
export interface ReleasedPart {
  readonly isLastPart: boolean;
  readonly memoryFor: (pipelineId: string) => TraceMemory;
}

/** One request or one release on its way through the pipelines. All of its effects are committed together. */
export class Work {
  readonly transaction = new Transaction();
  readonly parts = new Map<string, ReleasedPart>();
  /** The lease of each trace whose spans the receiver can read again, by trace id. */
  leases: Map<string, Lease> | undefined;
  /** Items that were dropped because a stage threw on them. */
  failedItems = 0;
  /**
   * Set for a trace that crashed the process. It skips the `trace` hook of each stage with `onError: "mark"`, since
   * such a stage has declared that data may leave without it.
   */
  skipsJudging = false;
  readonly #queue: TaskQueue;
  #turnBeganAt = performance.now();

  constructor(queue = TASK_QUEUES.small) {
    this.#queue = queue;
  }

  /** True when it has had the event loop for long enough, and should `await work.yield()`. */
  get shouldYield(): boolean {
    return performance.now() - this.#turnBeganAt > TURN_MS;
  }

  async yield(): Promise<void> {
    // After a long turn, pause: a small request needs several rounds of the event loop to be read, stored and answered.
    if (performance.now() - this.#turnBeganAt > LONG_TURN_MS) await this.#queue.pause();
    await this.#queue.wait("front");
    this.#turnBeganAt = performance.now();
  }

  /**
   * Waits for the first turn. Small requests start at once, because a queue gives only one turn in each round of the
   * event loop, and they may come in thousands.
   */
  async waitToBegin(): Promise<void> {
    if (this.#queue !== TASK_QUEUES.small) await this.#queue.wait("back");
    this.#turnBeganAt = performance.now();
  }

  count(signal: Signal, account: Account, amount: number): void {
    this.transaction.count(accountKey(PIPELINES, signal, account), amount);
  }
}
