import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { newScope } from "../../../src/base/model/common.ts";
import { inseparableSpans } from "../../../src/calls/model/inseparable.ts";
import {
  agentSpan,
  chatSpan,
  during,
  httpSpan,
  isTold,
  mcpResult,
  mcpSpan,
  proposes,
  replies,
  says,
  thrown,
} from "../../support/agent-spans.ts";
import { span, spanIdOf, START_MS, toolSpan } from "../../support/builders.ts";
import { callsOf, definitionsOf, userTextsOf } from "../../support/calls.ts";
import { traceOf } from "../../support/judged.ts";

const callsIn = (...spans) => callsOf(traceOf(spans));
const namesIn = (...spans) => callsIn(...spans).map(({ name }) => name);
const withId = (id) => ({ "gen_ai.tool.call.id": id });

describe("one logical call", () => {
  test("is made of the framework's span, the MCP client's and the server's", () => {
    const outer = toolSpan("mcp__crm__search", { result: mcpResult({ rows: [] }) });
    const client = mcpSpan("client", "search", { parent: outer, args: { q: "a" } });
    const request = httpSpan(client, 200);
    const server = mcpSpan("server", "search", { parent: request });
    expect(callsIn(outer, client, request, server)).toMatchObject([
      {
        name: "mcp__crm__search",
        spanId: outer.spanId,
        server: "crm",
        arguments: { q: "a" },
        result: { rows: [] },
        members: [outer, client, request, server],
      },
    ]);
  });

  test("takes in an MCP span that ran within it and hangs elsewhere", () => {
    const root = agentSpan();
    const outer = toolSpan("search", { parent: root, ...during(10, 20) });
    const stray = mcpSpan("client", "search", { parent: root, ...during(11, 19) });
    const later = mcpSpan("client", "search", { parent: root, ...during(30, 40) });
    expect(callsIn(root, outer, stray, later).map(({ members }) => members)).toEqual([[outer, stray], [later]]);
  });

  test("is one though two instrumentations each made a span for it", () => {
    const views = ["a", "b"].map((name) =>
      toolSpan("search", { scope: newScope(name), attributes: withId("c1"), ...during(10, 20) }),
    );
    expect(callsIn(views)).toHaveLength(1);
  });

  test("leaves out the calls of a sub-agent, even of the same tool", () => {
    const outer = toolSpan("research", { result: "done" });
    const agent = agentSpan({ parent: outer });
    const inner = toolSpan("research", { parent: agent, ...thrown("Error", "no") });
    expect(callsIn(outer, agent, inner).map(({ ending, members }) => [ending, members])).toEqual([
      ["returned", [outer, agent]],
      ["failed", [inner]],
    ]);
  });

  test("leaves out a call to another tool, and a call to itself with other arguments", () => {
    const outer = toolSpan("walk", { args: { dir: "/" } });
    const inner = [
      toolSpan("walk", { parent: outer, args: { dir: "/a" } }),
      mcpSpan("client", "ls", { parent: outer }),
    ];
    expect(namesIn(outer, inner)).toEqual(["walk", "walk", "ls"]);
  });
});

test.each([
  ["structured content", { ...mcpResult("summary"), structuredContent: { a: 1 } }, { a: 1 }],
  ["JSON in a text block", mcpResult({ a: 1 }), { a: 1 }],
  ["several blocks", { content: [1, 2].map((a) => ({ type: "text", text: `{"a":${a}}` })) }, [{ a: 1 }, { a: 2 }]],
  ["a block with structured content", { type: "text", text: "summary", structuredContent: { a: 1 } }, { a: 1 }],
  ["a wrapped list", { content: [], structuredContent: { result: [1] } }, [1]],
  ["a JSON-RPC response", { jsonrpc: "2.0", id: 1, result: mcpResult({ a: 1 }) }, { a: 1 }],
  ["a tool message", { output: { type: "tool", data: { content: '{"a":1}', tool_call_id: "c" } } }, { a: 1 }],
  ["JSON encoded twice", JSON.stringify({ a: 1 }), { a: 1 }],
  [
    "a Python dict",
    `{'a': True, 'b': "it's", 'c': None, 'd': 'say "x"'}`,
    { a: true, b: "it's", c: null, d: 'say "x"' },
  ],
  ["a long id", '{"id":9007199254740993}', { id: 9007199254740993n }],
  ["a page of records", { content: [{ type: "claim" }], total: 1 }, { content: [{ type: "claim" }], total: 1 }],
  ["a record with a result field", { result: "pass", score: 3 }, { result: "pass", score: 3 }],
])("the result is read from %s", (_what, result, expected) => {
  expect(callsIn(toolSpan("get", { result }))[0].result).toEqual(expected);
});

