import { describe, expect, test } from "@jest/globals";
import { span, START_MS, toolSpan, TRACE_ID, traceIdOf, traces } from "../../support/builders.ts";
import { EIGHT_CALLS, eightCalls } from "../../support/eight-calls.ts";
import { openPipeline } from "../../support/pipeline.ts";

const JUDGING = ["group_by_trace", "classify_layers", "verify_outcomes", "calibrate", "track_flow", "summarize_run"];

/** Each part is released before the next is sent. */
async function health(parts, { settings = {}, before = [], after = [], tools = {} } = {}) {
  const downstream = { receivers: ["tool_health"], processors: after, exporters: ["nop"] };
  const pipeline = await openPipeline({
    processors: [],
    config: {
      receivers: { otlp: { protocols: { http: {} } } },
      processors: Object.fromEntries([...JUDGING, ...before, ...after].map((type) => [type, {}])),
      connectors: { tool_health: settings },
      exporters: { nop: {} },
      service: {
        pipelines: {
          traces: { receivers: ["otlp"], processors: [...JUDGING, ...before], exporters: ["tool_health"] },
          logs: downstream,
          metrics: structuredClone(downstream),
        },
      },
      tools,
    },
  });
  for (const part of parts) {
    await pipeline.send(traces(part));
    await pipeline.advance(150_000);
  }
  await pipeline.finish();
  return pipeline;
}

const pointsOf = (metrics, name) =>
  metrics.filter((it) => it.name === `spanward.tool.${name}`).flatMap((it) => it.points);

/** Sums the latest point of each series, by one label or in all. */
function totals(metrics, name, label = "") {
  const latest = new Map(pointsOf(metrics, name).map((point) => [JSON.stringify([...point.attributes]), point]));
  const sums = {};
  for (const { attributes, value } of latest.values()) {
    const key = attributes.get(label) ?? "none";
    sums[key] = (sums[key] ?? 0) + Number(value);
  }
  return label ? sums : sums.none;
}

describe.each([
  ["with no redaction", {}],
  ["after redact", { before: ["redact"] }],
  ["before redact", { after: ["redact"] }],
])("%s", (_name, options) => {
  test("each of eight calls gets an event that explains itself", async () => {
    const spans = eightCalls();
    const { logs } = await health([spans], options);
    const column = (key) => logs.map(({ attributes }) => attributes.get(key));
    expect(column("spanward.layer.failed")).toEqual(EIGHT_CALLS.map(({ failed }) => failed));
    expect(column("spanward.outcome.result")).toEqual([...Array(6).fill("unchecked"), "absent", "verified"]);
    expect(logs[4]).toMatchObject({
      eventName: "spanward.tool_health",
      scope: { name: "spanward.tool_health" },
      severityText: "ERROR",
      traceId: TRACE_ID,
      spanId: spans[5].spanId,
    });
    expect(logs[4].resource.attributes.get("service.name")).toBe("agent");
    expect(Object.fromEntries(logs[4].attributes)).toMatchObject({
      "gen_ai.agent.name": "support",
      "gen_ai.tool.name": "read_payroll",
      "spanward.call.server": "tools.example",
      "spanward.call.state": "failed",
      "spanward.call.attempt": 1n,
      "spanward.call.duration_ms": 50,
      "spanward.call.result_envelope": false,
      "spanward.layer.authorization": "failed",
      "spanward.layer.confidence": "high",
      "spanward.error.code": expect.any(String),
      "spanward.retry_owner": "administrator",
      "spanward.required_scope": "payroll:read",
      "spanward.next_action": "request_scope",
      "spanward.calibration.tier": "unscored",
    });
  });

  test("the metrics give 3 results and 1 verified of 8, and keep the two channels apart", async () => {
    const { metrics } = await health([eightCalls()], options);
    expect(["calls", "results", "verified"].map((name) => totals(metrics, name))).toEqual([8, 3, 1]);
    expect(totals(metrics, "errors", "spanward.error.channel")).toEqual({ protocol: 1, tool: 1 });
    expect(totals(metrics, "calls", "spanward.layer.failed")).toEqual({
      transport: 2,
      protocol: 1,
      authorization: 2,
      execution: 1,
      outcome: 1,
      none: 1,
    });
    expect(metrics[0].resource.attributes.get("service.instance.id")).toBeDefined();
  });

  test("tools past the limit share one label, unless they are declared", async () => {
    const calls = ["find_a", "find_b", "find_c", "find_d", "find_e"].map((tool) => toolSpan(tool, { result: {} }));
    const { metrics } = await health([calls], { ...options, settings: { max_tools: 2 }, tools: { find_e: {} } });
    expect(totals(metrics, "calls", "gen_ai.tool.name")).toEqual({ find_a: 1, find_b: 1, find_e: 1, _other: 2 });
  });
});

test("a resend is not a second call", async () => {
  const spans = eightCalls();
  const { logs, metrics } = await health([spans, spans]);
  expect([logs.length, totals(metrics, "calls"), totals(metrics, "verified")]).toEqual([8, 8, 1]);
});

test("a correction gets an event and moves the verified rate, but is not a second call", async () => {
  const tools = { save: { verify: { read_back: { tool: "load", key: { id: "{arguments.id}" } } } } };
  const save = toolSpan("save", { args: { id: "A" }, result: { ok: true }, startMs: START_MS });
  const load = toolSpan("load", { args: { id: "A" }, result: { id: "A" }, startMs: START_MS + 200_000 });
  const { logs, metrics } = await health([save, load], { tools });
  expect(logs.map(({ attributes }) => attributes.get("spanward.call.supersedes"))).toEqual([
    undefined,
    undefined,
    save.spanId,
  ]);
  expect(["calls", "results", "verified", "corrections"].map((name) => totals(metrics, name))).toEqual([2, 2, 1, 1]);
});

test("two failed attempts and a success are one recovery of one failure", async () => {
  const root = span();
  const attempt = (result) => toolSpan("find_order", { parent: root, args: { id: 7 }, result });
  const error = { isError: true, content: [] };
  const { metrics } = await health([[root, attempt(error), attempt(error), attempt({ id: 7 })]]);
  expect([totals(metrics, "first_failures"), totals(metrics, "recoveries")]).toEqual([1, 1]);
});

test.each([
  ["cumulative", [1n, 2n]],
  ["delta", [1n, 1n]],
])("%s points", async (temporality, values) => {
  const parts = [1, 2].map((n) => toolSpan("find", { traceId: traceIdOf(n), result: {} }));
  const [first, second] = pointsOf((await health(parts, { settings: { temporality } })).metrics, "calls");
  expect([first.value, second.value]).toEqual(values);
  expect(second.startTimeUnixNano).toBe(temporality === "delta" ? first.timeUnixNano : first.startTimeUnixNano);
});

test("spans that are each other's parents still get their events", async () => {
  const [a, b] = [span(), span()];
  [a.parentSpanId, b.parentSpanId] = [b.spanId, a.spanId];
  expect((await health([[a, b, toolSpan("find", { parent: a, result: {} })]])).logs).toHaveLength(1);
});
