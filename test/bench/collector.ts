// spanward and the OpenTelemetry Collector in turn, on the same requests: npm run bench -- collector [part of a row's name]
import { FORMATS } from "../../src/secrets/formats.ts";
import { tableLines } from "../../src/text/table.ts";
import { startCollector } from "../interop/peers/collector.ts";
import { freeAddresses } from "../interop/peers/process.ts";
import { eventually } from "../support/sink.ts";
import * as harness from "./load/harness.ts";
import { WORKLOADS } from "./load/workloads.ts";

const ROUNDS = 3;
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
  ["whole chain", "small", "grpc", 96],
  ["whole chain", "agent", "grpc", 16],
  ["whole chain", "corpus", "grpc", 64],
];

/** One process: rounds to warm it up, then measured ones. A round ends when its last span is at the sink. */
async function measure(start, settings, { workload, transport, count, warmUpCpuSeconds }) {
  const [sink, [listen]] = await Promise.all([harness.startSinkProcess(), freeAddresses(1)]);
  const target = await start(harness.pipelineConfig({ transport, listen, sinks: [sink], ...settings }));
  const client = harness.connect(transport, listen);
  const rounds = [];
  let cold;
  try {
    for (let [first, sent] = [0, 0]; rounds.length < ROUNDS; first += count) {
      const before = harness.cpuSeconds(target.pid);
      const { spans, latenciesMs } = await harness.sendAll(client, workload, { first, count });
      sent += spans;
      await eventually(async () => (await sink.counts()).unique === sent, `all ${sent} spans at the sink`, 300_000);
      const microseconds = ((harness.cpuSeconds(target.pid) - before) * 1e6) / spans;
      cold ??= microseconds;
      if (before >= warmUpCpuSeconds) rounds.push({ microseconds, latenciesMs });
    }
    const wasScrubbed = (await sink.counts()).secrets === 0;
    if (wasScrubbed !== Boolean(settings.processors) || target.output().includes('"level":"error"')) {
      throw new Error(`the job was not done: ${target.output()}`);
    }
    return {
      cpu: harness.median(rounds.map(({ microseconds }) => microseconds)),
      cold,
      ackMs: harness.median(rounds.flatMap(({ latenciesMs }) => latenciesMs)),
      peakMiB: harness.memoryMiB(target.pid, "VmHWM"),
    };
  } finally {
    await client.close();
    await target.stop();
    sink.stop();
  }
}

const workloads = {};
const others = ["first round", "peak MiB", "ack ms"].flatMap((title) => [title, "Collector"]);
const table = [["", "B/span", "CPU µs/span", "Collector", "ratio", ...others]];
for (const [job, name, transport, count] of ROWS) {
  const title = `${job}, ${name}, ${transport}`;
  if (!title.includes(process.argv[2] ?? "")) continue;
  const workload = (workloads[name] ??= WORKLOADS[name]());
  const load = { workload, transport, count, warmUpCpuSeconds: JOBS[job].warmUpCpuSeconds };
  const ours = await measure(harness.startSpanward, JOBS[job].ours(), load);
  const theirs = await measure(startCollector, JOBS[job].theirs(), load);
  const both = (figure, digits) => [ours, theirs].map((side) => Number(side[figure].toFixed(digits)));
  const ratio = Number((ours.cpu / theirs.cpu).toFixed(2));
  table.push([
    title,
    Math.round(workload.bytesPerSpan),
    ...both("cpu", 1),
    ratio,
    ...both("cold", 0),
    ...both("peakMiB", 0),
    ...both("ackMs", 0),
  ]);
}
console.log(tableLines(table).join("\n"));