test("hints are read from any of a call's spans, however the SDK typed them", () => {
  const outer = toolSpan("get", {
    attributes: { "spanward.hint.fields_requested": '["a", "b"]', "spanward.hint.outcome": "maybe" },
  });
  const attributes = { "spanward.hint.data_age_seconds": "90", "spanward.hint.side_effect": "None" };
  const [call] = callsIn(outer, mcpSpan("server", "get", { parent: outer, attributes }));
  expect(call.hints).toEqual({ fieldsRequested: ["a", "b"], dataAgeSeconds: 90, sideEffect: "none" });
});

test("evaluation results on a call are read", () => {
  const attributes = { "gen_ai.evaluation.name": "outcome", "gen_ai.evaluation.score.value": 1n };
  const [call] = callsIn(
    toolSpan("get", { events: [{ name: "gen_ai.evaluation.result", attributes }], ...during(0, 5) }),
  );
  expect(call.evaluations).toEqual([{ name: "outcome", score: 1, timeMs: START_MS + 5 }]);
});

describe("the conversation", () => {
  const ASKED = says("Find Jane");
  const turns = (root, ...messages) => [
    chatSpan(root, [ASKED], [messages[0]], during(1, 5)),
    chatSpan(root, [ASKED, ...messages], [replies("Done")], during(50, 55)),
  ];

  test("gives a span with no payloads its arguments and its error", () => {
    const root = agentSpan();
    const call = toolSpan("find", { parent: root, attributes: withId("c1"), ...during(10, 20) });
    const chats = turns(root, proposes("c1", "find", { q: "Jane" }), isTold("c1", "Error: fetch failed"));
    expect(callsIn(root, call, chats)).toMatchObject([{ arguments: { q: "Jane" }, ending: "failed" }]);
  });

  test("reveals a call with no span, once, on the turn that was told of it", () => {
    const root = agentSpan();
    const history = [proposes("c1", "find"), isTold("c1", { id: 7 })];
    const chats = turns(root, ...history);
    const later = chatSpan(root, [ASKED, ...history, replies("Done"), says("Thanks")], [], during(60, 65));
    const calls = callsIn(root, chats, later);
    expect(calls).toMatchObject([{ name: "find", result: { id: 7 }, modelCallId: "c1", span: chats[1], members: [] }]);
    expect(chats[1].events).toMatchObject([{ name: "spanward.call", attributes: calls[0].attributes }]);
  });

  test("does not count the calls of earlier traces that its history repeats", () => {
    const root = agentSpan();
    const history = [ASKED, proposes("old", "find"), isTold("old", "Error: no"), replies("Sorry"), says("Again")];
    expect(callsIn(root, chatSpan(root, history, [replies("No")]))).toEqual([]);
  });

  test("keeps calls apart when the model gives each the same id", () => {
    const root = agentSpan();
    const [first, second] = [1, 2].map((page) => proposes("call_0", "find", { page }));
    const history = [ASKED, first, isTold("call_0", "Error: fetch failed"), second, isTold("call_0", { id: 7 })];
    const spans = [
      chatSpan(root, history.slice(0, 1), [first], during(1, 5)),
      toolSpan("find", { parent: root, attributes: withId("call_0"), ...during(10, 15) }),
      chatSpan(root, history.slice(0, 3), [second], during(20, 25)),
      toolSpan("find", { parent: root, attributes: withId("call_0"), ...during(30, 35) }),
      chatSpan(root, history, [], during(40, 45)),
    ];
    expect(callsIn(root, spans)).toMatchObject([
      { arguments: { page: 1 }, ending: "failed" },
      { arguments: { page: 2 }, ending: "returned" },
    ]);
  });

  test("joins parallel calls that have no id by their arguments", () => {
    const root = agentSpan();
    const both = ["a", "b"].map((q) => proposes(q, "find", { q }));
    const chats = [
      chatSpan(root, [ASKED], both, during(1, 5)),
      chatSpan(root, [ASKED, ...both, isTold("a", { id: "A" }), isTold("b", { id: "B" })], [], during(50, 55)),
    ];
    const spans = ["b", "a"].map((q, i) => toolSpan("find", { parent: root, args: { q }, ...during(10 + i, 20) }));
    expect(callsIn(root, chats, spans).map(({ result }) => result.id)).toEqual(["B", "A"]);
  });

  test("counts a proposal once when two instrumentations give it different ids", () => {
    const root = agentSpan();
    const outer = chatSpan(root, [ASKED], [proposes("c1", "find", { q: 1 })], during(1, 8));
    const inner = chatSpan(outer, [ASKED], [proposes("find_0", "find", { q: 1 })], during(2, 7));
    const call = toolSpan("find", { parent: root, attributes: withId("c1"), ...during(10, 20) });
    expect(callsIn(root, outer, inner, call)).toHaveLength(1);
  });

  test("matches responses that have no id by their order", () => {
    const root = agentSpan();
    const both = [proposes(undefined, "find"), proposes(undefined, "count")];
    const told = ['{"id":7}', "Error: fetch failed"].map((content) => ({ role: "tool", content }));
    const chats = [
      chatSpan(root, [ASKED], both, during(1, 5)),
      chatSpan(root, [ASKED, ...both, ...told], [], during(9, 12)),
    ];
    expect(callsIn(root, chats)).toMatchObject([
      { name: "find", result: { id: 7 } },
      { name: "count", ending: "failed" },
    ]);
  });

  test("reveals a call that only the framework's refusal names", () => {
    const root = agentSpan();
    const told = ["42", "Error: lookup is not a valid tool, try one of [find]."].map((content) => ({
      role: "tool",
      content,
    }));
    expect(callsIn(root, chatSpan(root, [ASKED, ...told], []))).toMatchObject([{ name: "lookup", ending: "failed" }]);
  });

  test("says so when a proposal got no answer", () => {
    const root = agentSpan();
    expect(callsIn(root, chatSpan(root, [ASKED], [proposes("c1", "find")]))).toMatchObject([{ ending: "unanswered" }]);
  });

  test.each([
    [
      "OpenAI",
      { role: "assistant", tool_calls: [{ id: "c", function: { name: "find", arguments: '{"q":1}' } }] },
      { role: "tool", tool_call_id: "c", content: '{"id":7}' },
    ],
    [
      "OpenAI Responses",
      { type: "function_call", id: "item", call_id: "c", name: "find", arguments: '{"q":1}' },
      { type: "function_call_output", call_id: "c", output: '{"id":7}' },
    ],
    [
      "Anthropic",
      { role: "assistant", content: [{ type: "tool_use", id: "c", name: "find", input: { q: 1 } }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "c", content: '{"id":7}' }] },
    ],
    [
      "Gemini",
      { role: "model", parts: [{ functionCall: { name: "find", args: { q: 1 } } }] },
      { role: "user", parts: [{ functionResponse: { name: "find", response: { id: 7 } } }] },
    ],
    [
      "Bedrock",
      { role: "assistant", content: [{ toolUse: { toolUseId: "c", name: "find", input: { q: 1 } } }] },
      { role: "user", content: [{ toolResult: { toolUseId: "c", content: [{ json: { id: 7 } }] } }] },
    ],
    [
      "Genkit",
      { role: "model", content: [{ toolRequest: { ref: "c", name: "find", input: { q: 1 } } }] },
      { role: "tool", content: [{ toolResponse: { ref: "c", name: "find", output: { id: 7 } } }] },
    ],
  ])("is read in the shape of %s", (_api, proposal, response) => {
    const root = agentSpan();
    const trace = traceOf([root, turns(root, proposal, response)]);
    expect(callsOf(trace)).toMatchObject([{ name: "find", arguments: { q: 1 }, result: { id: 7 } }]);
    expect(userTextsOf(trace)).toEqual([{ text: "Find Jane", atMs: START_MS + 1 }]);
  });

  test("does not take what a model told its sub-agent, or a history that was cut off, for the user's words", () => {
    const call = toolSpan("delegate");
    const cut = span({
      attributes: { "gen_ai.input.messages": JSON.stringify([ASKED, isTold("c", "x")]).slice(0, -9) },
    });
    expect(userTextsOf(traceOf([call, chatSpan(call, [says("Look up C-77")], []), cut]))).toEqual([]);
  });

  test("gives each call the definition that was in force when it ran", () => {
    const root = agentSpan();
    const schemas = ["a", "b"].map((field) => ({ type: "object", required: [field] }));
    const spans = schemas.flatMap((parameters, i) => [
      chatSpan(root, [], [], { tools: [{ name: "find", parameters }], ...during(20 * i, 20 * i + 5) }),
      toolSpan("find", { parent: root, ...during(20 * i + 10, 20 * i + 15) }),
    ]);
    const trace = traceOf([root, spans]);
    expect(callsOf(trace).map(({ definition }) => definition.inputSchema)).toEqual(schemas);
    expect([...definitionsOf(trace)]).toEqual([["find", { inputSchema: schemas[1] }]]);
  });
});

