import { describe, expect, test } from "@jest/globals";
import { normalizeGenai } from "../../../processors/normalize-genai/index.ts";
import { SpanKind } from "../../../src/base/model/span.ts";
import { FAILED, isTold, mcpResult, proposes, thrown } from "../../support/agent-spans.ts";
import { span, traces } from "../../support/builders.ts";
import { callsOf } from "../../support/calls.ts";
import { judgeOne, traceOf } from "../../support/judged.ts";
import { runPipeline } from "../../support/pipeline.ts";

const ARGS = '{"city":"Oslo"}';
const RESULT = '{"celsius":4}';
const REFUSED = "connect ECONNREFUSED 127.0.0.1:9";
const json = JSON.stringify;
const standard = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "weather" };
const DETAILS = "gen_ai.client.inference.operation.details";

function geminiCall(status, response) {
  const finished = { status, response: { responseParts: [{ functionResponse: { response } }] } };
  return { attributes: { "gen_ai.output.messages": json(finished) } };
}

/** Each row: what every span of the dialect has, what a success adds, and what a refused connection adds. */
const DIALECTS = {
  OpenInference: [
    { name: "weather", attributes: { "openinference.span.kind": "TOOL", "tool.name": "weather", "input.value": ARGS } },
    { attributes: { "output.value": RESULT } },
    { statusCode: FAILED, statusMessage: REFUSED },
  ],
  Traceloop: [
    {
      name: "weather.tool",
      attributes: {
        "traceloop.span.kind": "tool",
        "traceloop.entity.name": "weather",
        "traceloop.entity.input": `{"args":[],"kwargs":${ARGS}}`,
      },
    },
    { attributes: { "traceloop.entity.output": `{"output":${RESULT},"kwargs":{}}` } },
    { statusMessage: REFUSED, attributes: { "gen_ai.task.status": "failure" } },
  ],
  "Traceloop on LangChain.js": [
    {
      name: "execute_tool DynamicStructuredTool",
      attributes: { "gen_ai.operation.name": "execute_tool", "traceloop.entity.input": json({ args: [ARGS] }) },
    },
    {
      attributes: {
        "traceloop.entity.output": json({ lc: 1, kwargs: { content: RESULT, tool_call_id: "c", name: "weather" } }),
      },
    },
    thrown("ToolException", `Error calling tool weather: ${REFUSED}`),
  ],
  "Vercel AI SDK": [
    { name: "ai.toolCall", attributes: { "ai.toolCall.name": "weather", "ai.toolCall.args": ARGS } },
    { attributes: { "ai.toolCall.result": RESULT } },
    thrown("Error", REFUSED),
  ],
  Langfuse: [
    { name: "weather", attributes: { "langfuse.observation.type": "tool", "langfuse.observation.input": ARGS } },
    { attributes: { "langfuse.observation.output": RESULT } },
    { attributes: { "langfuse.observation.level": "ERROR", "langfuse.observation.status_message": REFUSED } },
  ],
  LangSmith: [
    { attributes: { "langsmith.span.kind": "tool", "langsmith.trace.name": "weather", "gen_ai.prompt": ARGS } },
    { attributes: { "gen_ai.completion": `{"output":${RESULT}}` } },
    { ...thrown("Exception", REFUSED), statusCode: 1, statusMessage: "", attributes: { "gen_ai.completion": "{}" } },
  ],
  "pydantic-ai, format 2": [
    { name: "running tool", attributes: { "gen_ai.tool.name": "weather", tool_arguments: ARGS } },
    { attributes: { tool_response: RESULT } },
    { attributes: { tool_response: REFUSED, "logfire.level_num": 17n } },
  ],
  "Logfire MCP": [
    {
      name: "MCP request: tools/call weather",
      attributes: { request: `{"method":"tools/call","params":{"name":"weather","arguments":${ARGS}}}` },
    },
    { attributes: { response: json(mcpResult(RESULT)) } },
    thrown("httpx.ConnectError", "All connection attempts failed"),
  ],
  "OpenAI Agents through Logfire": [
    { name: "Function: {name}", attributes: { name: "weather", input: ARGS } },
    { attributes: { output: RESULT } },
    { attributes: { error: json({ message: "Error running tool", data: { error: REFUSED } }) } },
  ],
  Strands: [
    { attributes: standard, events: [{ name: "gen_ai.tool.message", attributes: { content: ARGS } }] },
    { events: [{ name: "gen_ai.choice", attributes: { message: json([{ text: RESULT }]) } }] },
    {
      attributes: { "gen_ai.tool.status": "error" },
      events: [
        { name: "gen_ai.choice", attributes: { message: json([{ text: `Tool execution failed: ${REFUSED}` }]) } },
      ],
    },
  ],
  "Strands, latest conventions": [
    {
      attributes: standard,
      events: [
        { name: DETAILS, attributes: { "gen_ai.input.messages": json([proposes("c", "weather", { city: "Oslo" })]) } },
      ],
    },
    { events: [{ name: DETAILS, attributes: { "gen_ai.output.messages": json([isTold("c", [{ text: RESULT }])]) } }] },
    thrown("Error", REFUSED),
  ],
  "Google ADK": [
    { attributes: { ...standard, "gen_ai.tool.call.id": "<not specified>", "gcp.vertex.agent.tool_call_args": ARGS } },
    { attributes: { "gcp.vertex.agent.tool_response": `{"result":${RESULT}}` } },
    { attributes: { "gcp.vertex.agent.tool_response": json({ error: REFUSED }) } },
  ],
  FastMCP: [
    {
      name: "tools/call weather",
      kind: SpanKind.client,
      attributes: { "mcp.method.name": "tools/call", "gen_ai.tool.call.arguments": ARGS },
    },
    { attributes: { "gen_ai.tool.call.result": RESULT } },
    { statusCode: FAILED, attributes: { "error.type": "ConnectError" } },
  ],
  "Gemini CLI": [
    {
      name: "tool_call",
      attributes: {
        "gen_ai.operation.name": "tool_call",
        "gen_ai.tool.name": "weather",
        "gen_ai.input.messages": ARGS,
      },
    },
    geminiCall("success", { output: `<untrusted_context>\n${RESULT}\n</untrusted_context>` }),
    geminiCall("error", { error: REFUSED }),
  ],
  "Claude Code": [
    { name: "claude_code.tool", attributes: { tool_name: "weather", tool_input: ARGS } },
    { events: [{ name: "tool.output", attributes: { output: RESULT } }] },
    thrown("Error", REFUSED),
  ],
  Genkit: [
    { name: "weather", attributes: { "genkit:metadata:subtype": "tool", "genkit:input": ARGS } },
    { attributes: { "genkit:output": RESULT } },
    thrown("Error", REFUSED),
  ],
};

