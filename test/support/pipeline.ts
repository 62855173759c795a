// The real config loader and runtime in this process, on a clock that the test advances.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { MasterKey } from "../../src/base/keys/key.ts";
import { SIGNALS } from "../../src/base/model/batch.ts";
import { copyBatch } from "../../src/base/otlp/codec.ts";
import { OfflineRun } from "../../src/cli/offline/offline-run.ts";
import { registry } from "../../src/cli/registry/registry.ts";
import { parseConfig } from "../../src/engine/config/load.ts";
import { createLogger } from "../../src/platform/telemetry/logger.ts";
import { START_MS } from "./builders.ts";

export const TEST_KEY_TEXT = "a key that is only for tests";
export const TEST_KEY = new MasterKey(TEST_KEY_TEXT);

/** Loads a config, given as YAML or as an object. `extra` adds definitions by section, as in `{ processors: [mine] }`. */
export function loadTestConfig(config, { extra = {}, env = {}, file = "config.yaml", exportUrls = [] } = {}) {
  const added = Object.entries(extra).map(([section, list]) => [section, [...list, ...registry[section]]]);
  const text = typeof config === "string" ? config : stringify(config);
  return parseConfig(text, file, { registry: { ...registry, ...Object.fromEntries(added) }, env, exportUrls });
}

/** One pipeline per signal. A stage is a type, a definition, or either of them with its settings: `["redact", {…}]`. */
function configForChain(chain, tools) {
  const stages = chain.map((entry) => {
    const [stage, settings] = Array.isArray(entry) ? entry : [entry, {}];
    const definition =
      typeof stage === "string" ? registry.processors.find(({ type }) => type === stage.split("/")[0]) : stage;
    return { id: stage.type ?? stage, definition, settings };
  });
  const pipelines = SIGNALS.map((signal) => {
    const processors = stages.filter(({ definition }) => (definition?.signals ?? SIGNALS).includes(signal));
    return [signal, { receivers: ["otlp"], processors: processors.map(({ id }) => id), exporters: ["nop"] }];
  });
  const config = {
    receivers: { otlp: { protocols: { http: {} } } },
    processors: Object.fromEntries(stages.map(({ id, settings }) => [id, settings])),
    exporters: { nop: {} },
    service: { pipelines: Object.fromEntries(pipelines) },
    tools,
  };
  return { config, definitions: stages.flatMap(({ definition }) => definition ?? []) };
}

const loaded = new Map();

/** Most tests of a file use one config, and loading it costs more than running their spans. */
function loadOnce(config, extra) {
  const text = typeof config === "string" ? config : stringify(config);
  const definitions = Object.values(extra).flat();
  const last = loaded.get(text);
  const isSame =
    last?.definitions.length === definitions.length && definitions.every((one) => last.definitions.includes(one));
  if (!isSame) loaded.set(text, { definitions, loading: loadTestConfig(text, { extra }) });
  return loaded.get(text).loading;
}

/**
 * Give either `processors` (the default chain if left out) and `tools`, or a whole `config`. What leaves collects in
 * `spans`, `logs` and `metrics`, and with `notesChanges` what `explain` would list in `changes`.
 * Batches are copied on the way in, so a test can send the same one twice.
 */
export async function openPipeline({
  processors = registry.defaultChain,
  tools = {},
  config = undefined,
  extra = {},
  exporter = undefined,
  notesChanges = false,
  file = undefined,
  env = undefined,
  startMs = START_MS + 60_000,
} = {}) {
  const chain = configForChain(processors, tools);
  const definitions = { ...extra, processors: [...chain.definitions, ...(extra.processors ?? [])] };
  config ??= chain.config;
  const loading =
    file || env ? loadTestConfig(config, { extra: definitions, file, env }) : loadOnce(config, definitions);
  let nowMs = startMs;
  const clock = () => nowMs;
  const out = { spans: [], logs: [], metrics: [], logLines: [], changes: [] };
  const run = new OfflineRun({
    config: await loading,
    state: { dir: join(tmpdir(), "unused"), key: TEST_KEY, keys: [TEST_KEY] },
    logger: createLogger({ level: "debug", encoding: "json", clock, write: (line) => out.logLines.push(line) }),
    clock,
    exporter,
    observe: notesChanges ? (change) => out.changes.push(change) : undefined,
    output(batch) {
      for (const item of copyBatch(batch).items) out[batch.signal === "traces" ? "spans" : batch.signal].push(item);
    },
  });
  await run.engine.start();
  return {
    ...out,
    async send(...batches) {
      for (const batch of batches.flat()) await run.add(copyBatch(batch));
    },
    /** Moves the clock on, and releases what has become due. */
    async advance(ms) {
      nowMs += ms;
      run.engine.releaser.tick();
      await run.engine.releaser.idle();
    },
    finish: () => run.finish(),
    /** The bytes of held spans and of trace memory, but for the ids of the traces that were forgotten. */
    storedBytes: () =>
      [...run.journal.tables].reduce(
        (total, [name, { bytes }]) => total + (name.startsWith("forgotten") ? 0 : bytes),
        0,
      ),
    counts: () => run.journal.counts,
    selfMetrics: async () => (await run.metrics.scrape()).metrics(),
  };
}

/** Sends the batches and releases everything. It throws if a stage threw, unless `allowErrors` is set. */
export async function runPipeline({ batches, allowErrors = false, ...options }) {
  const pipeline = await openPipeline(options);
  await pipeline.send(batches);
  await pipeline.finish();
  const errors = pipeline.logLines.filter((line) => JSON.parse(line).level === "error");
  if (errors.length > 0 && !allowErrors) throw new Error(errors.join(""));
  return pipeline;
}

/** As `runPipeline`, with the default pipelines and their connectors in place of one chain. */
export const runDefaults = (batches, config = {}) => runPipeline({ config, batches });
