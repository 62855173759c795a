// Whether the default chain's cost grows in step with the length of one trace.
import { MasterKey } from "../../dist/src/base/keys/key.js";
import { copyBatch } from "../../dist/src/base/otlp/codec.js";
import { OfflineRun } from "../../dist/src/cli/offline/offline-run.js";
import { registry } from "../../dist/src/cli/registry/registry.js";
import { parseConfig } from "../../dist/src/engine/config/load.js";
import { latestSummary } from "../../dist/src/sdk/attributes/run.js";
import { span, START_MS, toolSpan, traces } from "../support/builders.ts";

const [SHORT, LONG] = [1000, 10_000];
const GOAL = 12;
const ROUNDS = 5;
const SPANS_PER_REQUEST = 512;

/** Each call has a framework, a client and a server span. It is fed by the call before, and one in 50 must be retried. */
function requestsFor(calls) {
  const root = span({ name: "invoke_agent", startMs: START_MS, endMs: START_MS + 10 * calls + 20 });
  const spans = Array.from({ length: calls }, (_, turn) => {
    const fails = turn % 50 === 48;
    const order = turn % 50 === 49 ? turn - 1 : turn;
    const tool = ["get_order", "track_parcel", "update_order"][order % 3];
    const times = { startMs: START_MS + 10 * (turn + 1), endMs: START_MS + 10 * (turn + 1) + 5 };
    const found = {
      order_id: `ORD-${100_001 + order}`,
      ship_state: "sent",
      next: `ORD-${100_002 + turn}`,
      total: 19.9,
    };
    const result = fails ? { isError: true, content: [{ type: "text", text: "The row is locked" }] } : found;
    const outer = toolSpan(tool, { parent: root, args: { order_id: found.order_id }, result, ...times });
    const mcp = { name: `tools/call ${tool}`, attributes: { "mcp.method.name": "tools/call" }, ...times };
    const client = toolSpan(tool, { ...mcp, parent: outer, kind: 3 });
    return [toolSpan(tool, { ...mcp, parent: client, kind: 2, service: "shop" }), client, outer];
  }).flat();
  spans.push(root);
  return Array.from({ length: Math.ceil(spans.length / SPANS_PER_REQUEST) }, (_, index) =>
    traces(spans.slice(index * SPANS_PER_REQUEST, (index + 1) * SPANS_PER_REQUEST)),
  );
}

const config = await parseConfig("", "default config", { registry, env: {} });
const key = new MasterKey("a key for the benchmark");
const quiet = () => {};
const logger = { debug: quiet, info: quiet, warn: console.error, error: console.error };

async function measure(calls, requests) {
  const batches = requests.map(copyBatch);
  let summary;
  const output = ({ items }) => (summary = latestSummary(items) ?? summary);
  const run = new OfflineRun({ config, state: { dir: "", key, keys: [key] }, logger, clock: Date.now, output });
  await run.engine.start();
  const before = process.cpuUsage();
  for (const batch of batches) await run.add(batch);
  await run.finish();
  const { user, system } = process.cpuUsage(before);
  if (summary?.get("spanward.run.calls") !== BigInt(calls)) throw new Error("the summary did not count every call");
  const seconds = await (await run.metrics.scrape()).getMetricsAsJSON();
  const stages = seconds.find(({ name }) => name.startsWith("spanward_processor_seconds")).values;
  const ofTraces = stages.filter(({ labels }) => labels.otel_signal === "traces");
  return {
    ...Object.fromEntries(ofTraces.map(({ labels, value }) => [`${labels.processor} (wall)`, value * 1000])),
    "whole chain (CPU)": (user + system) / 1000,
  };
}

const inputs = new Map([SHORT, LONG].map((calls) => [calls, requestsFor(calls)]));
const rounds = { [SHORT]: [], [LONG]: [] };
await measure(LONG, inputs.get(LONG));
for (const [calls, requests] of inputs) {
  for (let round = 0; round < ROUNDS; round++) rounds[calls].push(await measure(calls, requests));
}

const median = (calls, name) => rounds[calls].map((round) => round[name]).sort((a, b) => a - b)[ROUNDS >> 1];
const rounded = (number) => Number(number.toFixed(1));
const rows = Object.keys(rounds[LONG][0]).map((name) => {
  const [short, long] = [median(SHORT, name), median(LONG, name)];
  return [
    name,
    { [`${SHORT} calls, ms`]: rounded(short), [`${LONG} calls, ms`]: rounded(long), ratio: rounded(long / short) },
  ];
});
console.table(Object.fromEntries(rows));
console.log(`Medians of ${ROUNDS} rounds after a warm-up. The goal for the whole chain is a ratio of at most ${GOAL}.`);