const build = (base, more) =>
  span({
    ...base,
    ...more,
    attributes: { ...base.attributes, ...more.attributes },
    events: [...(base.events ?? []), ...(more.events ?? [])],
  });

describe.each(Object.entries(DIALECTS))("%s", (_dialect, [base, success, refusal]) => {
  const CALL = { name: "weather", arguments: { city: "Oslo" }, result: { celsius: 4 }, ending: "returned" };

  test("is read as it is", async () => {
    expect(callsOf(traceOf([build(base, success)]))).toMatchObject([{ ...CALL, modelCallId: undefined }]);
    expect(await judgeOne([build(base, refusal)])).toMatchObject({ tool: "weather", failed: "transport" });
  });

  test("is the same call by the standard keys that normalize_genai adds", async () => {
    const { spans } = await runPipeline({ processors: [normalizeGenai], batches: [traces(build(base, success))] });
    const attributes = new Map([...spans[0].attributes].filter(([key]) => /^gen_ai\.(?:tool|operation)\./.test(key)));
    attributes.set("gen_ai.operation.name", "execute_tool");
    expect(callsOf(traceOf([span({ attributes })]))).toMatchObject([CALL]);
  });
});

test.each([
  [
    "execution",
    { success: "false", error: "exit 1", error_type: "ShellError" },
    { state: "failed", failed: "execution" },
  ],
  ["execution", { success: "true" }, { state: "unverified", layers: { execution: "passed" } }],
  ["blocked_on_user", { decision: "unknown" }, { state: "waiting" }],
  ["blocked_on_user", { decision: "reject" }, { state: "cancelled", sideEffect: "none" }],
])("Claude Code's %s step with %j decides the call above it", async (step, attributes, expected) => {
  const call = span({ name: "claude_code.tool", attributes: { tool_name: "Bash" } });
  const verdict = await judgeOne([call, span({ name: `claude_code.tool.${step}`, parent: call, attributes })]);
  expect(verdict).toMatchObject({ ...expected, spanId: call.spanId });
});

