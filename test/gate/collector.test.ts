// The gate's spans beneath an instrumented client, which records the gate's words as the tool's own error.
import { expect, test } from "@jest/globals";
import { stringifyJson } from "../../src/base/json/json.ts";
import { SpanKind, StatusCode } from "../../src/base/model/span.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { newTrace, span, toolSpan, traces } from "../support/builders.ts";
import { data, openWire, toolError } from "../support/gate/wire.ts";
import { runPipeline } from "../support/pipeline.ts";

const tools = { "*": { entity: ["member_id"] } };
const CALLS = [
  ["missing", toolError("MCP error -32602: Tool missing not found")],
  ["pause", { result: { resultType: "input_required", requestState: "opaque-state" } }],
  ["claims", data({ member_id: "M-1", claim_status: "approved" })],
  ["billing", data({ member_id: "M-1", claim_status: "denied" })],
  ["pay", data({})],
];

test.each([
  { clientRecords: false, capture_content: false },
  { clientRecords: true, capture_content: false },
  { clientRecords: true, capture_content: true },
])("each call has one verdict, which is the gate's: %j", async ({ clientRecords, capture_content }) => {
  const wire = await openWire({ tools, gate: { capture_content } });
  const { traceId } = newTrace();
  const outer = [];
  for (const [tool, reply] of CALLS) {
    const startMs = (wire.time.ms += 10);
    const times = { startMs, endMs: startMs + 5 };
    const framework = toolSpan(tool, { traceId, ...times });
    const attributes = { "mcp.method.name": "tools/call", "gen_ai.tool.name": tool };
    const client = span({ name: `tools/call ${tool}`, kind: SpanKind.client, parent: framework, attributes, ...times });
    const { result } = await wire.call(tool, {}, reply, { traceparent: `00-${traceId}-${client.spanId}-01` });
    if (result.isError)
      Object.assign(client, { statusCode: StatusCode.error }).attributes.set("error.type", "tool_error");
    if (clientRecords) framework.attributes.set("gen_ai.tool.call.result", stringifyJson(result));
    outer.push(framework, client);
  }
  const gateSpans = await wire.spans();
  expect(gateSpans[3].attributes.get("gen_ai.tool.call.result")?.includes("denied")).toBe(capture_content || undefined);
  expect(gateSpans[1].attributes.has("gen_ai.tool.call.result")).toBe(false);

  const { spans } = await runPipeline({ tools, batches: [traces(gateSpans), traces(outer)] });
  const calls = judgedCalls(spans);
  const keys = ["layer.rule", "calibration.tier", "call.gate_action"];
  expect(calls.map(({ span, verdict }) => [span.name, ...keys.map((key) => verdict.get(`spanward.${key}`))])).toEqual([
    ["execute_tool missing", "unknown_tool", "unscored", "pass"],
    ["execute_tool pause", "waiting", "unscored", "pass"],
    ["execute_tool claims", "returned", "proceed", "pass"],
    ["execute_tool billing", "returned", "block", "withhold"],
    ["execute_tool pay", "declined", "unscored", "refuse"],
  ]);
  expect(calls[3].verdict.get("spanward.calibration.conflict_span_id")).toBe(calls[2].span.spanId);
});

test.each([
  ["a failed fetch", "tasks/result", { error: { code: -32603, message: "the store is busy" } }],
  ["a cancellation", "tasks/cancel", { result: { taskId: "t", status: "cancelled" } }],
])("a task's result that comes after %s has a span without that error", async (_, method, setback) => {
  const tools = { read: { read_only: true, fields: ["status"] } };
  const wire = await openWire({ tools, gate: { capture_content: true } });
  const attributes = { "mcp.method.name": "tools/call", "gen_ai.tool.name": "read" };
  const times = { startMs: wire.time.ms, endMs: wire.time.ms + 50 };
  const client = span({ name: "tools/call read", kind: SpanKind.client, traceId: wire.traceId, attributes, ...times });
  const traceparent = `00-${wire.traceId}-${client.spanId}-01`;
  await wire.call("read", {}, { result: { task: { taskId: "t", status: "working" } } }, { traceparent });
  wire.time.ms += 10;
  await wire.request(method, { taskId: "t" }, setback);
  wire.time.ms += 10;
  await wire.request("tasks/result", { taskId: "t" }, data({ other: 1 }));
  const halt = wire.gate.state.haltOf(wire.traceId);

  const [first, late] = (await wire.spans()).filter(({ name }) => name === "tools/call read");
  expect([first.statusCode, first.attributes.get("spanward.gate.action")]).toEqual([StatusCode.error, "pass"]);
  expect(first.attributes.has("gen_ai.tool.call.result")).toBe(false);
  expect(late).toMatchObject({ statusCode: StatusCode.unset, statusMessage: "", spanId: halt.spanId });
  expect([...late.attributes.keys()].join()).not.toMatch(/error|status_code/);
  const keys = ["layer.failed", "calibration.tier", "call.gate_action"];
  const copy = (one) => ({ ...one, attributes: new Map(one.attributes) });
  // Most clients make no span of their own.
  for (const above of [[client], []]) {
    const { spans } = await runPipeline({ tools, batches: [traces([first, late, ...above].map(copy))] });
    expect(judgedCalls(spans).map(({ verdict }) => keys.map((key) => verdict.get(`spanward.${key}`)))).toEqual([
      [undefined, "block", "withhold"],
    ]);
  }
});

test("a sender cannot pass text off as a gate's rule", async () => {
  const text = "078-05-1120";
  const gate = { action: "flag", rule: text, "calibration.tier": "review", "calibration.rule": text };
  const entries = Object.entries({
    ...gate,
    "calibration.conflict_fields": [text],
    "calibration.rule_error": "078051120",
  });
  const attributes = Object.fromEntries(entries.map(([key, value]) => [`spanward.gate.${key}`, value]));
  const { spans } = await runPipeline({ batches: [traces(toolSpan("get", { attributes }))] });
  expect(spans[0].attributes.get("spanward.calibration.tier")).toBe("review");
  expect([...spans[0].attributes.values()].join()).not.toMatch(/078-?05/);
});
