import type { StateFolder } from "../../base/keys/state-folder.ts";
import { countItems, type Batch, type Signal } from "../../base/model/batch.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Journal } from "../../platform/store/journal.ts";
import { loggerFor } from "../../platform/telemetry/logger.ts";
import type { SelfMetrics } from "../../platform/telemetry/metrics.ts";
import type { AttributeSpec } from "../../sdk/attributes/attribute-spec.ts";
import { RUNTIME_ATTRIBUTES } from "../../sdk/attributes/runtime.ts";
import type { Change, Clock, Context, Logger } from "../../sdk/components/context.ts";
import type { Lifecycle } from "../../sdk/components/definition.ts";
import type { HoldPolicy } from "../../sdk/components/processor.ts";
import { SECTIONS, type Config, type PipelineConfig } from "../config/config.ts";
import { upstreamOf } from "../config/order.ts";
import { feeds } from "../config/wiring.ts";
import type { Destination } from "../delivery/queued-exporter.ts";
import { formerHolds } from "./former-holds.ts";
import { Hold } from "./hold.ts";
import { forgeryRemover } from "./forged-attributes.ts";
import { StagesBefore } from "./stages-before.ts";
import { fanOut, Pipeline } from "./pipeline.ts";
import { Releaser } from "./releaser.ts";
import { TASK_QUEUES } from "./task-queue.ts";
import { RunningStage } from "./running-stage.ts";
import { Work } from "./work.ts";

const DEFAULT_MEMORY_BUDGET = 512 * 2 ** 20;

/** What the engine is given by the command or test that starts it. */
export interface Dependencies {
  readonly config: Config;
  readonly state: StateFolder;
  readonly journal: Journal;
  readonly logger: Logger;
  readonly metrics: SelfMetrics;
  readonly clock: Clock;
  readonly isOffline?: boolean;
  readonly observe?: ((change: Change) => void) | undefined;
}

export function contextFor(id: string, { config, state, logger, metrics, clock }: Dependencies): Context {
  const inUse = SECTIONS.flatMap((section) => [...config[section].values()]);
  return {
    id,
    logger: loggerFor(id, logger),
    clock,
    key: state.key,
    keys: state.keys,
    tools: config.tools,
    stateDir: state.dir,
    resolvePath: config.resolvePath,
    counter: metrics.counter,
    typesInUse: new Set(inUse.map(({ definition }) => definition.type)),
  };
}

/** Builds a config's pipelines and runs decoded data through them. Receivers and exporters are outside it. */
export class Engine {
  readonly holds: Hold[] = [];
  readonly releaser: Releaser;
  readonly memoryBudget: number;
  readonly #dependencies: Dependencies;
  readonly #pipelines = new Map<PipelineConfig, Pipeline>();
  readonly #components: Lifecycle[] = [];
  readonly #removeForgeries: (batch: Batch) => void;

