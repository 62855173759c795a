import type { Signal } from "../../base/model/batch.ts";
import type { Journal } from "../../platform/store/journal.ts";
import type { Checkpointing } from "../../sdk/components/checkpointing.ts";
import type { Ticket } from "../../sdk/components/receiver.ts";
import type { PipelineConfig } from "../config/config.ts";
import { reachedFrom } from "../config/wiring.ts";
import type { QueuedExporter } from "../delivery/queued-exporter.ts";
import { RECEIVER_PREFIX, type Queues } from "../delivery/queue.ts";
import type { Engine, Surroundings } from "../runtime/engine.ts";
import { checkpointingOf } from "./checkpointing.ts";
import { RequestTicket, type OpenRequests, type Route } from "./ticket.ts";

/** Takes a request whole or refuses it whole, so that a sender's retry never duplicates data at a healthy destination. */
export class Admission {
  readonly #engine: Engine;
  readonly #exporters: readonly QueuedExporter[];
  readonly #surroundings: Surroundings;
  readonly #journal: Journal;
  readonly #requests: OpenRequests;
  #closed = false;

  constructor(engine: Engine, exporters: readonly QueuedExporter[], surroundings: Surroundings) {
    this.#engine = engine;
    this.#exporters = exporters;
    this.#surroundings = surroundings;
    this.#journal = surroundings.journal;
    this.#requests = {
      budgetBytes: engine.memoryBudget,
      usedBytes: () => this.usedBytes,
      bytes: 0,
      submitted: new Set(),
    };
  }

  /** What counts against the memory budget. Held spans count even on disk, as each has to come back to be judged. */
  get usedBytes(): number {
    let bytes = this.#requests.bytes + this.#heldBytes;
    for (const { memories } of this.#engine.holds) bytes += memories.residentBytes;
    for (const { tables } of this.#exporters.flatMap(({ queues }) => queues)) {
      for (const table of tables) bytes += this.#journal.residentBytes(table);
    }
    return bytes;
  }

  get #heldBytes(): number {
    const bytesOf = ({ table }: Engine["holds"][number]): number =>
      this.#journal.residentBytes(table) + (this.#journal.store.inMemory ? 0 : table.bytes);
    return this.#engine.holds.reduce((total, hold) => total + bytesOf(hold), 0);
  }

  /** What the queues hold of logs and metrics. */
  get #otherSignalsBytes(): number {
    const queues = this.#exporters.flatMap(({ queues }) => queues).filter(({ signal }) => signal !== "traces");
    return queues.reduce((total, { waiting, parked }) => total + waiting.bytes + parked.bytes, 0);
  }

  /** Why new data that passes these pipelines would be refused now. */
  obstacle(signal: Signal, reached: readonly PipelineConfig[]): string | undefined {
    if (this.#closed) return "spanward is shutting down";
    const full = this.#fullExporter(reached);
    if (full) return `the queue of ${full.id} is full`;
    const budget = this.#engine.memoryBudget;
    // Half is kept for requests in flight and for releasing what is held.
    if (this.#heldBytes >= budget / 2 || this.usedBytes >= budget) return "the memory budget is spent";
    // Taking spans in is quicker than judging them, so without this the wait for a verdict would grow to its limit.
    if (this.#engine.releaser.backlogBytes > budget / 8) return "judging has fallen behind";
    // On a disk that is smaller than the queues, logs and metrics leave as much free for traces as they hold themselves.
    const keptForTraces = signal === "traces" ? 0 : this.#otherSignalsBytes;
    if (!this.#journal.store.hasRoom(this.#journal.liveBytes, this.#heldBytes + keptForTraces))
      return "the state folder's disk is full";
    return undefined;
  }

  /** The `open` of one receiver. */
  opener(receiver: string): (signal: Signal, transport: string) => Ticket {
    const routes = new Map<string, Route>();
    return (signal, transport) => {
      const key = `${signal} ${transport}`;
      if (!routes.has(key)) routes.set(key, this.#routeOf(receiver, signal, transport));
      return new RequestTicket(routes.get(key)!, this.#requests, this.#surroundings);
    };
  }

  checkpointing(receiver: string, signal: Signal, queues: Queues): Checkpointing {
    const { config } = this.#surroundings;
    const reached = reachedFrom(this.#pipelinesOf(receiver, signal), config);
    return checkpointingOf({
      holds: this.#engine.holds,
      queues: reached.flatMap((pipeline) =>
        pipeline.exporters.filter((id) => config.exporters.has(id)).map((id) => queues.for(id, pipeline.signal)),
      ),
      isQueueFull: () => this.#fullExporter(reached) !== undefined,
      unreadable: queues.for(RECEIVER_PREFIX + receiver, signal),
      journal: this.#journal,
    });
  }

  /** Refuses what comes from now on, and waits for what was taken. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#requests.submitted);
  }

  #pipelinesOf(receiver: string, signal: Signal): PipelineConfig[] {
    return this.#surroundings.config.pipelines.filter(
      (one) => one.signal === signal && one.receivers.includes(receiver),
    );
  }

  #routeOf(receiver: string, signal: Signal, transport: string): Route {
    const pipelines = this.#pipelinesOf(receiver, signal);
    const reached = reachedFrom(pipelines, this.#surroundings.config);
    return {
      signal,
      labels: { receiver, transport },
      obstacle: () => this.obstacle(signal, reached),
      run: (batch, work) => this.#engine.run(batch, pipelines, work),
    };
  }

  #fullExporter(reached: readonly PipelineConfig[]): QueuedExporter | undefined {
    return this.#exporters.find((exporter) =>
      reached.some(({ exporters, signal }) => exporters.includes(exporter.id) && exporter.pushesBack(signal)),
    );
  }
}
