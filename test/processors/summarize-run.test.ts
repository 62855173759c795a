import { describe, expect, test } from "@jest/globals";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { z } from "zod";
import { span, START_MS, toolSpan, traces } from "../support/builders.ts";
import { openPipeline, runPipeline } from "../support/pipeline.ts";
import { JUDGING_CHAIN, summaryOf, under } from "../support/runs.ts";

const ROOT_ID = "00000000000000aa";
const root = (fields = {}) => span({ spanId: ROOT_ID, startMs: START_MS, endMs: START_MS + 50_000, ...fields });

const failing = (type, more = {}) => ({ statusCode: 2, attributes: { "error.type": type, ...more } });
const http = (status) => failing(String(status), { "http.response.status_code": BigInt(status) });
const rpc = (code) => failing(code, { "mcp.method.name": "tools/call", "rpc.status_code": code });
const OK = { result: { done: true } };
const IS_ERROR = { result: { isError: true, content: [{ type: "text", text: "It did not work" }] } };
const NOT_FOUND = { result: { error: "order not found" } };
const TESTS = { command: "npm test" };
const exits = (exit_code) => ({ result: { exit_code, stdout: "" } });
const TIMEOUT = failing("timeout", { "mcp.method.name": "tools/call" });
const WAITING = { result: { resultType: "input_required", inputRequests: {} } };
const hinted = (outcome) => ({ ...OK, attributes: { "spanward.hint.outcome": outcome } });

/** Spans for rows of `[tool, arguments, ending]`, one after the other. */
const callSpans = (rows) =>
  rows.map(([tool, args, ending], turn) =>
    toolSpan(tool, { args, parentSpanId: ROOT_ID, startMs: START_MS + 10 + turn * 10, ...ending }),
  );

async function play(rows, { rootFields, ...options } = {}) {
  const calls = callSpans(rows);
  const { spans } = await runPipeline({
    processors: JUDGING_CHAIN,
    batches: [traces(root(rootFields), calls)],
    ...options,
  });
  const out = calls.map(({ spanId }) => spans.find((one) => one.spanId === spanId));
  return { spans, summary: summaryOf(spans), ids: out.map(({ spanId }) => spanId), calls: out.map(historyOf) };
}

const historyOf = ({ attributes }) => under("spanward.call.", attributes);
const chainWithout = (type) => JUDGING_CHAIN.filter((stage) => stage.type !== type);
const A = { order_id: "ORD-10001" };
const B = { order_id: "ORD-20002" };
const tools = {
  pay: { irreversible: true },
  put: { idempotent: true, writes: "update" },
  peek: { expected_errors: ["not_found"] },
};

