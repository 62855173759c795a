import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterEach, expect, test } from "@jest/globals";
import { attributes } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { ANY_PORTS } from "../support/configs.ts";
import { startSink } from "../support/sink.ts";
import { installPython, interopFile } from "./peers/install.ts";

const python = installPython();
let sink, server;

afterEach(async () => {
  await server?.stop();
  await sink.close();
});

test.each([
  ["grpc", "none"],
  ["grpc", "gzip"],
  ["http", "none"],
  ["http", "gzip"],
])("the Python SDK sends every signal over %s, compression %s", async (protocol, compression) => {
  sink = await startSink();
  const relay = { receivers: ["otlp"], exporters: ["otlp_http"] };
  server = await serve({
    receivers: { otlp: ANY_PORTS },
    processors: { group_by_trace: { settle: "100ms" }, classify_layers: null },
    exporters: { otlp_http: { endpoint: sink.url } },
    service: {
      pipelines: {
        traces: { ...relay, processors: ["group_by_trace", "classify_layers"] },
        logs: relay,
        metrics: relay,
      },
    },
  });
  const env = {
    OTEL_SERVICE_NAME: "python-desk",
    OTEL_EXPORTER_OTLP_ENDPOINT: protocol === "grpc" ? `http://${server.grpcEndpoint}` : server.url,
    ...(compression === "gzip" && { OTEL_EXPORTER_OTLP_COMPRESSION: "gzip" }),
  };

  const { stderr } = await promisify(execFile)(python, [interopFile("python/client.py"), protocol], { env });

  // The SDK reports a failed export only there.
  expect(stderr).toBe("");
  const spans = await sink.waitFor(2);
  const root = spans.find(({ name }) => name === "invoke_agent desk");
  const call = spans.find(({ name }) => name === "execute_tool book_pickup");
  expect(call).toMatchObject({ traceId: root.traceId, parentSpanId: root.spanId, statusMessage: "Forbidden" });
  expect(call.resource.attributes.get("service.name")).toBe("python-desk");
  expect(Object.fromEntries(call.attributes)).toMatchObject({
    "gen_ai.tool.call.arguments": '{"dock":"Świnoujście 🚚"}',
    "desk.largest": 2n ** 63n - 1n,
    "desk.ratio": 2,
    "desk.lanes": ["north", "south"],
    "spanward.layer.failed": "authorization",
  });

  const [log] = await sink.waitFor(1, "logs");
  expect(log).toMatchObject({ eventName: "desk.refused", traceId: call.traceId, spanId: call.spanId });
  expect(log.body).toEqual(attributes({ dock: "Świnoujście", photo: Uint8Array.of(0, 255) }));

  expect(await sink.waitFor(2, "metrics")).toMatchObject([
    { name: "desk.bookings", type: "sum", isMonotonic: true, points: [{ value: 3n }] },
    { name: "desk.wait", type: "histogram", points: [{ count: 1n, sum: 0.25 }] },
  ]);
});
