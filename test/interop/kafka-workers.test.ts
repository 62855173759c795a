import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, jest, test } from "@jest/globals";
import { parse } from "yaml";
import { isRoot } from "../../src/base/model/span.ts";
import { spansByTrace } from "../../src/base/model/trace.ts";
import { packageFile } from "../../src/base/util/package.ts";
import { recordOf } from "../io/kafka/member.ts";
import { afterTest } from "../support/after-test.ts";
import { idsOf, span, spanIdOf, traceIdOf, traces } from "../support/builders.ts";
import { spanward } from "../support/cli.ts";
import { queueCommand } from "../support/command.ts";
import { ANY_PORTS } from "../support/configs.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { TEST_KEY_TEXT } from "../support/pipeline.ts";
import { sinkForTest } from "../support/sink.ts";
import {
  allCommitted,
  expectReadiness,
  kafka,
  logged,
  newTopic,
  probe,
  run,
  sharing,
  startEdge,
  withProbes,
  workerConfig,
} from "./kafka-fixture.ts";
import { startProxy } from "./peers/kafka-proxy.ts";
import { freeAddresses } from "./peers/process.ts";

jest.setTimeout(240_000);

const shipped = (name) => readFileSync(packageFile("pipelines", name), "utf8");
const post = async (server, spans) => expect((await server.post(traces(spans))).status).toBe(200);
const distinctIds = (spans) => [...new Set(idsOf(spans))];
const everySpan = (sink, spans) =>
  eventually(() => distinctIds(sink.spans()).length >= distinctIds(spans).length, "every span", 90_000);

/** Roots come last, as they do from an SDK. */
const corpusTraces = () =>
  [...spansByTrace(corpusSources().flatMap((source) => source.batches().flatMap(spansOf))).values()]
    .filter((spans) => spans.filter(isRoot).length === 1)
    .map((spans) => spans.toSorted((a, b) => Number(isRoot(a)) - Number(isRoot(b))));
const spansOf = ({ signal, items }) => (signal === "traces" ? items : []);

/** Requests in which traces overlap: each is spread over `length` of them, and two start in each. */
function overlapping(all, length) {
  const requests = Array.from({ length: Math.ceil(all.length / 2) + length }, () => []);
  for (const [number, spans] of all.entries()) {
    for (const [index, one] of spans.entries()) {
      requests[(number >> 1) + Math.floor((index * length) / spans.length)].push(one);
    }
  }
  return requests.filter((spans) => spans.length > 0);
}

// Whether a schema has changed is judged against the other traces that the same process has seen.
const ownKeys = (attributes) =>
  [...attributes].filter(([key]) => key.startsWith("spanward.") && key !== "spanward.tool.schema_changed");
const verdictOf = ({ attributes, events }) => [ownKeys(attributes), events.map((event) => [...event.attributes])];
const keyOf = ({ traceId, spanId }) => traceId + spanId;