// prettier-ignore
test.each([
  ["every call returns", [["get", A, OK], ["get", B, OK]], "clear"],
  ["a failure stands", [["get", A, IS_ERROR], ["list", {}, OK]], "degraded"],
  ["a write fails and the run goes on", [["pay", A, NOT_FOUND], ["list", {}, OK]], "failed"],
  ["a tool with a writer's name does", [["refund_order", A, NOT_FOUND], ["list", {}, OK]], "failed"],
  ["a lookup finds nothing and the run goes on", [["get", A, NOT_FOUND], ["list", {}, OK]], "clear"],
  ["that lookup is the last call", [["list", {}, OK], ["get", A, NOT_FOUND]], "failed"],
  ["only the final answer follows it", [["get", A, NOT_FOUND], ["final_answer", {}, OK]], "failed"],
  ["its contract expects that", [["peek", A, NOT_FOUND]], "clear"],
  ["tests fail until an edit fixes them", [...[1, 2, 3, 4, 5].flatMap((n) => [["sh", TESTS, exits(1)], ["edit", { n }, OK]]), ["sh", TESTS, exits(0)]], "clear"],
  ["a lookup is retried after a timeout", [["get", A, TIMEOUT], ["get", A, OK]], "clear"],
  ["one tool ends well with no output", [["get", A, OK], ["notify", A, { statusCode: 1 }]], "clear"],
  ["no tool shows its output", [["get", A, { statusCode: 1 }], ["notify", A, { statusCode: 1 }]], "unobserved"],
  ["the same call succeeds later", [["get", A, http(503)], ["list", {}, OK], ["get", A, OK]], "clear"],
  ["a reworded call succeeds after isError", [["search", { q: "Pari" }, IS_ERROR], ["search", { q: "Paris" }, OK]], "clear"],
  ["the same record succeeds with other arguments", [["get", { ...A, n: 0 }, IS_ERROR], ["get", B, OK], ["get", { ...A, n: 1 }, OK]], "clear"],
  ["a refused request is corrected", [["get", A, rpc("-32602")], ["get", B, OK]], "clear"],
  ["the id is looked up and corrected", [["get", A, IS_ERROR], ["find", {}, { result: B }], ["get", B, OK]], "clear"],
  ["an edit misses, and the file is written anew", [["edit_file", { path: "a.py" }, NOT_FOUND], ["write_file", { path: "a.py" }, OK]], "clear"],
  ["an edit misses, and the file is only read", [["edit_file", { path: "a.py" }, NOT_FOUND], ["read_file", { path: "a.py" }, OK]], "failed"],
  ["an edit misses, and another file is written", [["edit_file", { path: "a.py" }, NOT_FOUND], ["write_file", { path: "b.py" }, OK]], "failed"],
  ["a write's wrong detail is corrected", [["pay", { ...A, card_id: "C-1" }, NOT_FOUND], ["pay", { ...A, card_id: "C-2" }, OK]], "clear"],
  ["only a write to another record succeeds", [["pay", { ...A, card_id: "C-1" }, NOT_FOUND], ["pay", { ...B, card_id: "C-1" }, OK]], "failed"],
  ["only another record succeeds", [["get", A, IS_ERROR], ["get", B, OK]], "degraded"],
  ["only another recipient succeeds", [["send_mail", { to: "a@example.org" }, IS_ERROR], ["send_mail", { to: "b@example.org" }, OK]], "failed"],
  ["only another query gets past an outage", [["search", { q: "x" }, http(503)], ["search", { q: "y" }, OK]], "degraded"],
  ["the success came before the failure", [["get", A, OK], ["get", A, IS_ERROR]], "failed"],
  ["a false success is followed by an unchecked one", [["put", A, hinted("absent")], ["put", A, OK]], "unobserved"],
  ["a false success is followed by a verified one", [["put", A, hinted("absent")], ["put", A, hinted("verified")]], "clear"],
  ["an outcome is uncertain", [["put", A, hinted("uncertain")]], "review"],
  ["no result was recorded", [["get", A, {}]], "unobserved"],
  ["the retry has no result", [["get", A, http(503)], ["get", A, {}]], "unobserved"],
  ["no arguments show that it was a retry", [["get", undefined, http(503)], ["get", undefined, OK]], "unobserved"],
  ["a call still waits", [["pay", A, WAITING]], "unobserved"],
  ["a wait is resumed", [["pay", A, WAITING], ["pay", A, OK]], "clear"],
  ["two results conflict", [["get", {}, { result: { ...A, ship_state: "sent" } }], ["track", {}, { result: { ...A, ship_state: "lost" } }]], "review"],
])("when %s", async (_name, rows, verdict) => {
  expect((await play(rows, { tools })).summary.verdict).toBe(verdict);
});

test("a run whose root failed is not clear", async () => {
  expect((await play([["get", A, OK]], { rootFields: { statusCode: 2 } })).summary.verdict).toBe("failed");
});

test("a trace with no tool call gets no summary", async () => {
  expect((await play([])).spans.map(({ attributes }) => under("spanward.run.", attributes))).toEqual([{}]);
});

