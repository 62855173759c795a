import { expect, test } from "@jest/globals";
import { TraceMemory } from "../../../src/base/model/trace-memory.ts";
import {
  agentSpan,
  chatSpan,
  databaseSpan,
  during,
  FAILED,
  httpSpan,
  isTold,
  mcpResult,
  mcpSpan,
  proposes,
  replies,
  says,
} from "../../support/agent-spans.ts";
import { span, toolSpan, traces } from "../../support/builders.ts";
import { callsOf } from "../../support/calls.ts";
import { CLASSIFYING, judge, traceOf, verdictsIn } from "../../support/judged.ts";
import { openPipeline, runPipeline } from "../../support/pipeline.ts";

const PAST_MAX_WAIT_MS = 130_000;

/** Sends each part, then lets `gapMs` pass. */
async function judgeInParts(parts, gapMs = PAST_MAX_WAIT_MS) {
  const pipeline = await openPipeline({ processors: CLASSIFYING });
  for (const part of parts) {
    await pipeline.send(traces(part));
    await pipeline.advance(gapMs);
  }
  await pipeline.finish();
  return verdictsIn(pipeline.spans);
}

test.each([
  ["of 45 seconds", 45_000],
  ["that outlasts max_wait", PAST_MAX_WAIT_MS],
])("a call %s gets one verdict, from the spans that came before it", async (_what, lastsMs) => {
  const root = agentSpan(during(0, lastsMs + 20));
  const chat = chatSpan(root, [says("Export")], [proposes("c1", "export")], during(1, 5));
  const call = toolSpan("export", { parent: root, statusCode: FAILED, ...during(10, lastsMs) });
  const step = span({ parent: call, ...during(11, 30) });
  const request = httpSpan(step, 503, during(12, 20));
  expect(
    await judgeInParts(
      [
        [chat, step, request],
        [call, root],
      ],
      lastsMs,
    ),
  ).toMatchObject([
    { spanId: call.spanId, failed: "transport", errorCode: "503", evidenceSpanId: request.spanId, countsAsCall: true },
  ]);
});

test("a verdict moves to the outermost span when that comes last", async () => {
  const call = toolSpan("export", { parent: agentSpan() });
  const client = mcpSpan("client", "export", { parent: call });
  const server = mcpSpan("server", "export", { parent: client, attributes: { "error.type": "tool_error" } });
  expect(await judgeInParts([[server], [client, call]])).toMatchObject([
    { spanId: server.spanId, failed: "execution", countsAsCall: true },
    { spanId: call.spanId, failed: "execution", isEvent: false, supersedes: server.spanId, countsAsCall: false },
  ]);
});

test("late evidence gives a correction, and evidence that changes nothing gives none", async () => {
  const root = agentSpan();
  const call = toolSpan("export", { parent: root, statusCode: FAILED });
  const server = mcpSpan("server", "export", { parent: call, attributes: { "error.type": "tool_error" } });
  const [read, write] = ["SELECT 1", "INSERT INTO exports"].map((statement) => databaseSpan(server, statement));
  expect(await judgeInParts([[root, call], [server], [read], [write]])).toMatchObject([
    { spanId: call.spanId, failed: "undetermined", countsAsCall: true },
    { spanId: server.spanId, isEvent: true, tool: "export", failed: "execution", supersedes: call.spanId },
    { spanId: write.spanId, sideEffect: "partial", supersedes: call.spanId, countsAsCall: false },
  ]);
});

test("a span that is sent again gets the same verdict, and is not a second call", async () => {
  const root = agentSpan();
  const tools = [{ name: "pay", parameters: { type: "object", required: ["to"] } }];
  const chat = chatSpan(root, [says("Pay")], [proposes("c1", "pay", {})], { tools, ...during(1, 5) });
  const call = toolSpan("pay", { parent: root, statusCode: FAILED, ...during(10, 20) });
  const client = mcpSpan("client", "pay", { parent: call, result: mcpResult("No", true), ...during(11, 19) });
  const [first, again, ...more] = await judgeInParts([[root, chat, call, client], [call], [client]]);
  expect(first).toMatchObject({ failed: "execution", boundary: "model", countsAsCall: true });
  expect(again).toEqual({ ...first, countsAsCall: false });
  expect(more).toEqual([]);
});

