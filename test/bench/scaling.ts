// What ten times the spans, open traces or attribute size costs the default chain, as a running process.
// npm run bench -- scaling [part of a case's name]
import { encodeProto } from "../../src/base/otlp/codec.ts";
import { tableLines } from "../../src/base/text/table.ts";
import { freeAddresses } from "../interop/peers/process.ts";
import { span, spanIdOf, toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { eventually } from "../support/eventually.ts";
import * as harness from "./load/harness.ts";
import { sentSpanId, WORKLOADS } from "./load/workloads.ts";
import { cleanText } from "./secrets/clean-text.ts";

const SPANS_PER_REQUEST = 500;
const text = cleanText(3)
  .map((file) => file.text)
  .join("\n");

const built = (count, make) => ({
  request(number) {
    const spans = Array.from({ length: count }, (_, index) =>
      make({ traceId: traceIdOf(number * count + index + 1), spanId: sentSpanId(number, index) }),
    );
    return { body: encodeProto(traces(spans)), spans: count };
  },
});
const small = WORKLOADS.small();
const rootless = built(SPANS_PER_REQUEST, (ids) => span({ ...ids, parentSpanId: spanIdOf(1) }));
const results = (length) => built(1, (ids) => toolSpan("read", { ...ids, result: { text: text.slice(0, length) } }));

/** The workload and the number of requests, at one and at ten times the size. */
const CASES = {
  "spans, from 10,240": (times) => [small, 20 * times],
  "open traces, from 10,000": (times) => [rootless, 20 * times],
  "attribute size, from 200 KB": (times) => [results(200_000 * times), 30],
};

const table = [["", "CPU s", "at ten times", "ratio", "peak MiB"]];
for (const [name, caseOf] of Object.entries(CASES)) {
  if (!name.includes(process.argv[2] ?? "")) continue;
  const [sink, [listen]] = await Promise.all([harness.startSinkProcess(), freeAddresses(1)]);
  // Long enough for all the open traces to be held at once.
  const processors = harness.defaultChain({ settle: "200ms", max_wait: "8s" });
  const target = await harness.startSpanward(
    harness.pipelineConfig({ transport: "http", listen, sinks: [sink], processors }),
  );
  const client = harness.connect("http", listen);
  let [first, sent] = [0, 0];
  const seconds = { 1: [], 10: [] };
  // The first round only warms the process up. The small size is run before and after, since the machine's speed drifts.
  for (const times of [10, 1, 1, 10, 1]) {
    const [workload, count] = caseOf(times);
    const before = harness.cpuSeconds(target.pid);
    sent += (await harness.sendAll(client, workload, { first, count })).spans;
    first += count;
    await eventually(async () => (await sink.counts()).unique === sent, "every span at the sink", 300_000);
    seconds[times].push(harness.cpuSeconds(target.pid) - before);
  }
  const [one, ten] = [harness.median(seconds[1]), seconds[10].at(-1)];
  const figures = [one, ten, ten / one].map((figure) => Number(figure.toFixed(1)));
  table.push([name, ...figures, Math.round(harness.memoryMiB(target.pid, "VmHWM"))]);
  await Promise.all([client.close(), target.stop()]);
  sink.stop();
}
console.log(tableLines(table).join("\n"));
