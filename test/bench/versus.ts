// The whole chain of this build and of another, in turn: npm run bench -- versus CHECKOUT [workload] [FILE…]
// Files of OTLP/JSON lines take the place of the `run` workload.
import { resolve } from "node:path";
import { tableLines } from "../../src/base/text/table.ts";
import * as harness from "./load/harness.ts";
import { compare, open } from "./load/turns.ts";
import { capturedRuns, WORKLOADS } from "./load/workloads.ts";

const WARM_UP_CPU_SECONDS = 25;
const REQUESTS_PER_ROUND = { small: 96, agent: 16, corpus: 64, history: 32, run: 500 };

const [checkout, wanted = "", ...captures] = process.argv.slice(2);
if (checkout === undefined) throw new Error("name the folder of another checkout, which must be built");
const theirMain = resolve(checkout, "dist/src/cli/main.js");
const starts = [harness.startSpanward, (config) => harness.startSpanward(config, undefined, {}, theirMain)];
const settings = { processors: harness.defaultChain({ settle: "1s", max_wait: "1s" }) };

const table = [["", "CPU µs/span", "the other", "ratio", "peak MiB", "the other"]];
for (const [name, count] of Object.entries(REQUESTS_PER_ROUND)) {
  if (!name.includes(wanted)) continue;
  const workload = name === "run" && captures.length > 0 ? capturedRuns(captures) : WORKLOADS[name]();
  const sides = [];
  for (const start of starts) sides.push(await open(start, settings, { workload, transport: "http", count }));
  const { cpu, peakMiB } = await compare(sides, WARM_UP_CPU_SECONDS);
  table.push([name, ...cpu.map(Math.round), Number((cpu[0] / cpu[1]).toFixed(2)), ...peakMiB.map(Math.round)]);
}
console.log(tableLines(table).join("\n"));