  constructor(
    dependencies: Dependencies,
    destinationFor: (id: string, from: PipelineConfig) => Destination | undefined,
  ) {
    const { config, journal, clock, logger } = dependencies;
    this.#dependencies = dependencies;
    const writers = [...config.processors.values(), ...config.connectors.values()];
    const written = [...new Set(writers.flatMap(({ definition }) => definition.writes ?? []))];
    if (written.length > 0) written.push(...RUNTIME_ATTRIBUTES);
    this.#removeForgeries = forgeryRemover(written);

    const upstream = upstreamOf(config);
    for (const described of config.pipelines) {
      const pipeline = new Pipeline(described.id, described.signal);
      this.#addStages(pipeline, described, upstream.get(described.id)!.all, written);
      const exporters = described.exporters.filter((id) => config.exporters.has(id));
      pipeline.destinations.push(...exporters.flatMap((id) => destinationFor(id, described) ?? []));
      this.#pipelines.set(described, pipeline);
    }
    this.#addConnectors();

    const stages = [...this.#pipelines.values()].flatMap((one) => one.stages.map(({ running }) => running.stage));
    const asked = [config.service.memory_budget, ...stages.map((stage) => stage.memoryBudgetBytes)];
    const limits = asked.filter((bytes) => bytes !== undefined);
    this.memoryBudget = limits.length > 0 ? Math.min(...limits) : DEFAULT_MEMORY_BUDGET;
    this.releaser = new Releaser(this.holds, formerHolds(journal, this.holds), this.memoryBudget / 8, clock, logger);
  }

  async start(): Promise<void> {
    for (const component of this.#components) await component.start?.();
  }

  async shutdown(): Promise<void> {
    await this.releaser.idle();
    for (const component of this.#components) await component.shutdown?.();
  }

  /** Runs a batch through the pipelines and commits the result. It is for offline runs, where no sender waits. */
  async ingest(batch: Batch, into: readonly PipelineConfig[]): Promise<void> {
    const work = new Work(TASK_QUEUES.offline);
    if (await this.run(batch, into, work)) await this.#dependencies.journal.commit(work.transaction);
  }

  /** Runs a batch through the pipelines, and leaves the commit to the caller. False if there is nothing to commit. */
  async run(batch: Batch, into: readonly PipelineConfig[], work: Work): Promise<boolean> {
    if (batch.items.length === 0 || into.length === 0) return false;
    work.count(batch.signal, "accepted", countItems(batch));
    this.#removeForgeries(batch);
    const pipelines = into.map((described) => this.#pipelines.get(described)!);
    if (work.shouldYield) await work.yield();
    await fanOut(batch, pipelines, work);
    return true;
  }

  /** Wraps a stage of a pipeline for `signal`, which need not be the signal of that pipeline. */
  stageIn(pipeline: PipelineConfig, id: string, signal: Signal): RunningStage {
    const { stage } = this.#pipelines.get(pipeline)!.stages[pipeline.processors.indexOf(id)]!.running;
    const { definition } = this.#dependencies.config.processors.get(id)!;
    return new RunningStage(definition, stage, signal, contextFor(id, this.#dependencies));
  }

  #addStages(pipeline: Pipeline, described: PipelineConfig, before: Set<string>, written: AttributeSpec[]): void {
    const { config, observe, isOffline = false } = this.#dependencies;
    const passed = new Set(before);
    let isHeld = described.receivers.every((id) => config.connectors.has(id)) && before.size > 0;
    for (const id of described.processors) {
      const { definition, settings } = config.processors.get(id)!;
      const context = contextFor(id, this.#dependencies);
      const stage = definition.create(settings, {
        ...context,
        upstream: new Set(passed),
        writtenAttributes: written,
        knownAttributes: config.knownAttributes,
        isOffline,
        observe,
      });
      if (stage.trace && pipeline.signal === "traces" && !isHeld) {
        throw new UserError(`${id} works on whole traces. Put group_by_trace ahead of it in ${pipeline.id}.`);
      }
      const hold = stage.hold && this.#addHold(stage.hold, pipeline, described, context);
      isHeld ||= hold !== undefined;
      pipeline.stages.push({ running: new RunningStage(definition, stage, pipeline.signal, context), hold });
      this.#components.push(stage);
      passed.add(definition.type);
    }
  }

  /** The hold for the stage that is about to be added to `pipeline`. */
  #addHold(policy: HoldPolicy, pipeline: Pipeline, described: PipelineConfig, { id, logger }: Context): Hold {
    const { config, journal, clock, isOffline } = this.#dependencies;
    const position = pipeline.stages.length;
    const earlier = new StagesBefore(described.processors.slice(0, position), config);
    const hold = new Hold({
      name: pipeline.stages.some((one) => one.hold) ? `${pipeline.id} ${id}` : pipeline.id,
      policy,
      journal,
      clock,
      logger,
      taskQueue: isOffline ? TASK_QUEUES.offline : TASK_QUEUES.releases,
      maxTraceBytes: () => this.memoryBudget / 8,
      stages: earlier.signature,
      catchUp: (spans, signature, work) => pipeline.catchUp(spans, earlier.stillToRun(signature), work),
      resume: (items, work) => pipeline.run({ signal: "traces", items }, work, position + 1),
    });
    this.holds.push(hold);
    return hold;
  }

  #addConnectors(): void {
    const { config } = this.#dependencies;
    for (const { id, definition, settings } of config.connectors.values()) {
      const context = contextFor(id, this.#dependencies);
      const connector = definition.create(settings, context);
      this.#components.push(connector);
      for (const [from, pipeline] of this.#pipelines) {
        const targets = [...this.#pipelines].filter(([to]) => feeds(from, to, id, config)).map(([, target]) => target);
        if (targets.length > 0) pipeline.links.push({ connector, logger: context.logger, targets });
      }
    }
  }
}