test.each([
  [{ "pydantic_ai.tool.deferral.name": "ApprovalRequired" }, { state: "waiting" }],
  [{ "pydantic_ai.tool.failure_stage": "validation" }, { rule: "invalid_arguments" }],
  [{ "error.type": "MCP_TOOL_ERROR" }, { channel: "tool" }],
  [{ "error.type": "tool_not_registered" }, { failed: "protocol" }],
])("a red span with %j", async (attributes, expected) => {
  const call = span({ statusCode: FAILED, attributes: { ...standard, ...attributes } });
  expect(await judgeOne([call])).toMatchObject(expected);
});

test.each([
  { attributes: { ...standard, "gcp.vertex.agent.tool_response": "{}" } },
  { attributes: { "openinference.span.kind": "TOOL", "output.value": "__REDACTED__" } },
])("a placeholder for hidden content is no result (%#)", (fields) => {
  expect(callsOf(traceOf([span(fields)]))).toMatchObject([{ result: undefined, ending: "unknown" }]);
});

test.each([
  { name: "execute_tool (merged)", attributes: { ...standard, "gen_ai.tool.name": "(merged tools)" } },
  { name: "mcp_tools", attributes: { "openinference.span.kind": "TOOL" } },
  { name: "tools/list", attributes: { "mcp.method.name": "tools/list" } },
])("$name is no call", (fields) => {
  expect(callsOf(traceOf([span(fields)]))).toEqual([]);
});

test("Claude Code's call that ran after an unknown decision is not waiting", async () => {
  const call = span({ name: "claude_code.tool", attributes: { tool_name: "Bash" } });
  const asked = span({ name: "claude_code.tool.blocked_on_user", parent: call, attributes: { decision: "unknown" } });
  const ran = span({ name: "claude_code.tool.execution", parent: call, attributes: { success: true } });
  expect(await judgeOne([call, asked, ran])).toMatchObject({ state: "unverified" });
});

test("opencode's span and the AI SDK's above it are one call", async () => {
  const outer = span({ name: "ai.toolCall", attributes: { "ai.toolCall.name": "bash", "ai.toolCall.id": "c1" } });
  const inner = span({
    name: "Tool.execute",
    parent: outer,
    attributes: { "tool.name": "bash", "tool.call_id": "c1" },
  });
  for (const spans of [[inner], [outer, inner]]) expect(await judgeOne(spans)).toMatchObject({ tool: "bash" });
});

test("Copilot's exit line fails its green span", async () => {
  const attributes = { ...standard, "gen_ai.tool.call.result": "1 test failed\n<exited with exit code 1>" };
  expect(await judgeOne([span({ attributes })])).toMatchObject({ failed: "execution" });
});

const PARAMETERS = { city: { type: "string" }, days: { type: "integer" } };

test.each([
  [{ args: [], sanitize_inputs_outputs: true, kwargs: { city: "Oslo" } }, PARAMETERS, { city: "Oslo" }],
  [{ args: ["Oslo"], kwargs: { days: 2 } }, PARAMETERS, { city: "Oslo", days: 2 }],
  [
    { args: ["Oslo", 2], kwargs: {} },
    { type: "object", properties: PARAMETERS },
    { city: "Oslo", days: 2 },
  ],
  [{ args: [{ city: "Oslo" }], kwargs: {} }, PARAMETERS, { city: "Oslo" }],
  [{ args: [{ lat: 60 }], kwargs: {} }, { place: { type: "object" } }, { place: { lat: 60 } }],
  [{ args: ["-l"] }, { args: { type: "array" } }, { args: ["-l"] }],
  [{ task: "sum", args: [1], kwargs: {} }, PARAMETERS, { task: "sum", args: [1], kwargs: {} }],
])("Python's %j is bound as the function would bind it", (recorded, parameters, bound) => {
  const attributes = {
    "openinference.span.kind": "TOOL",
    "input.value": json(recorded),
    "tool.parameters": json(parameters),
  };
  expect(callsOf(traceOf([span({ attributes })]))[0].arguments).toEqual(bound);
});

test.each([
  ["no row for this lane", "failed"],
  ["3 seats are left, not 4", "failed"],
  ['"Booked"', "returned"],
  ["12.5", "returned"],
  ["true", "returned"],
])("Spring AI's green span with the result %s has %s", (result, ending) => {
  const attributes = { "spring.ai.kind": "tool_call", "spring.ai.tool.call.result": result };
  expect(callsOf(traceOf([span({ attributes })]))).toMatchObject([{ ending }]);
});
