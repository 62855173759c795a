import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { logRecord, logs, metric, metrics, span, traceIdOf, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { ANY_PORTS } from "../support/configs.ts";
import { corpusSources } from "../support/corpus.ts";
import { eventually } from "../support/eventually.ts";
import { shipped } from "../support/files.ts";
import { startSink } from "../support/sink.ts";
import { relayConfig } from "./peers/configs.ts";
import { startJaeger } from "./peers/jaeger.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

let jaeger;
beforeAll(async () => {
  jaeger = await startJaeger();
});
afterAll(() => jaeger?.stop());

describe("the example config, sending to Jaeger", () => {
  const sources = corpusSources();
  const labelled = sources.flatMap(({ manifest }) => manifest.traces);
  const evalRun = (traceId, passed) => span({ traceId, service: "evals", attributes: { "eval.passed": passed } });
  const evals = traces(evalRun(traceIdOf(1), false), evalRun(traceIdOf(2), true));
  const sent = [...sources.flatMap((source) => source.batches()), evals].flatMap((batch) =>
    batch.signal === "traces" ? batch.items : [],
  );
  let secondDestination;

  const idsOf = (items) => [...new Set(items.map(({ traceId }) => traceId))].toSorted();
  const foundIds = async (tag) =>
    idsOf((await jaeger.findTraces(tag)).map(({ traceID }) => ({ traceId: traceID.padStart(32, "0") })));
  const exportedIds = (key, value) =>
    idsOf(secondDestination.spans().filter(({ attributes }) => attributes.get(key) === value));

  beforeAll(async () => {
    secondDestination = await startSink();
    const env = {
      SPANWARD_GRPC_ENDPOINT: "127.0.0.1:0",
      SPANWARD_HTTP_ENDPOINT: "127.0.0.1:0",
      JAEGER_ENDPOINT: jaeger.grpc,
      TEMPO_ENDPOINT: secondDestination.grpcEndpoint,
    };
    const server = await serve(shipped("config.example.yaml"), { env });
    const requests = [...sources.flatMap((source) => source.requests), encode(evals, "proto")];
    for (const request of requests) await send(server.ready["otlp.http"], request);
    // Shutting down releases every held trace and empties the queues.
    await server.stop();
  }, 180_000);
  afterAll(() => secondDestination.close());

  test("every span arrives", async () => {
    const stored = new Set((await jaeger.findTraces()).flatMap(({ spans }) => spans.map(({ spanID }) => spanID)));

    expect(sent.filter(({ spanId }) => !stored.has(spanId)).map(({ name }) => name)).toEqual([]);
  });

  test("a search by failed layer finds the calls that were refused, and no others", async () => {
    const refused = (shown) =>
      labelled.filter(({ toolCalls }) => toolCalls.some((call) => call.layer === "authorization" && shown(call)));

    const found = await foundIds("spanward.layer.failed=authorization");

    expect(found).toEqual(exportedIds("spanward.layer.failed", "authorization"));
    expect(found).toEqual(expect.arrayContaining(idsOf(refused(({ evidence }) => evidence === "code"))));
    expect(idsOf(refused(() => true))).toEqual(expect.arrayContaining(found));
  });

  test("a search by tier finds the runs with a contradiction", async () => {
    const contradicted = labelled.filter((trace) => trace.contradiction && trace.contradictionVisibleInSpans);

    const found = await foundIds("spanward.calibration.tier=review");

    expect(found).toEqual(exportedIds("spanward.calibration.tier", "review"));
    expect(found).toEqual(expect.arrayContaining(idsOf(contradicted)));
  });

  test("a search by eval result finds the failed case alone", async () => {
    expect(await foundIds("eval.passed=false")).toEqual([traceIdOf(1)]);
  });

  test("Jaeger holds none of the planted content or secrets", async () => {
    const canaries = sources.flatMap(({ manifest }) => [...manifest.canaries.content, ...manifest.canaries.secrets]);

    const stored = JSON.stringify(await jaeger.findTraces());

    expect(stored).toContain("gen_ai.tool.name");
    expect(canaries.filter((canary) => stored.includes(canary))).toEqual([]);
  });
});

test.each([
  ["otlp_grpc", () => ({ endpoint: jaeger.grpc, tls: { insecure: true } })],
  ["otlp_http", () => ({ endpoint: `http://${jaeger.http}` })],
])("logs and metrics that Jaeger refuses over %s are counted, said once and clog nothing", async (id, settings) => {
  const ROUNDS = 3;
  const [grpc, http, scrapeAt] = await freeAddresses(3);
  const [host, port] = scrapeAt.split(":");
  const config = relayConfig(grpc, http, { [id]: settings() });
  config.service.telemetry = { metrics: { readers: [{ pull: { exporter: { prometheus: { host, port: +port } } } }] } };
  // Or each pipeline would draw a warning of its own.
  config.processors = { scrub_secrets: {} };
  for (const pipeline of Object.values(config.service.pipelines)) pipeline.processors = ["scrub_secrets"];
  const server = await serve(config);
  const scrape = async () => (await fetch(`http://${scrapeAt}/metrics`)).text();

  for (let round = 1; round <= ROUNDS; round++) {
    const marked = span({ traceId: randomBytes(16).toString("hex"), attributes: { "sent.over": id } });
    const batches = [logs(logRecord()), metrics(metric()), traces(marked)];
    for (const batch of batches) await send(http, encode(batch, "proto"));
    const counted = [
      `spanward_exporter_unserved_items{exporter="${id}",data_type="logs"} ${round}`,
      `spanward_exporter_unserved_items{exporter="${id}",data_type="metrics"} ${round}`,
      `otelcol_exporter_sent_spans{exporter="${id}"} ${round}`,
    ];
    await eventually(() => scrape().then((text) => counted.every((line) => text.includes(line))), counted.join(", "));
  }

  const queueSizes = (await scrape()).match(/(?<=^otelcol_exporter_queue_size\S+ )\d+/gm);
  expect(queueSizes).toEqual(["0", "0", "0"]);
  expect(await server.stop()).toBe(0);
  const complaints = server.logLines().filter(({ level }) => level === "warn" || level === "error");
  expect(complaints.map(({ msg }) => msg).toSorted()).toEqual([
    expect.stringContaining("takes no logs"),
    expect.stringContaining("takes no metrics"),
  ]);
  const stored = (await jaeger.findTraces(`sent.over=${id}`)).flatMap(({ spans }) => spans);
  expect(stored).toHaveLength(ROUNDS);
});

test("the dashboard's link opens the run's trace in Jaeger", async () => {
  const config = {
    receivers: { otlp: ANY_PORTS },
    processors: { group_by_trace: { settle: "50ms" } },
    extensions: { dashboard: { endpoint: "127.0.0.1:0", links: { Jaeger: `${jaeger.url}/trace/{trace_id}` } } },
  };
  const server = await serve(config, { args: ["--export", `grpc://${jaeger.grpc}`] });
  const root = span({ traceId: randomBytes(16).toString("hex") });
  await server.post(traces(root));
  const run = `http://${server.ready["dashboard.http"]}/api/runs/${root.traceId}`;
  await eventually(async () => (await fetch(run)).ok, "the run on the dashboard");
  const [{ url }] = (await (await fetch(run)).json()).links;
  await server.stop();

  expect((await fetch(url)).headers.get("content-type")).toContain("text/html");
  // This is the request that Jaeger's page then makes.
  const behind = url.replace("/trace/", "/api/traces/");
  await eventually(async () => (await fetch(behind)).ok, "the trace in Jaeger");
  expect((await (await fetch(behind)).json()).data[0].spans).toMatchObject([{ spanID: root.spanId }]);
});
