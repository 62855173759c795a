import { countItems, type Signal } from "../../base/model/batch.ts";
import { decodeRequest } from "../../base/otlp/codec.ts";
import { Refusal, type Decoded, type Encoding, type Receipt } from "../../base/otlp/request.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Journal } from "../../platform/store/journal.ts";
import { ITEM_NAMES, type SelfMetrics } from "../../platform/telemetry/metrics.ts";
import type { Logger } from "../../sdk/components/context.ts";
import type { Checkpointing, Lease } from "../../sdk/components/checkpointing.ts";
import type { Ticket } from "../../sdk/components/receiver.ts";
import type { Config, PipelineConfig } from "../config/config.ts";
import { reachedFrom } from "../config/wiring.ts";
import type { QueuedExporter } from "../delivery/queued-exporter.ts";
import { RECEIVER_PREFIX, type Queues } from "../delivery/queue.ts";
import type { Engine, Surroundings } from "../runtime/engine.ts";
import { runQueueFor } from "../runtime/run-queue.ts";
import { Work } from "../runtime/work.ts";
import { checkpointingOf } from "./checkpointing.ts";

/** A request is in memory as its body, as objects, encoded again and encrypted. */
const COPIES_IN_FLIGHT = 4;
const RETRY_AFTER_MS = 1000;

interface Route {
  readonly pipelines: readonly PipelineConfig[];
  /** Those, and every pipeline that they feed. */
  readonly reached: readonly PipelineConfig[];
}

/** Takes a request whole or refuses it whole, so that a sender's retry never duplicates data at a healthy destination. */
export class Admission {
  readonly #engine: Engine;
  readonly #exporters: readonly QueuedExporter[];
  readonly #config: Config;
  readonly #journal: Journal;
  readonly #logger: Logger;
  readonly #metrics: SelfMetrics;
  readonly #submitted = new Set<Promise<unknown>>();
  #inFlightBytes = 0;
  #closed = false;

  constructor(
    engine: Engine,
    exporters: readonly QueuedExporter[],
    { config, journal, logger, metrics }: Surroundings,
  ) {
    this.#engine = engine;
    this.#exporters = exporters;
    this.#config = config;
    this.#journal = journal;
    this.#logger = logger;
    this.#metrics = metrics;
  }

