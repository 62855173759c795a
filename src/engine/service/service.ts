import { setMaxListeners } from "node:events";
import { SIGNALS, type Signal } from "../../base/model/batch.ts";
import { errorCode } from "../../base/util/errors.ts";
import { sumOf } from "../../base/util/sum.ts";
import type { Listener } from "../../platform/net/listen.ts";
import type { Listening } from "../../sdk/components/definition.ts";
import type { Extension, ServiceStatus } from "../../sdk/components/extension.ts";
import type { Receiver } from "../../sdk/components/receiver.ts";
import type { Component } from "../config/config.ts";
import { reachedFrom } from "../config/wiring.ts";
import { QueuedExporter } from "../delivery/queued-exporter.ts";
import { adoptNumberedQueues } from "../delivery/numbered-queues.ts";
import { itemsIn, Queues } from "../delivery/queue.ts";
import { contextFor, Engine, type Dependencies } from "../runtime/engine.ts";
import { privacyPolicy } from "../runtime/privacy-policy.ts";
import { Admission } from "./admission.ts";
import { checkpointingOf } from "./checkpointing.ts";
import { heldAccounts } from "./held-spans.ts";
import { observeService, serveMetrics } from "./metrics.ts";
import {
  accountsOf,
  parkedIn,
  runQueueCommand,
  total,
  undeliveredIn,
  type QueueCommand,
  type QueueReport,
} from "./queue-commands.ts";
import { RequestTicket } from "./ticket.ts";

const TICK_MS = 100;

const addressesOf = (parts: [id: string, part: Listening][]): Record<string, string> =>
  Object.fromEntries(
    parts.flatMap(([id, part]) =>
      Object.entries(part.addresses?.() ?? {}).map(([transport, address]) => [`${id}.${transport}`, address]),
    ),
  );

/** A running collector: the engine with receivers in front of it and exporters behind. */
export class Service {
  readonly queues: Queues;
  readonly #dependencies: Dependencies;
  readonly #engine: Engine;
  readonly #admission: Admission;
  readonly #extensions = new Map<string, Extension>();
  readonly #receivers = new Map<string, Receiver>();
  readonly #exporters: QueuedExporter[];
  readonly #metricListeners: Listener[] = [];
  #ticker: NodeJS.Timeout | undefined;

