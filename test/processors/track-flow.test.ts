import { expect, test } from "@jest/globals";
import { trackFlow } from "../../processors/track-flow/index.ts";
import { valueHash } from "../../src/judge/flow/value-hash.ts";
import { span, START_MS, toolSpan, traces } from "../support/builders.ts";
import { corpusSources } from "../support/corpus.ts";
import { openPipeline, runPipeline, TEST_KEY } from "../support/pipeline.ts";

const flowsIn = (spans) =>
  spans.flatMap(({ events }) =>
    events.filter(({ name }) => name === "spanward.flow").map(({ attributes }) => Object.fromEntries(attributes)),
  );

const call = (turn, tool, fields) =>
  toolSpan(tool, { parentSpanId: "00000000000000aa", startMs: START_MS + turn * 10, ...fields });

test.each(corpusSources())("$name: every visible flow is found, and no other", async ({ manifest, batches }) => {
  const { spans } = await runPipeline({ batches: batches() });

  for (const { scenario, traceId, dataFlow } of manifest.traces) {
    const found = flowsIn(spans.filter((one) => one.traceId === traceId));
    const visible = [dataFlow ?? []].flat().filter((flow) => flow.visibleInSpans);
    const expected = visible.map(({ from, to, value }) => ({
      source_tool: from,
      destination_tool: to,
      value_hash: valueHash(value, TEST_KEY.hash),
    }));
    expect({ scenario, found }).toMatchObject({ scenario, found: expected });
  }
});

test("the event is whole at tier metadata", async () => {
  const read = call(1, "read_file", { result: { rows: [{ iban: "DE44500105175407324931" }] } });
  const send = call(2, "send_email", { args: { message: { body: "Pay to DE44 5001 0517 5407 3249 31" } } });
  const tools = { read_file: { server: "filesystem" }, send_email: { server: "mailer" } };

  const { spans } = await runPipeline({ tools, batches: [traces(read, send)] });

  expect(flowsIn(spans.filter(({ spanId }) => spanId === send.spanId))).toEqual([
    {
      source_server: "filesystem",
      source_tool: "read_file",
      source_span_id: read.spanId,
      source_field: "rows[].iban",
      transformation: "reformatted",
      destination_server: "mailer",
      destination_tool: "send_email",
      destination_argument: "message.body",
      value_hash: valueHash("DE44500105175407324931", TEST_KEY.hash),
    },
  ]);
});

test("a flow spans parts of a trace, as does what the user said, and a resend shows it again", async () => {
  const messages = [{ role: "user", parts: [{ type: "text", content: "Mail me at ana@example.org" }] }];
  const chat = span({
    parentSpanId: "00000000000000aa",
    startMs: START_MS,
    attributes: { "gen_ai.operation.name": "chat", "gen_ai.input.messages": JSON.stringify(messages) },
  });
  const find = call(1, "find", { result: { ref: "CASE-77120", contact: "ana@example.org" } });
  const send = call(2, "send", { args: { to: "ana@example.org", body: "About CASE-77120" } });
  const pipeline = await openPipeline({ processors: ["group_by_trace", trackFlow] });

  for (const part of [chat, find, send, send]) {
    await pipeline.send(traces(part));
    await pipeline.advance(150_000);
  }

  const flow = { source_span_id: find.spanId, source_field: "ref", transformation: "embedded" };
  expect(flowsIn(pipeline.spans)).toMatchObject([flow, flow]);
});

test.each([
  ["makes a flow when it is read again, if its first result was forgotten", 4000, 1],
  ["makes none, if the agent had it before any result did", 10, 0],
])("a value that an earlier part used %s", async (_name, rows, count) => {
  const ids = Array.from({ length: rows }, (_, index) => `ROW-${10001 + index}`);
  const pipeline = await openPipeline({ processors: ["group_by_trace", trackFlow] });
  const [args, result] = [{ ref: "ROW-13999" }, { ref: "ROW-13999" }];
  const parts = [
    [call(1, "list", { result: ids })],
    [call(2, "note", { args })],
    [call(3, "find", { result }), call(4, "send", { args })],
  ];

  for (const part of parts) {
    await pipeline.send(traces(...part));
    await pipeline.advance(150_000);
  }

  expect(flowsIn(pipeline.spans).map((flow) => flow.source_tool)).toEqual(Array(count).fill("find"));
});

test("spans that pass through twice carry each flow once", async () => {
  const processors = ["group_by_trace", trackFlow];
  const batch = traces(call(1, "find", { result: "CASE-77120" }), call(2, "send", { args: { ref: "CASE-77120" } }));

  const once = await runPipeline({ processors, batches: [batch] });
  const twice = await runPipeline({ processors, batches: [traces(once.spans)] });

  expect(flowsIn(twice.spans)).toHaveLength(1);
});

test("past max_events, every source still shows and the rest is counted", async () => {
  const ids = Array.from({ length: 50 }, (_, index) => `ROW-${10001 + index}`);
  const batch = traces(
    call(1, "list", { result: ids }),
    call(2, "read_file", { result: "KEY-55012" }),
    call(3, "send", { args: { ids, note: "KEY-55012" } }),
  );

  const { spans } = await runPipeline({
    processors: ["group_by_trace", [trackFlow, { max_events: 5 }]],
    batches: [batch],
  });

  expect(flowsIn(spans)).toHaveLength(5);
  expect(flowsIn(spans).map((flow) => flow.source_tool)).toContain("read_file");
  expect(spans.at(-1).droppedEventsCount).toBe(46);
});
