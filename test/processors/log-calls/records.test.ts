import { describe, expect, test } from "@jest/globals";
import { codexOutput, geminiOutput } from "../../../src/calls/dialects/agent-output.ts";
import { agentSpan } from "../../support/agent-spans.ts";
import { logRecord, logs, span, START_MS, traces } from "../../support/builders.ts";
import { openPipeline, runDefaults } from "../../support/pipeline.ts";
import { callsIn, runsIn } from "../../support/runs.ts";

const at = (seconds) => BigInt(START_MS + seconds * 1000) * 1_000_000n;
const event = (seconds, name, attributes) =>
  logRecord({ timeUnixNano: at(seconds), attributes: { "event.name": name, ...attributes } });

const codex = (seconds, name, attributes = {}) =>
  event(seconds, `codex.${name}`, { "conversation.id": "s1", ...attributes });
const prompt = (seconds) => codex(seconds, "user_prompt");
const answer = (seconds) => codex(seconds, "sse_event", { input_token_count: "10", model: "m" });
const tool = (seconds) => ({ tool_name: "exec_command", call_id: `c${seconds}` });
const allowed = (seconds) => codex(seconds, "tool_decision", { ...tool(seconds), decision: "approved" });
const result = (seconds, attributes = {}) =>
  codex(seconds, "tool_result", { ...tool(seconds), success: "true", ...attributes });

const callsOf = async (records, config = {}) => runsIn((await runDefaults([logs(records)], config)).spans).map(callsIn);

describe("a run leaves", () => {
  test.each([
    ["after the model's answer", [prompt(0), answer(1), result(2), answer(3)], 1],
    ["when the next prompt begins", [prompt(0), answer(1), result(2), prompt(3)], 1],
    ["not while the model works on a result", [prompt(0), answer(1), result(2)], 0],
    ["not while a tool runs", [prompt(0), allowed(1), answer(2)], 0],
  ])("%s", async (_when, records, runs) => {
    const pipeline = await openPipeline({ config: {} });
    await pipeline.send(logs(records));
    await pipeline.advance(5900);
    expect(pipeline.spans).toEqual([]);
    await pipeline.advance(100);
    expect(runsIn(pipeline.spans).map(({ summary }) => summary.has("verdict"))).toEqual(Array(runs).fill(true));
  });

  test("in parts when it is long, and a call that spans two parts counts once", async () => {
    const pipeline = await openPipeline({ config: {} });
    await pipeline.send(logs(prompt(0), answer(1), allowed(2)));
    await pipeline.advance(120_000);
    await pipeline.send(logs(result(200, { ...tool(2), duration_ms: "198000", success: "false" }), answer(201)));
    await pipeline.advance(6000);
    const runs = runsIn(pipeline.spans);
    expect(runs.map(callsIn)).toEqual([["exec_command execution"]]);
    expect(Number(runs[0].summary.get("calls"))).toBe(1);
  });
});

test("a long session holds nothing between prompts, and remembers no more as it goes on", async () => {
  const pipeline = await openPipeline({ config: {} });
  const sizes = [];
  for (let minute = 0; minute < 480; minute += 3) {
    const start = minute * 60;
    const steps = [1, 3, 5, 7].flatMap((second) => [answer(start + second), result(start + second + 1)]);
    await pipeline.send(logs(prompt(start), steps, answer(start + 9)));
    await pipeline.advance(180_000);
    sizes.push(pipeline.storedBytes());
  }
  expect(runsIn(pipeline.spans).map(({ calls }) => calls.length)).toEqual(Array(160).fill(4));
  expect(sizes.at(-1)).toBeLessThan(sizes.at(-40) * 1.05);
});

test("two sessions at the same time are two runs", async () => {
  const other = { "conversation.id": "s2" };
  expect(await callsOf([prompt(0), codex(1, "user_prompt", other), result(2), result(3, other), result(4)])).toEqual([
    ["exec_command", "exec_command"],
    ["exec_command"],
  ]);
});

