import { describe, expect, test } from "@jest/globals";
import { FlatList } from "../../../src/calls/dialects/flattened.ts";
import { History } from "../../../src/calls/model/history.ts";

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
  const history = new History();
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
    const whole = new History().start(record([asked, proposed, told]));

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

test("a request that offers another tool is read anew", () => {
  const tools = [tool("get_order"), tool("refund")];

  expect(extended(request([asked]), request([asked], tools))).toBeUndefined();
  expect(extended(request([asked]), request([asked, proposed], tools))).toBeUndefined();
});