  constructor(dependencies: Dependencies) {
    const { config, journal, metrics, state } = dependencies;
    this.#dependencies = dependencies;
    this.queues = new Queues(journal);
    for (const { id, definition, settings } of config.extensions.values()) {
      const context = { ...contextFor(id, dependencies), status: () => this.status(), stateDirOption: state.option };
      this.#extensions.set(id, definition.create(settings, context));
    }
    this.#exporters = Array.from(config.exporters.values(), (component) => this.#createExporter(component));
    this.#engine = new Engine(dependencies, (id) => this.#exporters.find((exporter) => exporter.id === id));
    this.#admission = new Admission(this.#engine, this.#exporters, dependencies);
    for (const [id, component] of config.receivers) this.#receivers.set(id, this.#createReceiver(component));
    observeService(metrics, this.#admission, this.#exporters, () => accountsOf(journal, this.queues));
  }

  /** After a failure, call `shutdown` to undo the part that worked. */
  async start(): Promise<void> {
    const { config, metrics, logger } = this.#dependencies;
    for (const extension of this.#extensions.values()) await extension.start?.();
    const { level, readers } = config.service.telemetry.metrics;
    for (const { pull } of level === "none" ? [] : readers) {
      this.#metricListeners.push(await serveMetrics(metrics, pull.exporter.prometheus));
    }
    for (const exporter of this.#exporters) await exporter.start();
    await this.#engine.start();
    await adoptNumberedQueues(this.queues, config.exportIds).catch((error: unknown) =>
      logger.error("could not move the queues of an earlier release", { error: errorCode(error) }),
    );
    for (const receiver of this.#receivers.values()) await receiver.start?.();
    for (const exporter of this.#exporters) exporter.startSending();
    this.#ticker = setInterval(() => this.#tick(), TICK_MS);
    this.#warnOfStrandedData();

    const addresses = addressesOf([...this.#receivers, ...this.#extensions]);
    logger.info("ready", { ...addresses, metrics: this.#metricListeners[0]?.address });
  }

  /** Delivers what it can, held traces included. Returns false if acknowledged data was lost. */
  async shutdown(): Promise<boolean> {
    const { config, journal, logger } = this.#dependencies;
    const wasRunning = this.#ticker !== undefined;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), config.service.shutdown_timeout);
    setMaxListeners(0, timeout.signal);

    await Promise.all(Array.from(this.#receivers.values(), async (receiver) => receiver.shutdown?.()));
    await this.#admission.close();
    if (wasRunning) await this.#engine.releaser.flush(timeout.signal);
    await this.#engine.releaser.idle();
    await Promise.all(this.#exporters.map((exporter) => exporter.shutdown(timeout.signal)));
    // The stages stop after the exporters, since queued data may have to pass a stage again.
    await this.#engine.shutdown();
    clearTimeout(timer);
    for (const listener of this.#metricListeners) listener.close();
    for (const extension of this.#extensions.values()) await extension.shutdown?.();

    const items = undeliveredIn(accountsOf(journal, this.queues));
    if (items === 0 || !wasRunning) return true;
    const { store } = journal;
    const cause = store.inMemory ? "storage is memory" : store.isGone?.() && "the store's file was deleted";
    if (cause) logger.error(`stopped; undelivered data is lost, because ${cause}`, { items });
    else logger.info("stopped; undelivered data stays on disk for the next start", { items });
    return !cause;
  }

  runQueueCommand(command: QueueCommand): Promise<QueueReport> {
    return runQueueCommand(command, this.#dependencies.journal, this.queues, this.#engine.holds);
  }

  status(): ServiceStatus {
    const { destinations } = accountsOf(this.#dependencies.journal, this.queues);
    const { pipelines } = this.#dependencies.config;
    // Readiness follows the traces. A probe that failed over a full queue of logs would turn traces away too.
    const traces = pipelines.filter(({ signal }) => signal === "traces");
    const main = traces.length > 0 ? traces : pipelines;
    return {
      running: this.#ticker !== undefined,
      refusing:
        this.#admission.obstacle("traces", main) ??
        Array.from(this.#receivers.values(), (one) => one.obstacle?.()).find(Boolean),
      receivers: addressesOf([...this.#receivers]),
      destinations: this.#exporters.map(({ id, failure }) => {
        const own = destinations.filter(({ exporter }) => exporter === id);
        return {
          id,
          failure,
          delivered: sumOf(own, (one) => one.delivered),
          waiting: sumOf(own, (one) => one.waiting),
          waitingBytes: sumOf(own, (one) => one.bytes),
          parked: sumOf(own, parkedIn),
          dropped: sumOf(own, (one) => total(one.dropped)),
        };
      }),
    };
  }

  #createExporter({ id, definition, settings }: Component<"exporters">): QueuedExporter {
    const { config, journal } = this.#dependencies;
    const context = { ...contextFor(id, this.#dependencies), extension: (name: string) => this.#extensions.get(name) };
    const { logger, clock } = context;
    const policyFor = (signal: Signal) =>
      privacyPolicy({ exporter: id, signal, config, logger, stageIn: (...at) => this.#engine.stageIn(...at, signal) });
    const traces = config.pipelines.filter(({ signal }) => signal === "traces");
    const fedByTraces = reachedFrom(traces, config).filter(({ exporters }) => exporters.includes(id));
    return new QueuedExporter({
      id,
      exporter: definition.create(settings, context),
      local: definition.local ?? false,
      settings: config.delivery.get(id)!,
      madeOfTraces: fedByTraces.map(({ signal }) => signal).filter((signal) => signal !== "traces"),
      // In memory, one dead destination must not take the room of the others.
      maxBytes: () => (journal.store.inMemory ? this.#engine.memoryBudget / 2 / config.exporters.size : Infinity),
      policies: new Map(SIGNALS.map((signal) => [signal, policyFor(signal)])),
      queues: this.queues,
      journal,
      logger,
      clock,
    });
  }

  #createReceiver({ id, definition, settings }: Component<"receivers">): Receiver {
    const [dependencies, admission] = [this.#dependencies, this.#admission];
    const pipelines = dependencies.config.pipelines.filter(({ receivers }) => receivers.includes(id));
    const parts = { holds: this.#engine.holds, queues: this.queues, admission, dependencies };
    return definition.create(settings, {
      ...contextFor(id, dependencies),
      signals: new Set(pipelines.map(({ signal }) => signal)),
      open: (signal, transport) => new RequestTicket(admission.routeOf(id, signal), transport, admission, dependencies),
      checkpointing: (signal) => checkpointingOf(admission.routeOf(id, signal), parts),
      extension: (name) => this.#extensions.get(name),
    });
  }

  #tick(): void {
    const { journal } = this.#dependencies;
    this.#engine.releaser.tick();
    void journal.store.compactIfDue(journal.liveBytes);
  }

  #warnOfStrandedData(): void {
    const { config, journal, logger } = this.#dependencies;
    for (const { exporter, signal, waiting, parked } of this.queues.all) {
      const about = { component: exporter, signal };
      if (!config.exporters.has(exporter) && waiting.entries.size > 0) {
        const message =
          "data waits for an exporter that is not in the config; put it back, or see spanward queue move and purge";
        logger.warn(message, { ...about, items: itemsIn(waiting.entries) });
      }
      if (parked.entries.size > 0)
        logger.warn("data is parked; see spanward queue", { ...about, items: itemsIn(parked.entries) });
    }
    for (const { pipeline, spans, isStranded } of heldAccounts(journal, this.#engine.holds)) {
      if (!isStranded) continue;
      const message =
        "spans are held for a group_by_trace that is not in the config; put it back, or see spanward queue purge --pipeline";
      logger.warn(message, { pipeline, items: spans });
    }
  }
}