describe("a model call that fails", () => {
  const failed = codex(1, "api_request", { "error.message": "HTTP 500" });
  const verdictsIn = (spans) => spans.flatMap(({ attributes }) => attributes.get("spanward.run.verdict") ?? []);

  test.each([
    ["never fails a run whose next attempt works", 30_000, ["clear"]],
    ["fails a run that ends there, until it goes on after all", 120_000, ["failed", "clear"]],
  ])("%s", async (_what, pauseMs, verdicts) => {
    const pipeline = await openPipeline({ config: {} });
    await pipeline.send(logs(prompt(0), failed));
    await pipeline.advance(pauseMs);
    await pipeline.send(logs(answer(200), result(201, { output: "done" }), answer(202)));
    await pipeline.advance(6000);
    expect(verdictsIn(pipeline.spans)).toEqual(verdicts);
  });
});

test.each([
  ["the same command", "npm test", "npm test", 0],
  ["another command", "npm test", "ls", 1],
  ["a command that is not recorded", undefined, undefined, 1],
])("a failed command is made good only by itself: %s", async (_next, first, second, stillFailed) => {
  const bash = (seconds, command, attributes) =>
    event(seconds, "claude_code.tool_result", {
      "prompt.id": "p1",
      tool_name: "Bash",
      ...(command && { tool_input: JSON.stringify({ command }) }),
      ...attributes,
    });
  const records = [
    bash(1, first, { success: "false", error_type: "ShellError" }),
    bash(2, second, { success: "true" }),
  ];
  const [{ summary }] = runsIn((await runDefaults([logs(records)])).spans);
  expect(["failed_calls", "recovered_calls"].map((key) => Number(summary.get(key)))).toEqual([
    stillFailed,
    1 - stillFailed,
  ]);
});

test.each([
  ["exec command rejected by user", "false", "exec_command cancelled"],
  [
    "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nexec command rejected by user",
    "true",
    "exec_command",
  ],
  ["Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nunsupported call: x", "true", "exec_command"],
  ["Exit code: 2\nWall time: 0.1 seconds\nOutput:\nno", "true", "exec_command execution"],
])("Codex's output %j", async (output, success, call) => {
  expect(await callsOf([result(1, { output, success })])).toEqual([[call]]);
});

test.each([
  [codexOutput, "Wall time: 1 seconds\nOutput:\nProcess exited with code 1", "Process exited with code 1"],
  [codexOutput, "Exit code: 1\nOutput:\nfrom a file", "Exit code: 1\nOutput:\nfrom a file"],
  [
    geminiOutput,
    "Output: a\nExit Code: 1\nb\nProcess Group PGID: 7",
    '{"exit_code":0,"output":"a\\nExit Code: 1\\nb"}',
  ],
  [geminiOutput, "Output: a\nSignal: 9\nProcess Group PGID: 7", "Output: a\nSignal: 9\nProcess Group PGID: 7"],
  [geminiOutput, "notes\nExit Code: 1", "notes\nExit Code: 1"],
])("text that only looks like a sender's own lines is output (%#)", (unwrap, text, output) => {
  expect(unwrap(text)).toBe(output);
});

test("parallel calls of one tool, with no ids, each join their own span", async () => {
  const session = { "gen_ai.agent.name": "gemini-cli", "gen_ai.conversation.id": "s1" };
  const read = (path) =>
    span({
      startMs: START_MS + 900,
      endMs: START_MS + 1000,
      attributes: {
        ...session,
        "gen_ai.operation.name": "tool_call",
        "gen_ai.tool.name": "read_file",
        "gen_ai.input.messages": JSON.stringify({ callId: path, args: { path } }),
      },
    });
  const logged = (path, success) =>
    event(1, "gemini_cli.tool_call", {
      "session.id": "s1",
      function_name: "read_file",
      function_args: JSON.stringify({ path }),
      success,
    });
  const [a, b] = [read("a"), read("b")];
  const { spans } = await runDefaults([traces(a, b), logs(logged("b", false), logged("a", true))]);
  const states = runsIn(spans)[0].calls.map((call) => [call.span.spanId, call.verdict.get("spanward.call.state")]);
  expect(Object.fromEntries(states)).toEqual({ [a.spanId]: "unverified", [b.spanId]: "failed" });
});

