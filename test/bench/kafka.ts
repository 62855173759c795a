// CPU per span at an edge, and at a worker that reads what the edge wrote as a backlog. Arguments: workloads to run.
// Like the Kafka client, it needs Node 22.22 or later.
import { setTimeout as sleep } from "node:timers/promises";
import { startKafka, WITH_KAFKA_CLIENT } from "../interop/peers/kafka.ts";
import { freeAddresses } from "../interop/peers/process.ts";
import {
  connect,
  cpuSeconds,
  defaultChain,
  memoryMiB,
  scratchFolder,
  sendAll,
  startSinkProcess,
  startSpanward,
} from "./load/harness.ts";
import { SPANS_PER_TRACE, WORKLOADS } from "./load/workloads.ts";

const SPANS = { small: 200_000, agent: 50_000 };
const PARTITIONS = 8;
const MAX_WAIT_SECONDS = 900;

function start(receivers, processors, exporters) {
  const ids = {
    receivers: Object.keys(receivers),
    processors: Object.keys(processors),
    exporters: Object.keys(exporters),
  };
  const config = { receivers, processors, exporters, service: { pipelines: { traces: ids } } };
  return startSpanward(config, scratchFolder(), WITH_KAFKA_CLIENT);
}

/** Runs `work`, then stops the program and prints what it used meanwhile. */
async function measure(name, program, work) {
  const before = cpuSeconds(program.pid);
  const spans = await work();
  const seconds = cpuSeconds(program.pid) - before;
  const [micros, peak] = [(seconds / spans) * 1e6, memoryMiB(program.pid, "VmHWM")];
  await program.stop();
  console.log(
    `${name}: ${micros.toFixed(0)} µs a span, ${(spans / seconds).toFixed(0)} a CPU-second, ${peak.toFixed(0)} MiB`,
  );
  return spans;
}

async function until(isDone) {
  for (let polls = 0; !(await isDone()); polls++) {
    if (polls > MAX_WAIT_SECONDS * 4) throw new Error("not every span arrived");
    await sleep(250);
  }
}

const kafka = await startKafka();
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SPANS)) {
    const workload = WORKLOADS[name]();
    const brokers = [kafka.address];
    await kafka.createTopic(name, PARTITIONS);

    const [endpoint] = await freeAddresses(1);
    const producer = { brokers, traces: { topic: name }, producer: { compression: "lz4" } };
    const edge = await start(
      { otlp: { protocols: { http: { endpoint } } } },
      { scrub_secrets: {} },
      { kafka: producer },
    );
    const sent = await measure(`${name} spans, edge`, edge, async () => {
      const client = connect("http", endpoint);
      const count = Math.ceil(SPANS[name] / workload.spansPerRequest);
      const { spans } = await sendAll(client, workload, { first: 0, count });
      await client.close();
      // Each request holds whole traces, so there is one record for each.
      await until(async () => (await kafka.endOffsets(name)).reduce((a, b) => a + b) >= spans / SPANS_PER_TRACE);
      return spans;
    });

    const sink = await startSinkProcess();
    const consumer = { brokers, traces: { topics: [name] }, group_id: name };
    const exporter = { endpoint: sink.url, compression: "none" };
    const worker = await start({ kafka: consumer }, defaultChain(), { otlp_http: exporter });
    await measure(`${name} spans, worker`, worker, () =>
      until(async () => (await sink.counts()).unique === sent).then(() => sent),
    ).finally(sink.stop);
  }
} finally {
  await kafka.stop();
}
