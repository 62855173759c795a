import { describe, expect, test } from "@jest/globals";
import { otlpGrpcExporter } from "../../../src/io/exporters/otlp/grpc.ts";
import { otlpHttpExporter } from "../../../src/io/exporters/otlp/http.ts";
import { logRecord, logs, metric, metrics, span, traces } from "../../support/builders.ts";
import { exportRequest, startComponent } from "../../support/components.ts";
import { eventually } from "../../support/eventually.ts";
import { sinkForTest } from "../../support/sink.ts";

const BATCHES = { traces: traces(span()), logs: logs(logRecord()), metrics: metrics(metric()) };
const overHttp = (sink, settings = {}) => startComponent(otlpHttpExporter, { endpoint: sink.url, ...settings });
const overGrpc = (sink, settings = {}) =>
  startComponent(otlpGrpcExporter, { endpoint: sink.grpcEndpoint, tls: { insecure: true }, ...settings });
const overJson = (sink, settings = {}) => overHttp(sink, { encoding: "json", ...settings });
const never = () => new Promise<void>(() => {});

async function failure(start, answer, signal = "traces") {
  const sink = await sinkForTest({ answer: () => ({ body: "patient Jane Roe", ...answer }) });
  const error = await (await start(sink)).send(exportRequest(BATCHES[signal])).catch((thrown) => thrown);
  expect(error.message).not.toContain("Jane");
  expect(sink.requests).toHaveLength(1);
  return error;
}

test.each(
  Object.entries({
    retry: [429, 502, 503, 504],
    bad_batch: [400, 413],
    refused: [401, 403, 404, 405, 408, 415, 500, 501],
  }).flatMap(([kind, statuses]) => statuses.map((status) => ({ status, kind }))),
)("HTTP $status is $kind", async ({ status, kind }) => {
  expect(await failure(overHttp, { status })).toMatchObject({ kind, message: expect.stringContaining(`${status}`) });
});

test.each(
  Object.entries({
    retry: [1, 4, 10, 11, 14, 15],
    throttled: [8],
    bad_batch: [3],
    refused: [2, 5, 6, 7, 9, 12, 13, 16],
  }).flatMap(([kind, codes]) => codes.map((grpcCode) => ({ grpcCode, kind }))),
)("gRPC code $grpcCode is $kind", async ({ grpcCode, kind }) => {
  expect((await failure(overGrpc, { grpcCode })).kind).toBe(kind);
});

test("a request over a gRPC server's size limit is a bad batch", async () => {
  const exporter = await overGrpc(await sinkForTest());
  const large = traces(span({ name: "a".repeat(5 * 2 ** 20) }));

  await expect(exporter.send(exportRequest(large))).rejects.toMatchObject({ kind: "bad_batch" });
});

test.each([
  ["grpc: received message after decompression larger than max (5268750 vs. 4194304)", "bad_batch"],
  ["gRPC message exceeds maximum size 4194304: 5000000", "bad_batch"],
  ["RATE_LIMITED: batch size (900 bytes) exceeds ingestion limit (local: 100 bytes/s)", "bad_batch"],
  ["the request holds more than 250000 items; send smaller batches", "bad_batch"],
  [
    "RATE_LIMITED: ingestion rate limit (local: 100 bytes/s, burst: 200 bytes) exceeded while adding 90 bytes",
    "throttled",
  ],
  ["Request rate is too large", "throttled"],
  ["queue size exceeded", "throttled"],
])("RESOURCE_EXHAUSTED that says %j is %s", async (body, kind) => {
  expect((await failure(overGrpc, { grpcCode: 8, body })).kind).toBe(kind);
});

test.each([14, 8])("gRPC code %d with RetryInfo is retried after that delay", async (grpcCode) => {
  expect(await failure(overGrpc, { grpcCode, retryAfterMs: 5250 })).toMatchObject({
    kind: "retry",
    retryAfterMs: 5250,
  });
});