describe("a user's own records", () => {
  const row = {
    event: "shop.tool.*",
    run_id: "task",
    name: "tool",
    failed_when: { ok: false },
    refused_when: { state: ["denied", "blocked"] },
    waiting_when: { state: "asking" },
  };
  const config = { connectors: { log_calls: { events: [row] } } };
  const done = (seconds, attributes) => event(seconds, "shop.tool.done", { task: "t1", tool: "search", ...attributes });

  test("are judged like any other call", async () => {
    const records = [
      done(1, { ok: true }),
      done(2, { ok: "False" }),
      done(3, { ok: false, state: "blocked" }),
      done(4, { state: "asking" }),
      logRecord({ timeUnixNano: at(5), eventName: "shop.tool.done", body: { task: "t2", tool: "book", ok: true } }),
      event(6, "shop.cart.done", { task: "t1", tool: "search" }),
    ];
    expect(await callsOf(records, config)).toEqual([
      ["search", "search execution", "search cancelled", "search waiting"],
      ["book"],
    ]);
  });

  test("show no success where they say nothing of one", async () => {
    const [run] = runsIn((await runDefaults([logs(done(1))], config)).spans);
    expect(run.calls[0].verdict.get("spanward.layer.execution")).toBe("unobserved");
  });

  test.each([
    [{ name: "tool" }, /event or when/],
    [{ event: "shop.tool" }, /where the tool's name is/],
  ])("a mistake in them is named (%#)", async (mistaken, problem) => {
    await expect(runDefaults([], { connectors: { log_calls: { events: [mistaken] } } })).rejects.toThrow(problem);
  });
});

describe("a record about a span", () => {
  const root = agentSpan();
  const call = span({
    parent: root,
    attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search" },
  });
  const about = (fields) => logs(logRecord({ traceId: call.traceId, spanId: call.spanId, ...fields }));
  const refused = { "exception.type": "Error", "exception.message": "connect ECONNREFUSED 127.0.0.1:9" };

  test.each([
    [{ eventName: "gen_ai.execute_tool.exception" }, "search transport"],
    [{ severityNumber: 17 }, "search transport"],
    [{ severityNumber: 13, body: "will try again" }, "search"],
  ])("with an exception and %j gives %s", async (fields, expected) => {
    const { spans } = await runDefaults([about({ ...fields, attributes: refused }), traces(root, call)]);
    expect(runsIn(spans).map(callsIn)).toEqual([[expected]]);
    expect(spans).toHaveLength(2);
  });

  test("with a tool's exception corrects a call that has left", async () => {
    const pipeline = await openPipeline({ config: {} });
    await pipeline.send(traces(root, call));
    await pipeline.advance(6000);
    await pipeline.send(about({ eventName: "gen_ai.execute_tool.exception", attributes: refused }));
    await pipeline.advance(6000);
    expect(runsIn(pipeline.spans).map(callsIn)).toEqual([["search transport"]]);
  });

  test("with an evaluation becomes that span's event", async () => {
    const attributes = { "gen_ai.evaluation.name": "relevance", "gen_ai.evaluation.score.value": 0.25 };
    const { spans } = await runDefaults([
      traces(root, call),
      about({ eventName: "gen_ai.evaluation.result", attributes }),
    ]);
    const [evaluation] = spans.find(({ spanId }) => spanId === call.spanId).events;
    expect([evaluation.name, evaluation.attributes.get("gen_ai.evaluation.score.value")]).toEqual([
      "gen_ai.evaluation.result",
      0.25,
    ]);
  });

  test("that never comes makes no span", async () => {
    const out = await runDefaults([about({ severityNumber: 17, attributes: refused })]);
    expect([out.spans.length, out.logs.length]).toEqual([0, 1]);
  });
});
