import { deflateSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtoExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { encodeJson, encodeProto } from "../../../src/base/otlp/codec.ts";
import { logRecord, logs, metric, metrics, span, spanIdOf, TRACE_ID, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { ANY_PORTS } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { grpcExport, httpRequest } from "../../support/senders.ts";
import { type Sink, startSink } from "../../support/sink.ts";

let collector;
let overGrpc: Sink;
let overJson: Sink;

beforeAll(async () => {
  [overGrpc, overJson] = await Promise.all([startSink(), startSink()]);
  const pipeline = { receivers: ["otlp"], exporters: ["otlp_grpc", "otlp_http"] };
  collector = await serve({
    receivers: { otlp: ANY_PORTS },
    exporters: {
      otlp_grpc: { endpoint: overGrpc.grpcEndpoint, tls: { insecure: true } },
      otlp_http: { endpoint: overJson.url, encoding: "json" },
    },
    service: { pipelines: { traces: pipeline, logs: pipeline, metrics: pipeline } },
  });
});

afterAll(async () => {
  await collector?.stop();
  await Promise.all([overGrpc.close(), overJson.close()]);
});

const post = (body, headers = {}, signal = "traces") => httpRequest(`${collector.url}/v1/${signal}`, body, { headers });
const named = (sink, name) => sink.spans().filter((found) => found.name === name);

/** The spans of this name, once both destinations have the same ones. */
async function delivered(name, count = 1) {
  await eventually(() => [overGrpc, overJson].every((sink) => named(sink, name).length >= count));
  const [first, second] = [overGrpc, overJson].map((sink) =>
    named(sink, name).toSorted((a, b) => a.spanId.localeCompare(b.spanId)),
  );
  expect(second).toEqual(first);
  expect(first).toHaveLength(count);
  return first;
}

let nextId = 1;
/** As text, so that a test can write what JSON.stringify cannot. */
const jsonSpan = (name, members = '"kind":1', traceId = TRACE_ID) =>
  `{"traceId":"${traceId}","spanId":"${spanIdOf(nextId++)}","name":"${name}",${members}}`;
const jsonRequest = (...spans) => `{"resourceSpans":[{"scopeSpans":[{"spans":[${spans.join()}]}]}]}`;
const jsonAttributes = (...values) =>
  `"attributes":[${values.map((value, index) => `{"key":"k${index}","value":${value}}`).join()}]`;
const jsonSent = () => overJson.requests.map(({ body }) => String(body)).join();

describe.each(["none", "gzip"])("the JavaScript SDK, with compression %s,", (compression) => {
  test.each([
    { name: "gRPC", Exporter: GrpcExporter, url: () => `http://${collector.grpcEndpoint}` },
    { name: "HTTP protobuf", Exporter: ProtoExporter, url: () => `${collector.url}/v1/traces` },
    { name: "HTTP JSON", Exporter: JsonExporter, url: () => `${collector.url}/v1/traces` },
  ])("sends over $name, and two destinations each get every span once", async ({ name, Exporter, url }) => {
    const processor = new BatchSpanProcessor(new Exporter({ url: url(), compression }), { maxExportBatchSize: 20 });
    const provider = new BasicTracerProvider({ spanProcessors: [processor] });
    const sent = Array.from({ length: 100 }, (_, index) => {
      const started = provider.getTracer("agent").startSpan(`${name} ${compression}`, { attributes: { index } });
      started.end();
      return [started.spanContext().spanId, BigInt(index)];
    });
    await provider.shutdown();

    const arrived = await delivered(`${name} ${compression}`, 100);

    expect(new Map(arrived.map(({ spanId, attributes }) => [spanId, attributes.get("index")]))).toEqual(new Map(sent));
  });
});

test.each([logs(logRecord({ body: "prompt" })), metrics(metric())])("$signal come in all three ways", async (batch) => {
  const { signal, items } = batch;

  await post(encodeProto(batch), {}, signal);
  await post(encodeJson(batch), {}, signal);
  await grpcExport(collector.grpcEndpoint, encodeProto(batch), { signal });

  for (const sink of [overGrpc, overJson]) expect(await sink.waitFor(3, signal)).toEqual([items, items, items].flat());
});

describe("JSON as senders write it", () => {
  test("64-bit integers stay exact, as strings and as bare numbers", async () => {
    const integers = jsonAttributes('{"intValue":"25"}', '{"intValue":25}', '{"intValue":9007199254740993}');

    await post(jsonRequest(jsonSpan("integers", `"startTimeUnixNano":1697982593201347751,${integers}`)));

    const [{ attributes, startTimeUnixNano }] = await delivered("integers");
    expect([startTimeUnixNano, ...attributes.values()]).toEqual([1697982593201347751n, 25n, 25n, 9007199254740993n]);
  });

  test("a NaN, in any spelling, costs nothing", async () => {
    const doubles = ['"NaN"', '"Infinity"', "null"].map((value) => `{"doubleValue":${value}}`);

    const reply = await post(jsonRequest(jsonSpan("nan", jsonAttributes(...doubles, "{}")), jsonSpan("nan")));

    expect(reply).toMatchObject({ status: 200, text: "{}" });
    const [{ attributes }] = await delivered("nan", 2);
    expect([attributes.get("k0"), attributes.get("k1"), attributes.size]).toEqual([NaN, Infinity, 4]);
    expect(jsonSent()).toContain('"doubleValue":"NaN"');
    expect(jsonSent()).not.toContain('"doubleValue":null');
  });

  test("ids in upper-case hex or base64 come out as the same bytes", async () => {
    const members = `"parentSpanId":"","links":[{"traceId":"${TRACE_ID.toUpperCase()}","spanId":"00000000000000AB"}]`;
    const spellings = [TRACE_ID.toUpperCase(), "W47/95gDgQPSabYzgT/GDA=="];

    await post(jsonRequest(...spellings.map((traceId) => jsonSpan("ids", members, traceId))));

    const same = { traceId: TRACE_ID, parentSpanId: "", links: [{ traceId: TRACE_ID, spanId: "00000000000000ab" }] };
    expect(await delivered("ids", 2)).toMatchObject([same, same]);
  });

  test("enum names are read, and unknown fields ignored", async () => {
    const members = '"kind":"SPAN_KIND_SERVER","status":{"code":"STATUS_CODE_ERROR"},"future":{"a":[1]}';

    await post(jsonRequest(jsonSpan("enums", members)));

    expect(await delivered("enums")).toMatchObject([{ kind: 2, statusCode: 2 }]);
  });

  test("the retired instrumentationLibrarySpans draws a warning", async () => {
    const reply = await post(jsonRequest(jsonSpan("old")).replace("scopeSpans", "instrumentationLibrarySpans"));

    expect(reply.status).toBe(200);
    expect(JSON.parse(reply.text).partialSuccess.errorMessage).toContain("instrumentationLibrarySpans");
  });
});

test("a span with a bad id costs only itself, and the reply says so", async () => {
  const batch = () => traces(span({ name: "good id" }), span({ name: "bad id", traceId: TRACE_ID.repeat(2) }));
  const read = ({ body }) => ProtobufTraceSerializer.deserializeResponse(body).partialSuccess;

  const json = JSON.parse((await post(encodeJson(batch()))).text).partialSuccess;
  const proto = read(await post(encodeProto(batch())));
  const grpc = read(await grpcExport(collector.grpcEndpoint, encodeProto(batch())));

  const errorMessage = expect.stringMatching(/trace.?id/i);
  expect([json, proto, grpc]).toEqual(["1", 1, 1].map((rejectedSpans) => ({ rejectedSpans, errorMessage })));
  await delivered("good id", 3);
  expect(named(overGrpc, "bad id")).toEqual([]);
});

describe.each([
  { type: "application/json", written: "Application/JSON; charset=utf-8", encode: encodeJson, success: "{}" },
  { type: "application/x-protobuf", written: "application/x-protobuf", encode: encodeProto, success: "" },
])("a request in $type", ({ type, written, encode, success }) => {
  const bodyOf = (name) => Buffer.from(encode(traces(span({ name }))));
  const send = (body, encoding = "identity") => post(body, { "content-type": written, "content-encoding": encoding });

  test.each(Object.entries({ identity: (body) => body, gzip: gzipSync, deflate: deflateSync }))(
    "compressed with %s is taken, and answered in its own type",
    async (encoding, compress) => {
      const reply = await send(compress(bodyOf(type + encoding)), encoding);

      expect(reply).toMatchObject({ status: 200, headers: { "content-type": type }, text: success });
      await delivered(type + encoding);
    },
  );

  test("that is empty is a success", async () => {
    expect(await send(Buffer.from(success))).toMatchObject({ status: 200, text: success });
  });

  test.each([
    { name: "is cut off", spoil: (body) => body.subarray(0, -3), encoding: "identity", cause: /cut off/ },
    { name: "has cut-off gzip", spoil: (body) => gzipSync(body).subarray(0, -9), encoding: "gzip", cause: /cut off/ },
    { name: "only claims gzip", spoil: (body) => body, encoding: "gzip", cause: /not compressed/ },
    { name: "uses brotli", spoil: (body) => body, encoding: "br", cause: /Use gzip/ },
  ])("that $name gets 400 and a Status that quotes none of it", async ({ spoil, encoding, cause }) => {
    const reply = await send(spoil(bodyOf("patient Jane Roe")), encoding);

    expect(reply).toMatchObject({ status: 400, headers: { "content-type": type }, text: expect.stringMatching(cause) });
    expect(reply.text + collector.stderr).not.toContain("Jane");
  });
});

test("gRPC answers a cut-off message with INVALID_ARGUMENT", async () => {
  const cutOff = encodeProto(traces(span())).subarray(0, -3);

  expect((await grpcExport(collector.grpcEndpoint, cutOff)).code).toBe("INVALID_ARGUMENT");
});

test("gzip that inflates past 64 MiB gets 413", async () => {
  const inflatesToOneGib = Buffer.concat(Array(128).fill(gzipSync(Buffer.alloc(8 * 2 ** 20))));

  expect((await post(inflatesToOneGib, { "content-encoding": "gzip" })).status).toBe(413);
});

test("100 spans of 100 KB in one request all reach a destination that takes 4 MiB at a time", async () => {
  const large = Array.from({ length: 100 }, () => span({ name: "large", attributes: { text: "a".repeat(100_000) } }));

  expect((await grpcExport(collector.grpcEndpoint, encodeProto(traces(large)))).code).toBe("OK");

  expect(await delivered("large", 100)).toEqual(large);
});

test("a 10 MB span is taken on both transports", async () => {
  const body = () => encodeProto(traces(span({ name: "image", attributes: { image: "a".repeat(10_000_000) } })));

  expect((await post(body())).status).toBe(200);
  expect((await grpcExport(collector.grpcEndpoint, body())).code).toBe("OK");
  await delivered("image", 2);
});