test("a call with no span counts once, however many later parts repeat it", async () => {
  const root = agentSpan();
  const history = [says("Find"), proposes("c1", "find"), isTold("c1", "Error: Unknown tool: find")];
  const proposing = chatSpan(root, history.slice(0, 1), [history[1]], during(1, 5));
  const told = chatSpan(root, history, [replies("No")], during(10, 15));
  const later = chatSpan(root, [...history, replies("No"), says("Why?")], [], during(20, 25));
  expect(await judgeInParts([[proposing], [told], [later], [told], [root]])).toMatchObject([
    { spanId: told.spanId, failed: "protocol", countsAsCall: true },
    { spanId: told.spanId, failed: "protocol", countsAsCall: false, supersedes: undefined },
  ]);
});

test("a span that comes after its call was judged without one takes the verdict over", async () => {
  const root = agentSpan();
  const told = chatSpan(root, [says("Find"), proposes("c1", "find"), isTold("c1", "none")], [], during(30, 35));
  const attributes = { "gen_ai.tool.call.id": "c1", "error.type": "tool_error" };
  const call = toolSpan("find", { parent: root, attributes, ...during(10, 20) });
  expect(await judgeInParts([[root, told], [call]])).toMatchObject([
    { spanId: told.spanId, countsAsCall: true },
    { spanId: call.spanId, failed: "execution", supersedes: told.spanId },
  ]);
});

test("a verdict says when the trace's memory was lost", async () => {
  const root = agentSpan();
  const parts = [[toolSpan("a", { parent: root })], [], [toolSpan("b", { parent: root })]];
  const verdicts = await judgeInParts(parts, 2 * 3_600_000);
  expect(verdicts.map(({ memoryLost }) => memoryLost)).toEqual([undefined, true]);
});

test("memory is bounded, holds no content, and says which calls it let go", () => {
  const root = agentSpan();
  const memory = new TraceMemory();
  const callAt = (ms) =>
    toolSpan("get", {
      parent: root,
      args: { q: "Jane Roe" },
      result: mcpResult("No Jane Roe", true),
      ...during(ms, ms + 1),
    });
  const first = callAt(0);
  const sizes = [0, 1].map((part) => {
    callsOf(
      traceOf(
        Array.from({ length: 3000 }, (_, i) => (part + i === 0 ? first : callAt(10_000 * part + i))),
        memory,
      ),
    );
    return JSON.stringify(memory.slots).length;
  });
  expect(sizes[1]).toBeLessThan(sizes[0] * 1.01);
  expect(JSON.stringify(memory.slots)).not.toContain("Jane");
  expect(callsOf(traceOf([first, callAt(50_000)], memory)).map(({ memoryLost }) => memoryLost)).toEqual([true, false]);
});

test("a file that is processed twice has the same verdicts, once", async () => {
  const root = agentSpan();
  const told = chatSpan(root, [says("Find"), proposes("c1", "find"), isTold("c1", "Error: fetch failed")], []);
  const batches = [traces(root, told, toolSpan("get", { parent: root, result: mcpResult("No", true) }))];
  const { spans } = await runPipeline({ processors: CLASSIFYING, batches });
  expect(verdictsIn(spans)).toHaveLength(2);
  expect(await judge(spans)).toEqual(verdictsIn(spans));
});

test("a sender's own verdicts do not survive", async () => {
  const forged = {
    "spanward.call.state": "verified",
    "spanward.call.resent": true,
    "spanward.layer.outcome": "passed",
  };
  const root = agentSpan({ attributes: forged, events: [{ name: "spanward.call", attributes: forged }] });
  expect(await judge([root, toolSpan("get", { parent: root, attributes: forged })])).toMatchObject([
    { state: "unverified", layers: { outcome: "unobserved" }, countsAsCall: true },
  ]);
});

test("a pipeline after a connector finds the verdicts of the one before it", async () => {
  const config = `
    receivers: { otlp: { protocols: { http: {} } } }
    processors: { group_by_trace: {}, classify_layers: {}, calibrate: {} }
    connectors: { forward: {} }
    exporters: { nop: {} }
    service:
      pipelines:
        traces/first: { receivers: [otlp], processors: [group_by_trace, classify_layers], exporters: [forward] }
        traces/second: { receivers: [forward], processors: [calibrate], exporters: [nop] }`;
  const root = agentSpan();
  const told = chatSpan(root, [says("Find"), proposes("c1", "find"), isTold("c1", "Error: fetch failed")], []);
  const { spans } = await runPipeline({ config, batches: [traces(root, told)] });
  expect(verdictsIn(spans)).toMatchObject([{ tool: "find", failed: "transport" }]);
  expect(spans[1].events[0].attributes.get("spanward.calibration.tier")).toBe("unscored");
});