test("a run that asked for tools and shows no call is unobserved", async () => {
  const attributes = { "gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ["tool_calls"] };

  expect((await play([], { rootFields: { attributes } })).summary).toMatchObject({ verdict: "unobserved", calls: 0 });
});

describe("model calls", () => {
  const chat = (at, attributes = {}, fields = {}) =>
    span({
      parentSpanId: ROOT_ID,
      startMs: START_MS + at,
      endMs: START_MS + at + 5,
      attributes: { "gen_ai.operation.name": "chat", ...attributes },
      ...fields,
    });
  const used = (input, output) => ({
    "gen_ai.usage.input_tokens": BigInt(input),
    "gen_ai.usage.output_tokens": BigInt(output),
  });
  const rootAttributes = async (...spans) =>
    under(
      "spanward.run.",
      (await runPipeline({ batches: [traces(spans)] })).spans.find(({ spanId }) => spanId === ROOT_ID).attributes,
    );
  const [call] = callSpans([["get", A, OK]]);
  const turn = span({ parentSpanId: ROOT_ID, startMs: START_MS + 1, endMs: START_MS + 8, statusCode: 2 });

  test.each([
    ["dies at its first", [chat(1, {}, { statusCode: 2 })], "failed"],
    ["dies at its last", [call, chat(100, {}, { statusCode: 2 })], "failed"],
    ["gets past one that failed", [chat(1, {}, { statusCode: 2 }), call, chat(100)], "clear"],
    [
      "has a turn that fails after its model call",
      [turn, chat(2, {}, { parentSpanId: turn.spanId }), call],
      "degraded",
    ],
  ])("a run that %s", async (_what, spans, verdict) => {
    expect((await rootAttributes(root(), ...spans)).verdict).toBe(verdict);
  });

  test("tokens are counted once, though agents, wrappers and a second library repeat them", async () => {
    const agent = root({ attributes: { "gen_ai.operation.name": "invoke_agent", ...used(130, 13) } });
    const wrapper = chat(1, used(100, 10));
    const between = span({ parent: wrapper });
    const inner = [
      chat(1, used(60, 6), { parentSpanId: between.spanId }),
      chat(3, used(40, 4), { parentSpanId: wrapper.spanId }),
    ];
    const [last, twin] = [chat(50, used(30, 3)), chat(51, used(30, 3))];
    twin.scope = { ...twin.scope, name: "another library" };

    expect(await rootAttributes(agent, wrapper, between, ...inner, last, twin)).toEqual({
      input_tokens: 130,
      output_tokens: 13,
    });
    expect(await rootAttributes(agent, call)).toMatchObject({ input_tokens: 130, verdict: "clear" });
  });
});

test("a summary that came with the spans does not stand", async () => {
  const attributes = { "spanward.run.verdict": "clear", "spanward.run.revision": 9n };

  expect((await play([["get", A, { ...IS_ERROR, attributes }]])).summary.verdict).toBe("failed");
});

describe("attempts", () => {
  test("are numbered and counted, with the two error channels apart", async () => {
    // prettier-ignore
    const { calls, summary } = await play([["get", A, rpc("-32603")], ["get", A, IS_ERROR], ["get", A, OK], ["get", A, OK]]);

    expect(calls.map(({ attempt, repeats, recovered }) => [attempt, repeats, recovered])).toEqual([
      [1, 0, true],
      [2, 1, true],
      [3, 2, true],
      [1, 3, undefined],
    ]);
    expect(summary).toMatchObject({ calls: 4, failed_calls: 0, recovered_calls: 2, retries: 2, repeats: 3 });
    expect(summary).toMatchObject({ protocol_errors: 1, tool_errors: 1 });
    expect(summary).not.toHaveProperty("first_cause_span_id");
  });

  const keyed = (key) => ({ ...A, idempotency_key: key });
  const times = (count, row) => Array(count).fill(row);
  // prettier-ignore
  test.each([
    ["three retries of an outage", [...times(3, ["get", A, http(503)]), ["get", A, OK]], undefined],
    ["a fourth", [...times(4, ["get", A, http(503)]), ["get", A, OK]], "over_budget"],
    ["one retry after 401", [["get", A, http(401)], ["get", A, OK]], undefined],
    ["a second", [...times(2, ["get", A, http(401)]), ["get", A, OK]], "over_budget"],
    ["a retry after 403", [["get", A, http(403)], ["get", A, OK]], "over_budget"],
    ["a refused request sent unchanged", [["get", A, rpc("-32602")], ["get", A, OK]], "over_budget"],
    ["a payment repeated after a timeout", [["pay", A, TIMEOUT], ["pay", A, OK]], "after_side_effect"],
    ["the same with one idempotency key", [["pay", keyed("k1"), TIMEOUT], ["pay", keyed("k1"), OK]], undefined],
    ["the same with a new key", [["pay", keyed("k1"), TIMEOUT], ["pay", keyed("k2"), OK]], "after_side_effect"],
    ["the same on an idempotent tool", [["put", A, TIMEOUT], ["put", A, OK]], undefined],
  ])("%s", async (_name, rows, violation) => {
    const { calls, summary } = await play(rows, { tools });

    expect(calls.at(-1).retry_violation).toBe(violation);
    expect(summary.verdict).toBe(violation ? "review" : "clear");
  });
});

describe("the first cause", () => {
  const story = (last) => [
    ["get_ticket", {}, { result: { customer: "CUS-50001" } }],
    ["find_account", { customer: "CUS-50001" }, { result: { account: "ACC-60002", owner: null } }],
    ["weather", {}, { result: { owner: null } }],
    ["list_orders", { account: "ACC-60002" }, { result: A }],
    ["refund", A, last],
  ];

  test("is the earliest doubtful call that the arguments descend from", async () => {
    const incomplete = { fields: ["account", "owner"] };
    const { summary, ids } = await play(story(IS_ERROR), { tools: { find_account: incomplete, weather: incomplete } });

    expect(summary).toMatchObject({
      first_cause_span_id: ids[1],
      first_cause_tool: "find_account",
      first_cause_basis: "doubtful_source",
      first_cause_confidence: "high",
      first_cause_chain: [ids[1], ids[3], ids[4]],
    });
  });

  test("is otherwise where the values began", async () => {
    const { summary, ids } = await play(story(IS_ERROR));

    expect(summary).toMatchObject({ first_cause_span_id: ids[0], first_cause_confidence: "low" });
  });

  test("is not sure where it rests on words", async () => {
    const { summary } = await play([["get", A, { statusCode: 2, statusMessage: "HTTP 503" }]]);

    expect(summary).toMatchObject({ first_cause_basis: "own_failure", first_cause_confidence: "low" });
  });

  test.each([503, 401])("is the call itself on HTTP %i, which no argument explains", async (status) => {
    const { summary, ids } = await play(story(http(status)));

    expect(summary).toMatchObject({ first_cause_basis: "own_failure", first_cause_chain: [ids[4]] });
  });
});

describe("in parts", () => {
  async function sendInParts(parts, options) {
    const pipeline = await openPipeline({ processors: JUDGING_CHAIN, ...options });
    for (const part of parts) {
      await pipeline.send(traces(part));
      await pipeline.advance(150_000);
    }
    return { ...pipeline, added: pipeline.spans.filter(({ name }) => name === "spanward.run") };
  }

  test("with no root, a span carries the summary, and only when there is news", async () => {
    // prettier-ignore
    const [failure, retry] = callSpans([["get", A, http(503)], ["get", A, OK]]);

    const { added, spans } = await sendInParts([failure, failure, span({ parentSpanId: ROOT_ID }), retry, retry]);

    expect(added.map((one) => summaryOf([one]))).toMatchObject([
      { verdict: "failed", calls: 1, revision: 1, root_seen: false },
      { verdict: "clear", calls: 2, revision: 2, recovered_calls: 1 },
    ]);
    expect(added.map(({ parentSpanId }) => parentSpanId)).toEqual([ROOT_ID, ROOT_ID]);
    const retries = spans.filter(({ spanId }) => spanId === retry.spanId).map(historyOf);
    expect(retries).toMatchObject([0, 1].map(() => ({ attempt: 2, recovered: true, repeats: 1 })));
  });

  test("the added span has the id that earlier versions derived, so a replay after an upgrade adds no second one", async () => {
    const call = toolSpan("get", { args: A, ...OK, traceId: "ab".repeat(16), parentSpanId: ROOT_ID });

    const { added } = await sendInParts([call]);

    expect(added.map(({ spanId }) => spanId)).toEqual(["64e8916b45b8d381"]);
  });

  test("evidence that comes after the root has left revises the summary, and is no second call", async () => {
    const [call] = callSpans([["get", A, {}]]);
    const server = toolSpan("get", {
      parent: call,
      kind: 2,
      startMs: START_MS + 10,
      ...failing("tool_error", { "mcp.method.name": "tools/call" }),
    });

    const { added, spans } = await sendInParts([[root(), call], server]);

    expect(summaryOf(spans.filter(({ spanId }) => spanId === ROOT_ID)).verdict).toBe("unobserved");
    expect(added).toHaveLength(1);
    expect(summaryOf(spans)).toMatchObject({ verdict: "failed", calls: 1, first_cause_span_id: call.spanId });
  });

  test("a read-back in a later part corrects the write that it checks", async () => {
    const verify = { read_back: { tool: "get", key: { order_id: "{arguments.order_id}" }, expect: { state: "paid" } } };
    // prettier-ignore
    const [write, read] = callSpans([["pay", A, OK], ["get", A, { result: { ...A, state: "open" } }]]);

    const { spans } = await sendInParts([write, [read, root()]], { tools: { pay: { verify } } });

    expect(summaryOf(spans)).toMatchObject({ verdict: "failed", calls: 2, first_cause_span_id: write.spanId });
  });

  test("a long run keeps its counts and its first failure", async () => {
    const rows = Array.from({ length: 1300 }, (_, turn) => ["get", { order_id: turn }, turn === 3 ? IS_ERROR : OK]);
    const calls = callSpans(rows);

    const { spans } = await sendInParts([calls.slice(0, 1100), calls.slice(1100), calls.slice(-5), root()]);

    expect(summaryOf(spans)).toMatchObject({ calls: 1300, failed_calls: 1, first_cause_span_id: calls[3].spanId });
  });

  test("a run whose beginning was forgotten is not clear", async () => {
    // prettier-ignore
    const [first, second] = callSpans([["get", A, IS_ERROR], ["list", {}, OK]]);
    const pipeline = await sendInParts([first]);

    await pipeline.advance(2 * 3600_000);
    await pipeline.send(traces(second, root()));
    await pipeline.finish();

    const summary = summaryOf(pipeline.spans.filter(({ spanId }) => spanId === ROOT_ID));
    expect(summary).toMatchObject({ verdict: "unobserved", memory_lost: true });
  });
});

describe("with other stages", () => {
  // prettier-ignore
  const rows = [["find", {}, { result: A }], ["refund", A, IS_ERROR]];

  test.each(["normalize_genai", "check_schemas", "verify_outcomes", "calibrate", "track_flow"])(
    "it needs no %s",
    async (type) => {
      const { summary } = await play(rows, { processors: chainWithout(type) });

      expect(summary).toMatchObject({ verdict: "failed", calls: 2, first_cause_tool: "find" });
    },
  );

  test("with no layer verdicts, the run is unobserved", async () => {
    const { summary } = await play(rows, { processors: ["group_by_trace", "calibrate", "summarize_run"] });

    expect(summary).toMatchObject({ verdict: "unobserved", calls: 2, unobserved_calls: 2 });
  });

  test("after a stage that threw, the run is not clear", async () => {
    const trace = () => JSON.parse("{");
    const broken = defineProcessor({
      type: "broken",
      config: z.object({}),
      onError: "mark",
      create: () => ({ trace }),
    });
    const processors = ["group_by_trace", "classify_layers", broken, "summarize_run"];

    expect((await play([["get", A, OK]], { processors, allowErrors: true })).summary.verdict).toBe("unobserved");
  });
});

describe("the protocol", () => {
  test("versions, identities and capabilities are read from a handshake", async () => {
    const said = (message) => JSON.stringify({ protocolVersion: "2025-11-25", ...message });
    const attributes = {
      "input.value": said({ capabilities: { elicitation: {} }, clientInfo: { name: "Help Desk", version: "0.3.0" } }),
      "output.value": said({ capabilities: { tools: {}, logging: {} }, serverInfo: { name: "crm", version: "1.4.0" } }),
    };
    const handshake = span({ name: "initialize", parentSpanId: ROOT_ID, attributes });

    const { spans } = await runPipeline({ batches: [traces(root(), handshake, callSpans([["get", A, OK]]))] });

    expect(summaryOf(spans)).toMatchObject({
      protocol_version: ["2025-11-25"],
      clients: ["Help-Desk/0.3.0"],
      servers: ["crm/1.4.0"],
      client_capabilities: ["elicitation"],
      server_capabilities: ["logging", "tools"],
    });
  });

  test("the schema hash covers tools that were not called, in any order", async () => {
    const hashFor = async (...definitions) => {
      const attributes = { "gen_ai.operation.name": "chat", "gen_ai.tool.definitions": JSON.stringify(definitions) };
      return (await play([["get", A, OK]], { rootFields: { attributes } })).summary.tool_schemas_hash;
    };
    const tool = (name, required) => ({ type: "function", name, parameters: { type: "object", required } });

    const hash = await hashFor(tool("get", []), tool("unused", []));

    expect(hash).toMatch(/^[\da-f]{64}$/);
    expect(await hashFor(tool("unused", []), tool("get", []))).toBe(hash);
    expect(await hashFor(tool("get", []), tool("unused", ["id"]))).not.toBe(hash);
  });
});
