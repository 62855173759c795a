import { SIGNALS, type Batch } from "../../base/model/batch.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { limitAttributes } from "../../base/otlp/limit-attributes.ts";
import { suggest } from "../../base/text/suggest.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Config, PipelineConfig } from "../../engine/config/config.ts";
import { feeds } from "../../engine/config/wiring.ts";
import { Engine, type Dependencies } from "../../engine/runtime/engine.ts";
import { Journal } from "../../platform/store/journal.ts";
import { MemoryStore } from "../../platform/store/store.ts";
import { SelfMetrics } from "../../platform/telemetry/metrics.ts";

export interface OfflineOptions extends Omit<Dependencies, "journal" | "metrics"> {
  /** Whose view of the data to give. By default, that of the first exporter listed for each signal. */
  readonly exporter?: string | undefined;
  readonly output: (batch: Batch) => void;
}

/** The pipelines of a config with no receiver and no exporter started, and nothing written to disk. */
export class OfflineRun {
  readonly engine: Engine;
  readonly journal = new Journal(new MemoryStore());
  readonly metrics = new SelfMetrics();
  readonly #config: Config;

  constructor({ exporter, output, ...rest }: OfflineOptions) {
    const { config } = rest;
    if (exporter !== undefined && !config.exporters.has(exporter)) {
      throw new UserError(`--exporter names no exporter in use. ${suggest(exporter, [...config.exporters.keys()])}`);
    }
    const shown = new Map(SIGNALS.map((signal) => [signal, exporter ?? firstExporter(config, signal)]));
    const ends = config.pipelines.filter(({ signal, exporters }) => exporters.includes(shown.get(signal) ?? ""));
    this.#config = { ...config, pipelines: leadingTo(ends, config) };
    this.engine = new Engine(
      { ...rest, config: this.#config, journal: this.journal, metrics: this.metrics, isOffline: true },
      (id, from) => {
        if (shown.get(from.signal) !== id) return undefined;
        const maxBytes = config.delivery.get(id)?.max_attribute_bytes;
        return {
          take(batch, encoded, change) {
            const own = maxBytes ? limitAttributes(decodeOwn(batch.signal, encoded()), maxBytes) : batch;
            // A later pipeline may still change the batch, unless this one is the end of the line.
            const isShared = own === batch && from.exporters.some((other) => config.connectors.has(other));
            const result = isShared ? decodeOwn(batch.signal, encoded()) : own;
            change.afterCommit(() => output(result));
          },
        };
      },
    );
  }

  async add(batch: Batch): Promise<void> {
    await this.engine.ingest(batch, this.#firstPipelines(batch));
    const heldBytes = this.engine.holds.reduce((total, { table }) => total + table.bytes, 0);
    if (heldBytes > this.engine.memoryBudget / 2) await this.engine.releaser.flush();
  }

  /** Releases the traces that are still held. */
  async finish(): Promise<void> {
    await this.engine.releaser.flush();
    await this.engine.shutdown();
    if (this.engine.holds.some(({ index }) => index.traces.size > 0))
      throw new UserError("some traces could not be processed");
  }

  /** The pipelines of the first receiver that takes this signal, so that a capture counts as sent once. */
  #firstPipelines({ signal }: Batch): PipelineConfig[] {
    const pipelines = this.#config.pipelines.filter((pipeline) => pipeline.signal === signal);
    const receiver = pipelines.flatMap(({ receivers }) => receivers).find((id) => this.#config.receivers.has(id));
    return pipelines.filter(({ receivers }) => receiver !== undefined && receivers.includes(receiver));
  }
}

export const firstExporter = (config: Config, signal: string): string | undefined =>
  config.pipelines
    .filter((pipeline) => pipeline.signal === signal)
    .flatMap(({ exporters }) => exporters)
    .find((id) => config.exporters.has(id));

/** These pipelines and all that feed them. The others are left out, so that what a stage reports is about the output. */
function leadingTo(ends: readonly PipelineConfig[], config: Config): PipelineConfig[] {
  const needed = new Set(ends);
  for (const to of needed) {
    for (const from of config.pipelines) if (to.receivers.some((id) => feeds(from, to, id, config))) needed.add(from);
  }
  return config.pipelines.filter((pipeline) => needed.has(pipeline));
}
