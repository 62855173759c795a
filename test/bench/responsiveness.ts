// Start-up, idle memory, and how small requests fare beside a 20 MB one.
import { setTimeout as sleep } from "node:timers/promises";
import { encodeProto } from "../../src/base/otlp/codec.ts";
import { freeAddresses } from "../interop/peers/process.ts";
import { span, toolSpan, traceIdOf, traces } from "../support/builders.ts";
import * as harness from "./load/harness.ts";
import { sentSpanId, WORKLOADS } from "./load/workloads.ts";
import { cleanText } from "./secrets/clean-text.ts";

const [STARTS, LARGE_REQUESTS, SMALL_EVERY_MS] = [5, 3, 10];

const [sink, [listen]] = await Promise.all([harness.startSinkProcess(), freeAddresses(1)]);
const config = harness.pipelineConfig({
  transport: "http",
  listen,
  sinks: [sink],
  processors: harness.defaultChain({ settle: "200ms" }),
});
config.receivers.otlp.protocols.grpc = { endpoint: "127.0.0.1:0" };

// All but the first start find a store, and check it.
const stateDir = harness.scratchFolder();
const starts = [];
for (let round = 0; round < STARTS; round++) {
  const startedAt = performance.now();
  const target = await harness.startSpanward(config, stateDir);
  const ms = performance.now() - startedAt;
  await sleep(2000);
  starts.push({ ms, idleMiB: harness.memoryMiB(target.pid, "VmRSS") });
  await target.stop();
}
const typical = (figure) => Math.round(harness.median(starts.map((start) => start[figure])));
console.log(`start to ready: ${typical("ms")} ms; idle: ${typical("idleMiB")} MiB`);

const text = cleanText(20)
  .map((file) => file.text)
  .join("\n")
  .slice(0, 19e6);
const agent = WORKLOADS.agent();
let number = 0;
const LARGE = {
  "5,000 agent spans": () => Buffer.concat(Array.from({ length: 10 }, () => agent.request(number++).body)),
  "one tool result": () =>
    encodeProto(
      traces(toolSpan("read", { traceId: traceIdOf(++number), spanId: sentSpanId(number, 0), result: { text } })),
    ),
};
const target = await harness.startSpanward(config);
const client = harness.connect("http", listen);
await harness.sendAll(client, agent, { first: 1e6, count: 8 });
await sleep(2000);
for (const [name, make] of Object.entries(LARGE)) {
  const latenciesMs = [];
  for (const body of Array.from({ length: LARGE_REQUESTS }, make)) {
    // Long enough for the large request to be judged and exported too.
    let isOver = false;
    const large = client.send(body).then(async (isTaken) => ((isOver = await sleep(3000, true)), isTaken));
    const small = [];
    for (let sent = 0; !isOver && sent < 6000; sent++) {
      const startedAt = performance.now();
      const one = encodeProto(traces(span({ traceId: traceIdOf(++number) })));
      small.push(client.send(one).then((isTaken) => (latenciesMs.push(performance.now() - startedAt), isTaken)));
      await sleep(SMALL_EVERY_MS);
    }
    if (!(await Promise.all([large, ...small])).every(Boolean)) throw new Error("a request was refused");
  }
  const at = (share) => Math.round(harness.quantile(latenciesMs, share));
  console.log(`small requests beside 20 MB as ${name}: median ${at(0.5)} ms, p99 ${at(0.99)} ms, slowest ${at(1)} ms`);
}
await Promise.all([client.close(), target.stop()]);
const expected = (8 + 10 * LARGE_REQUESTS) * agent.spansPerRequest + LARGE_REQUESTS;
const { unique } = await sink.counts();
if (unique !== expected) throw new Error(`${unique} of ${expected} spans arrived: ${target.output()}`);
sink.stop();
