import { expect, test } from "@jest/globals";
import { filter } from "../../processors/filter/index.ts";
import { SpanKind, StatusCode } from "../../src/base/model/span.ts";
import { logRecord, logs, metric, metrics, span, traces } from "../support/builders.ts";
import { runPipeline } from "../support/pipeline.ts";

const run = (settings, ...batches) => runPipeline({ processors: [[filter, settings]], batches });

const root = span({
  name: "probe",
  kind: SpanKind.server,
  attributes: { "http.route": "/health", "http.status": 200n },
});
const SPANS = [
  root,
  span({ name: "slow", parent: root, startMs: 0, endMs: 1500, service: "billing" }),
  span({ name: "broken", parent: root, statusCode: StatusCode.error }),
];

test.each([
  ['kind == "server" && attributes[?"http.route"].orValue("") == "/health"', ["slow", "broken"]],
  ['duration_ms >= 1500 && resource["service.name"] == "billing"', ["probe", "broken"]],
  [["is_root", 'status == "error" && scope == "test"'], ["slow"]],
  [[], ["probe", "slow", "broken"]],
])("drop_spans: %j", async (drop_spans, kept) => {
  const { spans } = await run({ drop_spans }, traces(SPANS));

  expect(spans.map(({ name }) => name)).toEqual(kept);
});

test("each signal has its own rules", async () => {
  const out = await run(
    { drop_logs: ["severity_number < 9", 'body.kind == "ping"'], drop_metrics: 'name.matches("^v8js")' },
    traces(SPANS),
    logs(
      logRecord({ severityNumber: 5, eventName: "debug" }),
      logRecord({ severityNumber: 9, eventName: "ping", body: { kind: "ping" } }),
      logRecord({ severityNumber: 9, eventName: "order", body: { kind: "order" } }),
    ),
    metrics(metric({ name: "v8js.heap" }), metric({ name: "tokens" })),
  );

  expect(out.spans).toHaveLength(3);
  expect(out.logs.map(({ eventName }) => eventName)).toEqual(["order"]);
  expect(out.metrics.map(({ name }) => name)).toEqual(["tokens"]);
});

test("a rule that fails keeps the item, is counted, and logs none of it", async () => {
  const out = await run({ drop_spans: ["attributes[name] == 1", "is_root"] }, traces(SPANS));

  expect(out.spans.map(({ name }) => name)).toEqual(["slow", "broken"]);
  expect(await out.selfMetrics()).toMatch(/spanward_filter_rule_errors\w*\{.*rule="drop_spans_1"\} 3/);
  expect(out.logLines.join("")).toContain("no_such_key");
  expect(out.logLines.join("")).not.toMatch(/probe|slow|broken/);
});

test.each([
  [{ drop_metrics: ["duration_ms > 1"] }, /drop_metrics.*duration_ms.*resource, scope, name, unit/s],
  [{ error_mode: "ignore", traces: { span: ['attributes["a"] == "b"'] } }, /traces: unsupported.*drop_spans/s],
])("%j is refused at load", async (settings, message) => {
  await expect(run(settings)).rejects.toThrow(message);
});