describe("awkward traces", () => {
  test("a cycle of parents still gives its call", () => {
    const call = toolSpan("a", { spanId: spanIdOf(1), parentSpanId: spanIdOf(2) });
    const spans = [
      call,
      span({ spanId: spanIdOf(2), parent: call }),
      toolSpan("b", { spanId: spanIdOf(3), parentSpanId: spanIdOf(3) }),
    ];
    expect(namesIn(spans)).toEqual(["a", "b"]);
    expect(inseparableSpans(spans).flat()).toHaveLength(3);
  });

  test("a chain of 10,000 nested calls gives them all", () => {
    const spans = [];
    for (let i = 0; i < 10_000; i++) spans.push(toolSpan(`step${i}`, { parent: spans.at(-1) }));
    expect(callsIn(spans)).toHaveLength(10_000);
    expect(inseparableSpans(spans)).toHaveLength(1);
  });

  test("no JSON in a payload or a history makes it throw", () => {
    const keys = [
      "role",
      "type",
      "content",
      "parts",
      "name",
      "id",
      "tool_calls",
      "function",
      "result",
      "error",
      "isError",
      "tools",
      "__proto__",
      "constructor",
    ];
    const words = [
      "user",
      "tool",
      "text",
      "tool_call",
      "tool_call_response",
      "tool_result",
      "__proto__",
      "{'a",
      "Error: x",
    ];
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(...words, null, true, 7),
        fc.array(tie("json"), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom(...keys), tie("json"), { maxKeys: 5 }),
      ),
    }));
    const property = fc.property(json, json, json, (a, b, c) => {
      const root = agentSpan();
      const calls = callsIn(
        root,
        chatSpan(root, a, b, { tools: c }),
        toolSpan("get", { parent: root, args: b, result: c }),
      );
      expect(calls.filter(({ members }) => members.length > 0)).toHaveLength(1);
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });

  test("a flattened key cannot reach a prototype", () => {
    const attributes = { "openinference.span.kind": "LLM", "llm.input_messages.0.__proto__.polluted": "yes" };
    expect(callsIn(span({ attributes }))).toEqual([]);
    expect({}.polluted).toBeUndefined();
  });
});

test("a call's spans are inseparable, and other spans go alone", () => {
  const root = agentSpan();
  const call = toolSpan("get", { parent: root });
  const [request, chat] = [httpSpan(call, 200), chatSpan(root, [], [])];
  expect(inseparableSpans([request, root, call, chat])).toEqual([[root], [call, request], [chat]]);
});
