import { describe, expect, test } from "@jest/globals";
import { normalizeGenai } from "../../processors/normalize-genai/index.ts";
import { mcpResult } from "../support/agent-spans.ts";
import { logRecord, logs, span, traces } from "../support/builders.ts";
import { corpusSources } from "../support/corpus.ts";
import { judge } from "../support/judged.ts";
import { runPipeline } from "../support/pipeline.ts";

async function normalized(fields, settings = {}) {
  const { spans } = await runPipeline({ processors: [[normalizeGenai, settings]], batches: [traces(span(fields))] });
  return Object.fromEntries(spans[0].attributes);
}

const CHAT = {
  "gen_ai.operation.name": "chat",
  "gen_ai.request.model": "m1",
  "gen_ai.usage.input_tokens": 25n,
  "gen_ai.usage.output_tokens": 4n,
};

test.each([
  {
    "openinference.span.kind": "LLM",
    "llm.model_name": "m1",
    "llm.token_count.prompt": 25n,
    "llm.token_count.completion": 4n,
  },
  {
    "ai.operationId": "ai.generateText.doGenerate",
    "ai.model.id": "m1",
    "ai.usage.promptTokens": 25,
    "ai.usage.completionTokens": "4",
  },
  {
    "langfuse.observation.type": "generation",
    "langfuse.observation.model.name": "m1",
    "langfuse.observation.usage_details": '{"input":25,"output":4}',
  },
  {
    "llm.request.type": "chat",
    "gen_ai.request.model": "m1",
    "gen_ai.usage.prompt_tokens": 25n,
    "gen_ai.usage.completion_tokens": 4n,
  },
])("a model call gets its operation, model and token counts (%#)", async (attributes) => {
  expect(await normalized({ attributes })).toMatchObject({ ...attributes, ...CHAT });
});

test.each([
  { "ai.operationId": "ai.generateText", "ai.usage.inputTokens": 25n },
  { "ai.operationId": "ai.embed", "ai.usage.tokens": 25n },
  { "openinference.span.kind": "CHAIN", "llm.token_count.prompt": 25n },
  { "gen_ai.operation.name": "invoke_agent", "gen_ai.usage.prompt_tokens": 25n },
])("a span that only wraps model calls gets no token counts (%#)", async (attributes) => {
  expect(await normalized({ attributes })).not.toHaveProperty(["gen_ai.usage.input_tokens"]);
});

test.each([
  ["az.ai.openai", "azure.ai.openai"],
  ["openai.chat", "openai"],
  ["constructor", "constructor"],
])("the provider %s becomes %s", async (system, provider) => {
  expect((await normalized({ attributes: { "gen_ai.system": system } }))["gen_ai.provider.name"]).toBe(provider);
});

test("an MCP method is read from the span's name", async () => {
  expect((await normalized({ name: "tools/list.mcp" }))["mcp.method.name"]).toBe("tools/list");
});

test("a count that is no number is not copied, and a plain span is left alone", async () => {
  const attributes = { "llm.token_count.prompt": NaN, "http.request.method": "GET", model: "sedan" };
  expect(await normalized({ attributes })).toEqual(attributes);
});

test("a coding agent's log record gets the tool's name", async () => {
  const record = logRecord({ body: "claude_code.tool_result", attributes: { tool_name: "Bash" } });
  const out = await runPipeline({ processors: [normalizeGenai], batches: [logs(record)] });
  expect(out.logs[0].attributes.get("gen_ai.tool.name")).toBe("Bash");
});

test("on the captures it overwrites nothing, and a second pass changes nothing", async () => {
  const batches = corpusSources().flatMap((source) => source.batches().filter(({ signal }) => signal === "traces"));
  const sent = batches.flatMap(({ items }) => items);
  const once = await runPipeline({ processors: [normalizeGenai], batches });
  const twice = await runPipeline({ processors: [normalizeGenai], batches: [traces(once.spans)] });
  const entriesOf = (spans) => spans.map(({ attributes }) => [...attributes].join());
  const kept = once.spans.map(({ attributes }, i) => ({
    attributes: [...attributes].slice(0, sent[i].attributes.size),
  }));
  expect(entriesOf(kept)).toEqual(entriesOf(sent));
  expect(entriesOf(twice.spans)).toEqual(entriesOf(once.spans));
});

describe("a user's own shapes", () => {
  const settings = {
    tool_spans: [
      {
        span_name: "myapp.tool.<name>",
        arguments: "myapp.tool.args_json",
        result: ["myapp.tool.result_json", "myapp.tool.output"],
        server: "myapp.backend",
        error_message: "myapp.tool.problem",
        failed_when: { "myapp.tool.ok": false },
      },
      { when: { "myapp.kind": "act*" }, name: "myapp.action" },
    ],
    attributes: { "gen_ai.usage.input_tokens": "myapp.tokens_in" },
  };

  test("get the standard keys", async () => {
    const attributes = { "myapp.tool.args_json": '{"q":1}', "myapp.tokens_in": "12" };
    expect(await normalized({ name: "myapp.tool.find", attributes }, settings)).toMatchObject({
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "find",
      "gen_ai.tool.call.arguments": '{"q":1}',
      "gen_ai.usage.input_tokens": 12n,
    });
  });

  test("may be read from a key with an index, or from one that was just added", async () => {
    const attributes = { "gen_ai.request.model": "myapp.models.0.id", "gen_ai.response.model": "gen_ai.request.model" };
    expect(await normalized({ attributes: { "myapp.models.0.id": "m" } }, { attributes })).toMatchObject({
      "gen_ai.request.model": "m",
      "gen_ai.response.model": "m",
    });
  });

  test("are judged like any other call", async () => {
    const spans = [
      span({ name: "myapp.tool.a", attributes: { "myapp.tool.output": JSON.stringify(mcpResult("No", true)) } }),
      span({
        name: "myapp.tool.b",
        attributes: { "myapp.tool.ok": false, "myapp.tool.problem": "HTTP 503", "myapp.backend": "crm" },
      }),
      span({ attributes: { "myapp.kind": "action", "myapp.action": "c" } }),
      span({ name: "myapp.plan", attributes: { "myapp.kind": "thought", "myapp.action": "d" } }),
    ];
    expect(await judge(spans, { before: [[normalizeGenai, settings]] })).toMatchObject([
      { tool: "a", failed: "execution" },
      { tool: "b", failed: "transport", server: "crm" },
      { tool: "c", state: "unverified" },
    ]);
  });

  test.each([
    [{ tool_spans: [{ name: "myapp.action" }] }, /span_name or when/],
    [{ tool_spans: [{ span_name: "myapp.tool.*" }] }, /where the tool's name is/],
    [{ tool_spans: [{ span_name: "*.tool.<name>" }] }, /not both/],
    [{ attributes: { "myapp.model": "gen_ai.request.model" } }, /standard key on the left/],
  ])("a mistake in them is named (%#)", async (mistaken, problem) => {
    await expect(normalized({}, mistaken)).rejects.toThrow(problem);
  });
});