test.each([
  ["7", 7000],
  ["0", undefined],
  ["Sun, 01 Mar 2026 12:00:30 GMT", 30_000],
  ["Sun, 01 Mar 2026 11:00:00 GMT", undefined],
  ["soon", undefined],
  ["-5", undefined],
])("Retry-After: %s is a wait of %s ms", async (header, retryAfterMs) => {
  const clock = () => Date.UTC(2026, 2, 1, 12);
  const start = (sink) => startComponent(otlpHttpExporter, { endpoint: sink.url }, { clock });

  expect((await failure(start, { status: 429, headers: { "retry-after": header } })).retryAfterMs).toBe(retryAfterMs);
});

test("a redirect is not followed, so credentials go nowhere else", async () => {
  const elsewhere = await sinkForTest();

  const error = await failure(overHttp, { status: 307, headers: { location: `${elsewhere.url}/v1/traces` } });

  expect(error).toMatchObject({ kind: "refused", message: expect.stringContaining("Redirects") });
  expect(elsewhere.requests).toEqual([]);
});

test("a web page that answers 200 is not a delivery", async () => {
  const page = { headers: { "content-type": "text/html; charset=utf-8" }, body: "<!DOCTYPE html><title>UI</title>" };

  expect((await failure(overHttp, page)).kind).toBe("refused");
});

test.each([
  { status: 202, body: "accepted, thank you" },
  { status: 204, body: "" },
  { status: 200, body: "null", headers: { "content-type": "application/json" } },
])("HTTP $status with the body '$body' is a success", async (answer) => {
  const exporter = await overHttp(await sinkForTest({ answer: () => answer }));

  expect(await exporter.send(exportRequest())).toEqual({ rejected: 0 });
});

describe.each([
  { name: "gRPC", start: overGrpc },
  { name: "HTTP protobuf", start: overHttp },
  { name: "HTTP JSON", start: overJson },
])("over $name", ({ start }) => {
  test.each(Object.keys(BATCHES))("%s arrive, and partial success is read", async (signal) => {
    const sink = await sinkForTest({ answer: () => ({ rejected: 3 }) });

    const result = await (await start(sink)).send(exportRequest(BATCHES[signal]));

    expect(result).toEqual({ rejected: 3 });
    expect(sink.requests).toMatchObject([{ signal, items: BATCHES[signal].items }]);
  });

  test.each(["logs", "metrics"])("a destination with no service for %s is told apart", async (signal) => {
    const sink = await sinkForTest({ answer: (request) => ({ status: request.signal === "traces" ? 200 : 404 }) });
    const exporter = await start(sink);
    const send = () => exporter.send(exportRequest(BATCHES[signal])).catch(({ kind }) => kind);

    expect([await send(), await send()]).toEqual(["unsupported_signal", "unsupported_signal"]);
    expect(sink.requests.map((request) => request.signal)).toEqual([signal, "traces", signal, signal]);
  });

  test("an oversized reply is final, and the batch is kept whole", async () => {
    expect((await failure(start, { body: Buffer.alloc(5 * 2 ** 20) })).kind).toBe("refused");
  });

  test("silence is retried after the timeout", async () => {
    const exporter = await start(await sinkForTest({ answer: never }), { timeout: "100ms" });

    await expect(exporter.send(exportRequest())).rejects.toMatchObject({
      kind: "retry",
      message: expect.stringContaining("in time"),
    });
  });

  test("an attempt ends when the runtime stops waiting", async () => {
    const sink = await sinkForTest({ answer: never });
    const stop = new AbortController();
    const attempt = (await start(sink, { timeout: "0s" })).send(exportRequest(undefined, stop.signal));
    await eventually(() => sink.requests.length > 0);

    stop.abort();

    await expect(attempt).rejects.toMatchObject({ kind: "retry" });
  });

  test("a destination that dies mid-request is retried, and found again when it is back", async () => {
    const sink = await sinkForTest({ answer: never });
    const exporter = await start(sink);
    const attempt = () => exporter.send(exportRequest()).catch((error) => error);
    const interrupted = attempt();
    await eventually(() => sink.requests.length > 0);

    await sink.close();
    expect((await interrupted).kind).toBe("retry");
    await eventually(async () => (await attempt()).message.includes("ECONNREFUSED"));

    const back = await sinkForTest({ httpPort: sink.httpPort, grpcPort: sink.grpcPort });
    await eventually(async () => (await attempt()).rejected === 0);
    expect(back.spans()).toHaveLength(1);
  });
});
