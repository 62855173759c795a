// Where the default chain's CPU goes, on disk and without sockets: npm run bench -- stages [workload] [seconds]
// The parts are timed by the clock, so it needs a quiet machine.
import { spawnSync } from "node:child_process";
import { MasterKey } from "../../dist/src/base/keys/key.js";
import { decodeRequest, encodeProto } from "../../dist/src/base/otlp/codec.js";
import { boundGarbage } from "../../dist/src/cli/commands/heap.js";
import { registry } from "../../dist/src/cli/registry/registry.js";
import { parseConfig } from "../../dist/src/engine/config/load.js";
import { Engine } from "../../dist/src/engine/runtime/engine.js";
import { openDiskStore } from "../../dist/src/platform/store/disk-store.js";
import { Journal } from "../../dist/src/platform/store/journal.js";
import { SelfMetrics } from "../../dist/src/platform/telemetry/metrics.js";
import { tableLines } from "../../src/base/text/table.ts";
import * as harness from "./load/harness.ts";
import { SENT_SPAN_TAG, WORKLOADS } from "./load/workloads.ts";

const [name, seconds = 10] = process.argv.slice(2);
if (name === undefined) {
  // A process each, since code that has seen another workload is compiled differently.
  const runs = Object.keys(WORKLOADS).map((one) =>
    spawnSync(process.execPath, [...process.execArgv, import.meta.filename, one], { stdio: "inherit" }),
  );
  process.exit(Number(runs.some(({ status }) => status !== 0)));
}

let spentMs = {};
const timed =
  (part, step) =>
  (...given) => {
    const startedAt = performance.now();
    const result = step(...given);
    spentMs[part] = (spentMs[part] ?? 0) + performance.now() - startedAt;
    return result;
  };
for (const definition of registry.defaultChain) {
  const { type, create } = definition;
  definition.create = (...given) => {
    const stage = create(...given);
    for (const hook of ["span", "trace"]) stage[hook] &&= timed(type, stage[hook].bind(stage));
    return stage;
  };
}

const workload = WORKLOADS[name]();
const sinks = [{ url: "http://127.0.0.1:1" }];
const text = harness.pipelineConfig({
  transport: "http",
  listen: "127.0.0.1:0",
  sinks,
  processors: harness.defaultChain(),
});
const config = await parseConfig(JSON.stringify(text), "config", { registry, env: {} });
const key = new MasterKey("a key for the benchmark");
const state = { dir: harness.scratchFolder(), key, keys: [key] };
const journal = new Journal(await openDiskStore(state, console));
const [decode, encode] = [timed("decoding the request", decodeRequest), timed("encoding the result", encodeProto)];
let delivered = 0;
const sentTag = SENT_SPAN_TAG.toString(16);
const destination = {
  take(batch) {
    encode(batch);
    for (const { spanId } of batch.items) if (spanId.startsWith(sentTag, 8)) delivered++;
  },
};
const dependencies = { config, state, journal, logger: console, metrics: new SelfMetrics(), clock: Date.now };
const engine = new Engine(dependencies, () => destination);
await engine.start();
boundGarbage();

let number = 0;
async function runFor(cpuSeconds) {
  const before = harness.cpuSeconds(process.pid);
  let sent = 0;
  [spentMs, delivered] = [{}, 0];
  while (harness.cpuSeconds(process.pid) - before < cpuSeconds) {
    for (let count = 0; count < 4; count++) {
      const { body, spans } = workload.request(number++);
      await engine.ingest(decode("traces", body, workload.encoding).batch, config.pipelines);
      sent += spans;
    }
    await engine.releaser.flush();
  }
  if (delivered !== sent) throw new Error(`${delivered} of ${sent} spans came through`);
  return { sent, totalMs: 1000 * (harness.cpuSeconds(process.pid) - before) };
}

await runFor(2 * seconds);
const { sent, totalMs } = await runFor(seconds);
const restMs = totalMs - Object.values(spentMs).reduce((sum, ms) => sum + ms);
const parts = { ...spentMs, "the hold, the store and Node's other threads": restMs, all: totalMs };
const rows = Object.entries(parts).map(([part, ms]) => [part, Number(((1000 * ms) / sent).toFixed(1))]);
console.log(tableLines([[`${name}, ${Math.round(workload.bytesPerSpan)} B/span`, "µs/span"], ...rows]).join("\n"));
await engine.shutdown();
await journal.close();
