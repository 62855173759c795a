// spanward and the OpenTelemetry Collector in turn, on the same requests: npm run bench -- collector [part of a row's name]
// Files of OTLP/JSON lines, named after that, take the place of the `run` workload.
import { tableLines } from "../../src/base/text/table.ts";
import { FORMATS } from "../../src/privacy/secrets/rules/formats.ts";
import { startCollector } from "../interop/peers/collector.ts";
import * as harness from "./load/harness.ts";
import { compare, open } from "./load/turns.ts";
import { capturedRuns, WORKLOADS } from "./load/workloads.ts";

const HOLD = "1s";

/** Our patterns for credentials with a known prefix, less the look-arounds and long counts that RE2 lacks. */
const PATTERNS = FORMATS.map(({ lead = "", prefixes, body }) => {
  const literals = prefixes.map((prefix) => prefix.replace(/[^\w\s-]/g, "\\$&"));
  return `${lead}(?:${literals.join("|")})${body}`.replace(/\(\?<?[!=][^)]*\)/g, "").replace(/,\d{4,}\}/g, ",}");
});

const JOBS = {
  "pass-through": {
    warmUpCpuSeconds: 8,
    ours: () => ({ service: { storage: "memory" } }),
    theirs: () => ({}),
  },
  "whole chain": {
    // V8 is still compiling the stages after half of this.
    warmUpCpuSeconds: 25,
    ours: () => ({ processors: harness.defaultChain({ settle: HOLD, max_wait: HOLD }) }),
    theirs: () => ({
      processors: {
        redaction: { allow_all_keys: true, blocked_values: PATTERNS, summary: "silent" },
        groupbytrace: { wait_duration: HOLD },
        batch: { send_batch_size: 512, send_batch_max_size: 512 },
      },
      exporter: { sending_queue: { storage: "file_storage" } },
      extensions: { file_storage: { directory: harness.scratchFolder() } },
      service: { extensions: ["file_storage"] },
    }),
  },
  default: {
    warmUpCpuSeconds: 25,
    // With no pipelines, it runs the ones that it runs with no config at all.
    ours: () => ({
      processors: { group_by_trace: { settle: HOLD } },
      extensions: { dashboard: { endpoint: "127.0.0.1:0" } },
      service: { pipelines: undefined },
    }),
    theirs: () => ({}),
  },
};

/** With the requests in a round. */
const ROWS = [
  ["pass-through", "small", "http", 400],
  ["pass-through", "agent", "http", 160],
  ["pass-through", "small", "grpc", 400],
  ["pass-through", "agent", "grpc", 160],
  ["whole chain", "small", "http", 96],
  ["whole chain", "agent", "http", 16],
  ["whole chain", "corpus", "http", 64],
  ["whole chain", "history", "http", 32],
  ["default", "run", "http", 1000],
];

const [wanted = "", ...captures] = process.argv.slice(2);
const workloads = captures.length > 0 ? { run: capturedRuns(captures) } : {};
const workloadOf = (name) => (workloads[name] ??= WORKLOADS[name]());

const others = ["first round", "peak MiB", "ack ms"].flatMap((title) => [title, "Collector"]);
const table = [["", "B/span", "CPU µs/span", "Collector", "ratio", ...others]];
for (const [job, name, transport, count] of ROWS) {
  const title = `${job}, ${name}, ${transport}`;
  if (!title.includes(wanted)) continue;
  const { ours, theirs, warmUpCpuSeconds } = JOBS[job];
  const load = { workload: workloadOf(name), transport, count };
  const sides = [await open(harness.startSpanward, ours(), load), await open(startCollector, theirs(), load)];
  const { cpu, cold, peakMiB, ackMs } = await compare(sides, warmUpCpuSeconds);
  table.push([
    title,
    Math.round(load.workload.bytesPerSpan),
    ...cpu.map((microseconds) => Number(microseconds.toFixed(1))),
    Number((cpu[0] / cpu[1]).toFixed(2)),
    ...[...cold, ...peakMiB, ...ackMs].map(Math.round),
  ]);
}
console.log(tableLines(table).join("\n"));

if ("repeated history".includes(wanted)) {
  const { ours, warmUpCpuSeconds } = JOBS["whole chain"];
  const sides = [];
  for (const name of ["history", "new-history", "no-history"]) {
    sides.push(await open(harness.startSpanward, ours(), { workload: workloadOf(name), transport: "http", count: 96 }));
  }
  const [repeated, fresh, none] = (await compare(sides, warmUpCpuSeconds / 2)).cpu;
  const ratio = ((repeated - none) / (fresh - none)).toFixed(2);
  console.log(
    `\nµs/span with repeated history, new text in its place, and neither: ${[repeated, fresh, none].map(Math.round).join(", ")}`,
  );
  console.log(`a repeated byte costs ${ratio} of a new one`);
}