test("two workers, one killed in mid-stream, deliver every span with the verdicts of a single process", async () => {
  await kafka.createTopic("otlp_spans", 4);
  const requests = overlapping(corpusTraces(), 12);
  const [sink, alone] = [await sinkForTest(), await sinkForTest()];

  // Each process learns from its own share of the traffic, so learned verdicts cannot be compared.
  const worker = parse(shipped("kafka-worker.yaml"));
  worker.processors.calibrate = { ...worker.processors.calibrate, learn: false };
  Object.assign(worker.receivers.kafka, { session_timeout: "5s", heartbeat_interval: "300ms" });
  const single = structuredClone(worker);
  single.receivers = { otlp: ANY_PORTS };
  for (const pipeline of Object.values(single.service.pipelines)) pipeline.receivers = ["otlp"];
  const key = { SPANWARD_KEY: TEST_KEY_TEXT };
  const reference = await run(single, { env: { ...key, BACKEND_ENDPOINT: alone.grpcEndpoint } });
  for (const spans of requests) await post(reference, spans);
  await reference.stop();
  const expected = new Map(alone.spans().map((one) => [keyOf(one), verdictOf(one)]));

  const anyPort = "127.0.0.1:0";
  const env = {
    ...key,
    KAFKA_BROKERS: kafka.address,
    BACKEND_ENDPOINT: sink.grpcEndpoint,
    SPANWARD_GRPC_ENDPOINT: anyPort,
    SPANWARD_HTTP_ENDPOINT: anyPort,
  };
  const [edge, ...workers] = await Promise.all(
    [shipped("kafka-edge.yaml"), worker, worker].map((config) => run(config, { env })),
  );
  await sharing(workers, 2);

  const half = requests.length >> 1;
  for (const spans of requests.slice(0, half)) await post(edge, spans);
  // Some traces have been delivered and committed, and those that overlap them are held.
  await eventually(async () => (await kafka.committed("spanward", "otlp_spans")).every((offset) => offset > 0));
  for (const spans of requests.slice(half, half + 3)) await post(edge, spans);
  await workers[0].stop("SIGKILL");
  for (const spans of requests.slice(half + 3)) await post(edge, spans);
  await eventually(() => new Set(sink.spans().map(keyOf)).size >= expected.size, "every span", 90_000);
  await allCommitted("otlp_spans", "spanward");

  const status = await spanward(["queue", "status", "--json"], { stateDir: workers[0].stateDir, env: key });
  const { pipelines, destinations } = JSON.parse(status.stdout);
  expect(pipelines[0].held).toBeGreaterThan(0);
  expect(destinations[0].delivered).toBeGreaterThan(0);
  expect(alone.spans().filter(({ attributes }) => attributes.has("spanward.call.state")).length).toBeGreaterThan(100);
  expect(new Set(sink.spans().map(keyOf))).toEqual(new Set(expected.keys()));
  // A span that was delivered twice must have the same verdict both times.
  for (const one of sink.spans()) expect([keyOf(one), verdictOf(one)]).toEqual([keyOf(one), expected.get(keyOf(one))]);
  expect(await kafka.groupTool("--describe", "--group", "spanward")).toMatch(
    /otlp_spans +3 +(\d+) +\1 +0 +otel-collector/,
  );
});

