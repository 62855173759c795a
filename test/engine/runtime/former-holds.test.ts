import { expect, test } from "@jest/globals";
import { Engine } from "../../../src/engine/runtime/engine.ts";
import { Journal } from "../../../src/platform/store/journal.ts";
import { MemoryStore } from "../../../src/platform/store/store.ts";
import { SelfMetrics } from "../../../src/platform/telemetry/metrics.ts";
import { span, START_MS, traceIdOf, traces } from "../../support/builders.ts";
import { loadTestConfig, tempDir, TEST_KEY } from "../../support/pipeline.ts";

const MINUTE_MS = 60_000;
const UNGROUPED = { traces: [] };
const RENAMED = { "traces/new": ["group_by_trace"] };

/** One store and one clock, on which each config is started in turn. */
async function afterOneTrace() {
  const store = new MemoryStore();
  let nowMs = START_MS;
  let engine, config;
  const collector = {
    tables: () =>
      [...store.keys()]
        .filter((key) => key !== "ledger")
        .map((key) => key.split("\t")[0])
        .sort(),
    send: (one) => engine.ingest(traces(one), config.pipelines),
    async start(processorsByPipeline, remember = "1h") {
      const [[id, processors]] = Object.entries(processorsByPipeline);
      config = await loadTestConfig({
        receivers: { otlp: { protocols: { http: {} } } },
        processors: { group_by_trace: { remember } },
        exporters: { nop: {} },
        service: { pipelines: { [id]: { receivers: ["otlp"], processors, exporters: ["nop"] } } },
      });
      const state = { dir: tempDir(), key: TEST_KEY, keys: [TEST_KEY] };
      const journal = new Journal(store);
      const surroundings = { config, state, journal, logger: console, metrics: new SelfMetrics(), clock: () => nowMs };
      engine = new Engine(surroundings, () => undefined);
    },
    async advance(minutes) {
      for (const ms of [minutes * MINUTE_MS, 100]) {
        nowMs += ms;
        engine.releaser.tick();
        await engine.releaser.idle();
      }
    },
  };
  await collector.start({ traces: ["group_by_trace"] }, "10m");
  await collector.send(span());
  await collector.advance(1);
  return collector;
}

test.each([RENAMED, UNGROUPED])(
  "under %j, the old trace memory lasts for its own time, and leaves nothing",
  async (next) => {
    const { start, advance, tables } = await afterOneTrace();
    await start(next);
    await advance(9);
    expect(tables()).toEqual(["memory traces"]);

    await advance(1);
    expect(tables()).toEqual([]);
  },
);

test("which traces were forgotten is kept while spans are held, so that their verdicts can say so", async () => {
  const { start, send, advance, tables } = await afterOneTrace();
  await send(span({ traceId: traceIdOf(2) }));
  await start(RENAMED);
  await advance(11);

  expect(tables()).toEqual(["forgotten traces", "held traces"]);
});

test("a pipeline that is still there keeps knowing what it forgot, until it is renamed", async () => {
  const { start, advance, tables } = await afterOneTrace();
  await start({ traces: ["group_by_trace"] }, "10m");
  await advance(11);
  expect(tables()).toEqual(["forgotten traces"]);

  await start(RENAMED);
  await advance(0);
  expect(tables()).toEqual([]);
});