  /** What counts against the memory budget. Held spans count even on disk, as each has to come back to be judged. */
  get usedBytes(): number {
    let bytes = this.#inFlightBytes + this.#heldBytes;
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
    const routes = new Map<Signal, Route>();
    return (signal, transport) => {
      if (!routes.has(signal)) routes.set(signal, this.#routeOf(receiver, signal));
      return this.#open(routes.get(signal)!, signal, { receiver, transport });
    };
  }

  checkpointing(receiver: string, signal: Signal, queues: Queues): Checkpointing {
    const { reached } = this.#routeOf(receiver, signal);
    return checkpointingOf({
      holds: this.#engine.holds,
      queues: reached.flatMap((pipeline) =>
        pipeline.exporters.filter((id) => this.#config.exporters.has(id)).map((id) => queues.for(id, pipeline.signal)),
      ),
      isQueueFull: () => this.#fullExporter(reached) !== undefined,
      unreadable: queues.for(RECEIVER_PREFIX + receiver, signal),
      journal: this.#journal,
    });
  }

  /** Refuses what comes from now on, and waits for what was taken. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#submitted);
  }

  #track(taking: Promise<Receipt>): Promise<Receipt> {
    const receipt = taking.finally(() => this.#submitted.delete(receipt));
    this.#submitted.add(receipt);
    return receipt;
  }

  #routeOf(receiver: string, signal: Signal): Route {
    const config = this.#config;
    const pipelines = config.pipelines.filter((one) => one.signal === signal && one.receivers.includes(receiver));
    return { pipelines, reached: reachedFrom(pipelines, config) };
  }

  #fullExporter(reached: readonly PipelineConfig[]): QueuedExporter | undefined {
    return this.#exporters.find((exporter) =>
      reached.some(({ exporters, signal }) => exporters.includes(exporter.id) && exporter.pushesBack(signal)),
    );
  }

  #open(route: Route, signal: Signal, labels: { receiver: string; transport: string }): Ticket {
    const refuse = (reason: Refusal["reason"], message: string): Refusal => {
      const help = "Requests that were refused whole.";
      this.#metrics.counter("spanward_receiver_refused_requests", help, ["receiver", "transport", "reason"])({
        ...labels,
        reason,
      });
      this.#logger.warn("refused a request", { component: labels.receiver, signal, reason: message });
      return new Refusal(reason, message, reason === "overloaded" ? RETRY_AFTER_MS : undefined);
    };
    const checkRoom = (): void => {
      const obstacle = this.obstacle(signal, route.reached);
      if (obstacle) throw refuse("overloaded", obstacle);
    };
    const count = (outcome: string, help: string, items: number): void => {
      const name = `otelcol_receiver_${outcome}_${ITEM_NAMES[signal]}`;
      this.#metrics.counter(name, help, ["receiver", "transport"])(labels, items);
    };
    let reserved = 0;
    let isOpen = true;
    const charge = (bytes: number): void => {
      reserved += bytes;
      this.#inFlightBytes += bytes;
    };
    const giveBack = (): void => charge(-reserved);

    const take = async (decode: () => Decoded, leases?: ReadonlyMap<string, Lease>): Promise<Receipt> => {
      // The sender may hang up now, but the work goes on, and so does its claim on the budget.
      isOpen = false;
      const work = new Work(runQueueFor(reserved / COPIES_IN_FLIGHT));
      work.leases = leases && new Map(leases);
      let items = 0;
      // A function of its own, so that the decoded batch is garbage while the commit is awaited.
      const run = async () => {
        await work.waitToBegin();
        const { batch, overheadBytes, rejected, message } = decode();
        charge(overheadBytes);
        items = countItems(batch);
        return { rejected, message, hasEffects: await this.#engine.run(batch, route.pipelines, work) };
      };
      try {
        checkRoom();
        const { rejected, message, hasEffects } = await run();
        if (hasEffects) await this.#journal.commit(work.transaction);
        const failed = Math.min(items, work.failedItems);
        count("accepted", "Items taken into the pipelines.", items);
        count("failed", "Items rejected as invalid, or dropped because a stage threw.", rejected + failed);
        if (message) this.#logger.warn("a request was partly invalid", { ...labels, reason: message });
        const notes = [message, failed > 0 && "dropped what a stage failed on"];
        return { rejected: rejected + failed, message: notes.filter(Boolean).join("; ") };
      } catch (error) {
        if (error instanceof Refusal) throw error;
        count("refused", "Items that were decoded and could not be stored.", items);
        throw refuse("overloaded", `the data could not be stored (${errorCode(error)})`);
      } finally {
        giveBack();
      }
    };

    checkRoom();
    return {
      reserve: (bytes) => {
        if (!isOpen) return;
        const [cost, budget] = [bytes * COPIES_IN_FLIGHT, this.#engine.memoryBudget];
        if (reserved + cost > budget * 0.75)
          throw refuse("too_large", "the request is too large for the memory budget");
        // One thread does the work, so more large requests at once would only wait in memory. Small ones still pass.
        const isCrowded = this.#inFlightBytes - reserved > budget / 4 && reserved + cost > budget / 1024;
        if (isCrowded || this.usedBytes + cost >= budget) throw refuse("overloaded", "the memory budget is spent");
        charge(cost);
      },
      submit: (body, encoding) => this.#track(take(() => tryDecode(signal, body, encoding, refuse))),
      submitReplayable: (decoded, leases) => this.#track(take(() => decoded, leases)),
      close() {
        if (isOpen) giveBack();
        isOpen = false;
      },
    };
  }
}

function tryDecode(
  signal: Signal,
  body: Uint8Array,
  encoding: Encoding,
  refuse: (reason: Refusal["reason"], message: string) => Refusal,
) {
  try {
    return decodeRequest(signal, body, encoding);
  } catch (error) {
    throw error instanceof Refusal ? refuse(error.reason, error.message) : error;
  }
}
