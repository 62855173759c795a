// The real Collector in front of several spanward processes, on the configs in deploy/.
import { afterEach, expect, jest, test } from "@jest/globals";
import { parse } from "yaml";
import { toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { ANY_PORTS, ON_ANY_PORTS } from "../support/configs.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { shipped } from "../support/files.ts";
import { TEST_KEY_TEXT } from "../support/pipeline.ts";
import { runsIn } from "../support/runs.ts";
import { sinkForTest } from "../support/sink.ts";
import { startCollector } from "./peers/collector.ts";
import { NO_SELF_METRICS } from "./peers/configs.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

jest.setTimeout(240_000);

const running = [];
afterEach(() => Promise.all(running.splice(0).map((program) => program.stop("SIGKILL"))));
const untilTestEnds = (program) => (running.push(program), program);

async function startBalancer(workers) {
  const [grpc, http, health] = await freeAddresses(3);
  const config = parse(shipped("deploy/collector.yaml"));
  config.service.telemetry = NO_SELF_METRICS;
  const env = {
    SPANWARD_WORKERS: JSON.stringify(workers),
    COLLECTOR_GRPC_ENDPOINT: grpc,
    COLLECTOR_HTTP_ENDPOINT: http,
    COLLECTOR_HEALTH_ENDPOINT: health,
  };
  return { ...untilTestEnds(await startCollector(config, env)), http };
}

/** `backend` is a sink that only this worker sends to. */
async function startWorker(config, dashboardUrl, address = "127.0.0.1:0") {
  const backend = await sinkForTest();
  const env = {
    SPANWARD_KEY: TEST_KEY_TEXT,
    SPANWARD_GRPC_ENDPOINT: address,
    BACKEND_ENDPOINT: backend.grpcEndpoint,
    DASHBOARD_URL: dashboardUrl,
  };
  return Object.assign(untilTestEnds(await serve(config, { env })), { backend });
}

function workerWith(processors) {
  const config = parse(shipped("deploy/worker.yaml"));
  Object.assign(config.processors, processors);
  return config;
}

async function startDashboard() {
  const env = { ...ON_ANY_PORTS, DASHBOARD_ENDPOINT: "127.0.0.1:0" };
  const { url, ready } = untilTestEnds(await serve(shipped("deploy/dashboard.yaml"), { env }));
  return { url, ask: async (path) => (await fetch(`http://${ready["dashboard.http"]}/api/${path}`)).json() };
}

/** Every capture, with each request dealt into three so that no run comes whole. */
const scatteredRequests = () =>
  [0, 1, 2].flatMap((part) =>
    ["corpus", "coding-agents"]
      .flatMap((set) => corpusSources(set).flatMap((source) => source.batches()))
      .map(({ signal, items }) => ({ signal, items: items.filter((_, index) => index % 3 === part) }))
      .filter(({ items }) => items.length > 0)
      .map((batch) => encode(batch, "proto")),
  );

// Whether a schema has changed is judged against the other traces that the same process has seen.
const ofTraceAlone = (attributes) =>
  Object.fromEntries([...attributes].filter(([key]) => key !== "spanward.tool.schema_changed"));

const comparable = ({ traceId, spanId, parentSpanId, attributes, events, droppedAttributesCount }) => [
  traceId + spanId,
  {
    parentSpanId,
    attributes: ofTraceAlone(attributes),
    events: events.map((event) => ofTraceAlone(event.attributes)),
    droppedAttributesCount,
  },
];

test("three workers give every span, and every coding agent's run, the verdicts of a single process", async () => {
  // Runs leave at the stop, so that a slow machine cannot cut one in two. Each process learns from its own share of
  // the traffic, so learned verdicts cannot be compared.
  const config = workerWith({ group_by_trace: { settle: "1h", max_wait: "1h" }, calibrate: { learn: false } });
  config.service.shutdown_timeout = "2m";
  const [dashboard, unread] = [await startDashboard(), await sinkForTest()];
  const single = await startWorker({ ...config, receivers: { otlp: ANY_PORTS } }, unread.url);
  const workers = await Promise.all([1, 2, 3].map(() => startWorker(config, dashboard.url)));
  const balancer = await startBalancer(workers.map(({ grpcEndpoint }) => grpcEndpoint));

  for (const request of scatteredRequests()) {
    await Promise.all([send(balancer.http, request), send(single.ready["otlp.http"], request)]);
  }
  await balancer.stop();
  expect(await Promise.all([single, ...workers].map((worker) => worker.stop()))).toEqual([0, 0, 0, 0]);

  const expected = new Map(single.backend.spans().map(comparable));
  const delivered = workers.flatMap(({ backend }) => backend.spans()).map(comparable);
  for (const [id, span] of delivered) expect([id, span]).toEqual([id, expected.get(id)]);
  expect(delivered.map(([id]) => id).toSorted()).toEqual([...expected.keys()].toSorted());

  const runs = runsIn(single.backend.spans());
  expect(runs.length).toBeGreaterThan(100);
  for (const { backend } of workers) expect(runsIn(backend.spans()).length).toBeGreaterThan(runs.length / 10);
  expect((await dashboard.ask("runs")).total).toBe(runs.length);
});

test("a worker that is down gets its share later, and one cause on two workers is one incident", async () => {
  const config = workerWith({ group_by_trace: { settle: "50ms" } });
  const dashboard = await startDashboard();
  const first = await startWorker(config, dashboard.url);
  const [late] = await freeAddresses(1);
  const balancer = await startBalancer([first.grpcEndpoint, late]);
  const calls = Array.from({ length: 40 }, (_, index) =>
    toolSpan("find_order", { traceId: traceIdOf(index + 1), result: { error: "401 Unauthorized: token expired" } }),
  );

  await send(balancer.http, encode(traces(calls), "proto"));
  await first.backend.waitFor(1);
  await eventually(() => balancer.output().includes("Will retry"), "the Collector to miss the second worker");
  const second = await startWorker(config, dashboard.url, late);
  await second.backend.waitFor(1);
  await Promise.all([first.stop(), second.stop()]);

  expect(first.backend.spans().length + second.backend.spans().length).toBe(calls.length);
  expect((await dashboard.ask("incidents")).items).toMatchObject([{ calls: calls.length }]);
});
