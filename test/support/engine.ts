// An engine with no sockets, which can be started again and again on one store and one clock.
import { Queues } from "../../src/engine/delivery/queue.ts";
import { Engine } from "../../src/engine/runtime/engine.ts";
import { runQueueCommand } from "../../src/engine/service/queue-commands.ts";
import { Journal } from "../../src/platform/store/journal.ts";
import { MemoryStore } from "../../src/platform/store/store.ts";
import { SelfMetrics } from "../../src/platform/telemetry/metrics.ts";
import { START_MS, traces } from "./builders.ts";
import { tempDir } from "./files.ts";
import { loadTestConfig, TEST_KEY } from "./pipeline.ts";

/** `stages` are definitions beside the built-in ones. */
export function restartableEngine(stages = []) {
  const store = new MemoryStore();
  const [spans, logged] = [[], []];
  const log = (message) => logged.push(message);
  const destination = {
    take: ({ items }, _encoded, transaction) => transaction.afterCommit(() => spans.push(...items)),
  };
  let nowMs = START_MS;
  let engine, config, journal;
  return {
    spans,
    logged,
    /** One name for each stored record. */
    tables: () => [...store.keys()].filter((key) => key !== "ledger").map((key) => key.split("\t")[0]),
    send: (...sent) => engine.ingest(traces(...sent), config.pipelines),
    /** Moves the clock on, and starts what became due without waiting for it. */
    tick(byMs) {
      nowMs += byMs;
      engine.releaser.tick();
    },
    flush: (stop) => engine.releaser.flush(stop),
    queue: (command) => runQueueCommand(command, journal, new Queues(journal), engine.holds),
    /** The engine before it is left as it stands, as by a crash. */
    async start(processors, pipeline = "traces") {
      const pipelines = {
        [pipeline]: { receivers: ["otlp"], processors: Object.keys(processors), exporters: ["nop"] },
      };
      config = await loadTestConfig(
        {
          receivers: { otlp: { protocols: { http: {} } } },
          processors,
          exporters: { nop: {} },
          service: { pipelines },
        },
        { extra: { processors: stages } },
      );
      const state = { dir: tempDir(), key: TEST_KEY, keys: [TEST_KEY] };
      const logger = { debug: log, info: log, warn: log, error: log };
      const dependencies = { config, state, logger, metrics: new SelfMetrics(), clock: () => nowMs };
      journal = new Journal(store);
      engine = new Engine({ ...dependencies, journal }, () => destination);
    },
    /** Moves the clock on, and resolves when what became due is done. */
    async advance(byMs) {
      const { releaser } = engine;
      for (const ms of [byMs, 100]) {
        nowMs += ms;
        releaser.tick();
        await releaser.idle();
      }
    },
  };
}
