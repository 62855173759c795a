import type { Batch, Signal } from "../../base/model/batch.ts";
import { sumOf } from "../../base/util/sum.ts";
import type { PipelineConfig } from "../config/config.ts";
import { reachedFrom } from "../config/wiring.ts";
import type { Queue } from "../delivery/queue.ts";
import type { QueuedExporter } from "../delivery/queued-exporter.ts";
import type { Engine, Dependencies } from "../runtime/engine.ts";
import type { Work } from "../runtime/work.ts";

/** Where one receiver's data of one signal goes. */
export interface Route {
  readonly receiver: string;
  readonly signal: Signal;
  /** The pipelines that list the receiver, and all that they feed. */
  readonly reached: readonly PipelineConfig[];
  /** Resolves with whether there is anything to commit. */
  run(batch: Batch, work: Work): Promise<boolean>;
}

/** Takes a request whole or refuses it whole, so that a sender's retry never duplicates data at a healthy destination. */
export class Admission {
  readonly budgetBytes: number;
  /** The memory that open requests have reserved. */
  requestBytes = 0;
  /** Requests that were taken, and have not been answered yet. */
  readonly submitted = new Set<Promise<unknown>>();
  readonly #engine: Engine;
  readonly #exporters: readonly QueuedExporter[];
  readonly #queues: readonly Queue[];
  readonly #dependencies: Dependencies;
  #closed = false;

  constructor(engine: Engine, exporters: readonly QueuedExporter[], dependencies: Dependencies) {
    this.budgetBytes = engine.memoryBudget;
    this.#engine = engine;
    this.#exporters = exporters;
    this.#queues = exporters.flatMap(({ queues }) => queues);
    this.#dependencies = dependencies;
  }

  /** What counts against the memory budget. */
  get usedBytes(): number {
    const { journal } = this.#dependencies;
    const memoryBytes = sumOf(this.#engine.holds, ({ memories }) => memories.residentBytes);
    const queueBytes = sumOf(this.#queues, ({ tables }) => sumOf(tables, (table) => journal.residentBytes(table)));
    return this.requestBytes + this.#heldBytes + memoryBytes + queueBytes;
  }

  /** Held spans count even on disk, as each has to come back into memory to be judged. */
  get #heldBytes(): number {
    const { journal } = this.#dependencies;
    const { inMemory } = journal.store;
    return sumOf(this.#engine.holds, ({ table }) => journal.residentBytes(table) + (inMemory ? 0 : table.bytes));
  }

  /** Why new data that passes these pipelines would be refused now. */
  obstacle(signal: Signal, reached: readonly PipelineConfig[]): string | undefined {
    const { store, liveBytes } = this.#dependencies.journal;
    const budget = this.budgetBytes;
    if (this.#closed) return "spanward is shutting down";
    const full = this.fullExporter(reached);
    if (full) return `the queue of ${full.id} is full`;
    // Half is kept for requests in flight and for releasing what is held.
    if (this.#heldBytes >= budget / 2 || this.usedBytes >= budget) return "the memory budget is spent";
    // Taking spans in is quicker than judging them, so without this the wait for a verdict would grow to its limit.
    if (this.#engine.releaser.backlogBytes > budget / 8) return "judging has fallen behind";
    // On a disk that is smaller than the queues, logs and metrics leave as much free for traces as they hold themselves.
    const others = signal === "traces" ? [] : this.#queues.filter((queue) => queue.signal !== "traces");
    const reservedBytes = this.#heldBytes + sumOf(others, ({ bytes }) => bytes);
    return store.hasRoom(liveBytes, reservedBytes) ? undefined : "the state folder's disk is full";
  }

  /** An exporter of these pipelines that makes senders wait, if there is one. */
  fullExporter(reached: readonly PipelineConfig[]): QueuedExporter | undefined {
    return this.#exporters.find((exporter) =>
      reached.some(({ exporters, signal }) => exporters.includes(exporter.id) && exporter.pushesBack(signal)),
    );
  }

  routeOf(receiver: string, signal: Signal): Route {
    const { config } = this.#dependencies;
    const pipelines = config.pipelines.filter((one) => one.signal === signal && one.receivers.includes(receiver));
    const reached = reachedFrom(pipelines, config);
    return { receiver, signal, reached, run: (batch, work) => this.#engine.run(batch, pipelines, work) };
  }

  /** Refuses what comes from now on, and waits for what was taken. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.submitted);
  }
}