describe("a held trace is never split", () => {
  const processors = { group_by_trace: { settle: "300ms" } };
  const numbers = (from, count) => Array.from({ length: count }, (_, index) => from + index);
  const children = (ids) => ids.map((id) => span({ traceId: traceIdOf(id), parentSpanId: spanIdOf(id) }));
  const roots = (ids) => ids.map((id) => span({ traceId: traceIdOf(id), spanId: spanIdOf(id) }));

  /** Leaves 20 traces open on each side of 20 delivered ones, so that no offset lies between whole traces. */
  async function midStream({ workers: count, answer = undefined, ...options }) {
    const [topic, sink] = [await newTopic(), await sinkForTest({ answer })];
    const config = withProbes(workerConfig(topic, sink, { processors, ...options }));
    const [edge, ...workers] = await Promise.all([startEdge(topic), ...numbers(0, count).map(() => run(config))]);
    await sharing(workers, 4 / count);
    const [done, open] = [numbers(1, 20), numbers(101, 20)];
    const sent = [children(done), children(open), roots(done), children(open)];
    for (const [index, spans] of sent.entries()) {
      await post(edge, spans);
      await eventually(async () => (await kafka.endOffsets(topic)).reduce((a, b) => a + b) === 20 * (index + 1));
    }
    async function finish() {
      sent.push(roots(open));
      await post(edge, sent.at(-1));
      await everySpan(sink, sent.flat());
      await allCommitted(topic);
      for (const { items } of sink.requests) {
        for (const spans of spansByTrace(items).values()) {
          expect(distinctIds(spans)).toEqual(idsOf(sent.flat().filter(({ traceId }) => traceId === spans[0].traceId)));
        }
      }
      return sent.flat();
    }
    return { topic, sink, config, edge, workers, sent, finish };
  }

  test("when a worker joins and another leaves, and nothing is delivered twice", async () => {
    const { sink, config, workers, finish } = await midStream({ workers: 1 });
    await sink.waitFor(40);
    const second = await run(config);
    await sharing([workers[0], second], 2);
    expect(await workers[0].stop()).toBe(0);
    await sharing([second], 4);

    expect(idsOf(await finish())).toEqual(idsOf(sink.spans()));
    const [{ held, dropped }] = (await queueCommand(workers[0], "status")).pipelines;
    expect([held, dropped]).toEqual([0, { handed_back: 40 }]);
  });

  test("when a killed worker comes back to its state folder", async () => {
    const { sink, config, workers, finish } = await midStream({ workers: 1 });
    await sink.waitFor(40);
    await workers[0].stop("SIGKILL");
    // A shutdown releases all that is held, so a stale half would leave here.
    const offline = { ...config, receivers: { otlp: ANY_PORTS } };
    offline.service = {
      ...config.service,
      pipelines: { traces: { ...config.service.pipelines.traces, receivers: ["otlp"] } },
    };
    await (await run(offline, { stateDir: workers[0].stateDir })).stop();
    expect(distinctIds(sink.spans())).toHaveLength(40);
    await run(config, { stateDir: workers[0].stateDir });

    await finish();
  });

  test("when a worker freezes for longer than its session, and wakes", async () => {
    const { sink, workers, finish } = await midStream({ workers: 2 });
    await sink.waitFor(40);
    workers[0].child.kill("SIGSTOP");
    await finish();
    workers[0].child.kill("SIGCONT");
    await sharing(workers, 2);
    await Promise.all(workers.map((worker) => worker.stop()));

    for (const { items } of sink.requests)
      for (const spans of spansByTrace(items).values()) expect(spans.some(isRoot)).toBe(true);
  });

  test("when a worker dies with judged traces in its queue", async () => {
    const { topic, sink, config, workers, finish } = await midStream({ workers: 1, answer: () => ({ status: 503 }) });
    await eventually(() => sink.requests.length > 10);
    expect(await kafka.committed(topic, topic)).toEqual([0, 0, 0, 0]);
    await workers[0].stop("SIGKILL");
    sink.answer = undefined;
    await run(config);

    await finish();
  });

  test("when the broker restarts and the address in the config is gone, and meanwhile no worker is ready", async () => {
    const proxy = await startProxy(...(await freeAddresses(1)), kafka.address);
    afterTest(proxy.stop);
    const receiver = { brokers: [proxy.address] };
    const { sink, edge, workers, sent, finish } = await midStream({ workers: 2, receiver });
    await sink.waitFor(40);
    sent.push(roots(numbers(201, 20)));
    await expectReadiness(workers[0], 200);
    await proxy.stop();
    await kafka.restart(async () => {
      await post(edge, sent.at(-1));
      await Promise.all([edge, ...workers].map((server) => logged(server, "ECONNREFUSED")));
      await expectReadiness(workers[0], 503, "cannot join its consumer group (ECONNREFUSED)");
      expect((await probe(workers[0], "/live")).status).toBe(200);
    });
    await expectReadiness(workers[0], 200);

    expect(new Set(idsOf(await finish()))).toEqual(new Set(idsOf(sink.spans())));
  });
});

describe("overload pauses reading", () => {
  const large = (count) =>
    Array.from({ length: count }, (_, index) =>
      span({ traceId: traceIdOf(index + 1), attributes: { text: "x".repeat(100_000) } }),
    );

  async function backlog(spans) {
    const topic = await newTopic();
    for (let at = 0; at < spans.length; at += 20) {
      const messages = spans
        .slice(at, at + 20)
        .map((one, index) => ({ topic, partition: index % 4, value: recordOf(one) }));
      await kafka.produce(messages);
    }
    return topic;
  }

  test("while a destination's queue is full", async () => {
    const spans = large(200);
    const [topic, sink] = [await backlog(spans), await sinkForTest({ answer: () => ({ status: 503 }) })];
    const exporter = { sending_queue: { max_size: "1MiB" } };
    const worker = await run(workerConfig(topic, sink, { exporter }));
    await logged(worker, "is full");
    await sleep(1500);
    const [{ accepted }] = (await queueCommand(worker, "status")).pipelines;
    sink.answer = undefined;
    await everySpan(sink, spans);

    expect(accepted).toBeLessThan(100);
    expect(idsOf(sink.spans())).toEqual(idsOf(spans));
  });

  test("while a backlog is larger than the memory budget", async () => {
    const spans = large(200);
    const [topic, sink] = [await backlog(spans), await sinkForTest()];
    const options = { processors: { group_by_trace: { settle: "300ms" } }, service: { memory_budget: "8MiB" } };
    const worker = await run(workerConfig(topic, sink, options));
    await everySpan(sink, spans);

    await logged(worker, "memory budget");
    expect(idsOf(sink.spans())).toEqual(idsOf(spans));
  });
});
