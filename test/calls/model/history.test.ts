import { describe, expect, test } from "@jest/globals";
import { FlatList } from "../../../src/calls/dialects/flattened.ts";
import { MessageHistory } from "../../../src/calls/model/history.ts";

const asked = { role: "user", content: "Where is order 7?" };
const proposed = { role: "assistant", tool_calls: [{ id: "c1", function: { name: "get_order", arguments: "{}" } }] };
const told = { role: "tool", tool_call_id: "c1", content: "sent" };
const tool = (name) => ({ type: "function", name, parameters: { type: "object" } });

function flattened(value, key = "messages", list = new FlatList("messages.")) {
  if (typeof value !== "object") list.add(key, value);
  else for (const [step, item] of Object.entries(value)) flattened(item, `${key}.${step}`, list);
  return list;
}

const request = (messages, tools = [tool("get_order")]) => JSON.stringify({ model: "m", messages, tools });

function extended(first, second) {
  const history = new MessageHistory();
  history.start(first);
  return history.extend(second);
}

describe.each([
  ["a JSON list", (messages) => JSON.stringify(messages)],
  ["a list as Python prints it", (messages) => JSON.stringify(messages).replaceAll('"', "'").replaceAll(",", ", ")],
  ["a whole request", request],
  ["flattened attributes", (messages) => flattened(messages)],
])("a history that is recorded as %s", (_form, record) => {
  test("is read only where it has grown, with the same result", () => {
    const whole = new MessageHistory().start(record([asked, proposed, told]));

    expect(whole.map(({ utterance }) => utterance.kind)).toEqual(["user", "proposal", "response"]);
    expect(extended(record([asked]), record([asked, proposed, told]))).toEqual(whole.slice(1));
    expect(extended(record([asked]), record([asked]))).toEqual([]);
  });

  test.each([
    ["an earlier message changed", [{ ...asked, content: "Where is order 8?" }, proposed, told]],
    ["the last message grew", [asked, { ...proposed, tool_calls: [...proposed.tool_calls, { id: "c2", name: "b" }] }]],
    ["a message was dropped", [asked]],
  ])("is another one where %s", (_change, messages) => {
    expect(extended(record([asked, proposed]), record(messages))).toBeUndefined();
  });
});

describe("a list that grows elsewhere in a request adds no message", () => {
  const rows = (count) => Array.from({ length: count }, (_, at) => ({ role: "user", content: `Pay account ${at}` }));
  const printed = (count) => JSON.stringify(rows(count)).replaceAll('"', "'");

  test.each([
    ["examples beside the messages", (count) => JSON.stringify({ messages: [asked], examples: rows(count) })],
    ["the rows of a result", (count) => request([asked, proposed, { ...told, content: rows(count) }])],
    ["rows that a result prints", (count) => JSON.stringify([asked, proposed, { ...told, content: printed(count) }])],
    ["a list that is read before another", (count) => JSON.stringify({ messages: rows(count), input: "Go on" })],
    ["a list in plain words", (count) => `Look at [${[1, 2].slice(0, count)}]`],
  ])("%s", (_list, record) => {
    expect(extended(record(1), record(2))).toBeUndefined();
  });
});

test("a request whose items have no role is also read only where it has grown", () => {
  const input = [asked, { type: "function_call", call_id: "c1", name: "get_order", arguments: "{}" }];
  const [first, second] = [input.slice(0, 1), input].map((items) => JSON.stringify({ input: items, model: "m" }));

  expect(extended(first, second)).toEqual(new MessageHistory().start(second).slice(1));
});

test("a request that offers another tool is read anew", () => {
  const tools = [tool("get_order"), tool("refund")];

  expect(extended(request([asked]), request([asked], tools))).toBeUndefined();
  expect(extended(request([asked]), request([asked, proposed], tools))).toBeUndefined();
});
