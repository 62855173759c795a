import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { stringify } from "yaml";
import { parseEmbedded } from "../../../src/calls/dialects/embedded.ts";
import { unwrapResult } from "../../../src/calls/results/envelopes.ts";
import { readData } from "../../../src/calls/results/read-data.ts";

test.each([
  ['\ufeff {"id": 9007199254740993}\r\n', { id: 9007199254740993n }],
  [`{'a': (1, -2.5e-07), "it's": [None, True], 3: {'x'}}`, { a: [1, -2.5e-7], "it's": [null, true], 3: ["x"] }],
  [String.raw`['caf\xe9 \u2603 \U0001f600\n', b'a\'b\\']`, ["café ☃ 😀\n", "a'b\\"]],
  [
    "Order(total=Decimal('1.50'), on=datetime.date(2025, 1, 31), state=<State.OPEN: 'open'>)",
    { total: "1.50", on: "datetime.date(2025, 1, 31)", state: "open" },
  ],
  ["id=7 tags=['a'] note=None", { id: 7, tags: ["a"], note: null }],
  [
    "id: '7'\r\naccount: 0789\r\npaid: false\r\nto:\r\n- a@b.c",
    { id: "7", account: "0789", paid: false, to: ["a@b.c"] },
  ],
  [
    "- id: 1\n  note: 'two\n\n    lines'\n- id: 2\n  note: null",
    [
      { id: 1, note: "two\nlines" },
      { id: 2, note: null },
    ],
  ],
  ["- general\n- random", ["general", "random"]],
])("reads %j as data", (text, data) => {
  expect(readData(text)).toEqual(data);
});

test.each([
  "Note: the shop is closed\nReason: holiday",
  "error: pathspec 'x' did not match",
  "warning: one\nwarning: two",
  "note: a sentence that\n  goes on",
  "title: Order #12\nstate: open",
  "a: &x [*x]\nb: 1",
  "- buy milk\n- call the bank",
  "level=error msg=down",
  "x=1",
  "ValueError('no')",
  "[INFO] started",
  "(see above)",
  "{'cut': 'of",
  `${"[".repeat(50_000)}'a'${"]".repeat(50_000)}`,
  `a: 1\nb: ${"[".repeat(20_000)}${"]".repeat(20_000)}`,
  `a: 1\nb: ${"x".repeat(200_000)}`,
])("leaves text %# as it is", (text) => {
  expect(readData(text)).toBe(text);
});

test("records come back from their YAML", () => {
  const record = fc.record({ id: fc.integer(), note: fc.string(), tags: fc.array(fc.stringMatching(/^\w+$/)) });
  const comesBack = (records) => expect(readData(stringify(records))).toEqual(records);
  fc.assert(fc.property(fc.array(record, { minLength: 1, maxLength: 3 }), comesBack), { seed: 1 });
});

const mcp = (text, more = {}) => ({ content: [{ type: "text", text }], isError: false, ...more });

test("an error flag counts at any depth of envelope", () => {
  const inner = JSON.stringify(mcp("no browser", { isError: true }));
  const printed = `meta=None content=[TextContent(type='text', text='${inner}', annotations=None)] isError=False`;

  expect(unwrapResult(printed)).toMatchObject({ value: "no browser", flag: "tool_error" });
});

test("structured content is unwrapped only where it just holds the text", () => {
  expect(unwrapResult(mcp('{"id":1}', { structuredContent: { content: '{"id":1}' } })).value).toEqual({ id: 1 });
  expect(unwrapResult(mcp("Found one", { structuredContent: { id: "a" } })).value).toEqual({ id: "a" });
});

test("arguments may mix Python's quotes with JSON's literals, as models do", () => {
  expect(parseEmbedded("{'rush': true, 'gift': False, 'note': null}")).toEqual({ rush: true, gift: false, note: null });
  expect(parseEmbedded("{'rush': maybe}")).toBe("{'rush': maybe}");
});

test("arguments and messages in Python's printed form are read as results are", () => {
  const printed = "{'due': datetime.date(2025, 1, 31), 'ids': (1, 2), 'rush': True, 'note': 'it\\'s'}";

  expect(parseEmbedded(printed)).toEqual({ due: "datetime.date(2025, 1, 31)", ids: [1, 2], rush: true, note: "it's" });
  expect(parseEmbedded("('tis the season)")).toBe("('tis the season)");
});
