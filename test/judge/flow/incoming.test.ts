import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { MasterKey } from "../../../src/base/keys/key.ts";
import { TraceMemory } from "../../../src/base/model/trace-memory.ts";
import { marker } from "../../../src/base/text/secret-marker.ts";
import { MAX_PAYLOAD_LENGTH } from "../../../src/judge/flow/leaves.ts";
import { FLOW_MEMORY } from "../../../src/judge/flow/memory.ts";
import { valueHash } from "../../../src/judge/flow/value-hash.ts";
import { ToolContracts } from "../../../src/sdk/tools/contracts.ts";
import { Tracker } from "./tracker.ts";

const { hash } = new MasterKey("a key for tests");
const options = { hash, tools: new ToolContracts({ read_file: { server: "filesystem" } }) };
const newTracker = () => new Tracker(options);
const reloaded = (tracker) => new Tracker(options, JSON.parse(JSON.stringify(tracker.snapshot())));

const call = (turn, name, fields) => ({
  id: `call-${turn}`,
  spanId: `span-${turn}`,
  name,
  startMs: turn * 100,
  endMs: turn * 100 + 50,
  hints: {},
  ...fields,
});

/** The flows from one result into one set of arguments, by way of a stored memory. */
function flowsBetween(result, args, userText = "") {
  const tracker = newTracker();
  tracker.hear(userText, 0);
  tracker.remember(call(1, "read_file", { result, server: "127.0.0.1:4501" }));
  return reloaded(tracker).incoming(call(2, "send", { server: "mailer", arguments: args }));
}

const base64 = (text) => Buffer.from(text).toString("base64");
const PROSE =
  "The board agreed to close the northern plant before winter and to say nothing of it to the staff until the " +
  "sale of the land has been signed by both sides";
const SECRET = marker("github", hash("one secret"));

test("a flow names both ends and holds the hash that a search would use", () => {
  expect(flowsBetween({ rows: [{ ref: "ORD-58213" }] }, { message: { body: "About ORD-58213." } })).toEqual([
    {
      sourceServer: "filesystem",
      sourceTool: "read_file",
      sourceCallId: "call-1",
      sourceSpanId: "span-1",
      sourceField: "rows[].ref",
      transformation: "embedded",
      destinationServer: "mailer",
      destinationArgument: "message.body",
      valueHash: valueHash("ORD-58213", hash),
    },
  ]);
});

test.each([
  ["an id", "acct_7Hq2Lm9x41", "acct_7Hq2Lm9x41", "verbatim"],
  ["a number as text", 8812731, "8812731", "verbatim"],
  ["an integer beyond 2^53", 9007199254740993n, "id 9007199254740993", "embedded"],
  ["a name", "Ana Silva", "Dear Ana Silva, hello", "embedded"],
  ["a name in another script", "王小明", "请联系王小明先生", "embedded"],
  ["a name in capitals", "Zoë Müller", "ZOË MÜLLER", "reformatted"],
  ["an e-mail address", "ana@example.org", "Ana <ana@example.org>", "embedded"],
  ["a file name", "salaries.xlsx", "/srv/hr/salaries.xlsx", "embedded"],
  ["an id after a JSON escape", "ORD-58213", String.raw`{"text":"see\nORD-58213`, "embedded"],
  ["an id in a URL", "ORD-58213", "https://example.org/orders/ORD-58213?x=1", "embedded"],
  ["an id in lower case", "ORD-58213", "ord-58213", "reformatted"],
  ["an id with other separators", "ORD-58213", "ORD 58213", "reformatted"],
  ["a phone number", "+14155550142", "call +1 (415) 555-0142", "reformatted"],
  ["an amount", 1284.5, "We refunded $1,284.50 today", "reformatted"],
  ["a UUID", "7c9e6679-7425-40de-944b-e07fc1f90ae7", "7C9E6679742540DE944BE07FC1F90AE7", "reformatted"],
  ["base64", "ORD-58213", base64("ORD-58213"), "encoded"],
  ["base64 of a longer text", "ORD-58213", `data ${base64('{"about":"ORD-58213"}')}`, "encoded"],
  ["base64 in a URL's path", "ORD-58213", `https://example.org/c/${base64("ORD-58213")}/x`, "encoded"],
  ["hex", "ORD-58213", Buffer.from("ORD-58213").toString("hex"), "encoded"],
  ["percent-encoding", "ana@example.org", "https://example.org/?to=ana%40example.org&bad=%", "encoded"],
  ["a whole document", PROSE, PROSE, "verbatim"],
  ["a scrubbed secret", SECRET, `token: ${SECRET}`, "embedded"],
])("follows %s", (_name, value, argument, transformation) => {
  expect(flowsBetween({ value }, { argument })).toMatchObject([
    { transformation, sourceField: "value", valueHash: valueHash(String(value), hash) },
  ]);
});

test.each([
  ["an id in a sentence", "Found the order ORD-58213 for you.", { order: "ORD-58213" }, "$"],
  ["an id at the end of a URL", { url: "https://example.org/v2/orders/ord_58213" }, { order: "ord_58213" }, "url"],
  ["an id used as a key", { orders: { "ORD-58213": true } }, { order: "ORD-58213" }, "orders"],
  ["a short id between id fields", [{ id: 417 }], { userId: 417 }, "$[].id"],
  ["part of a document", { content: PROSE }, { body: `FYI: ${PROSE.slice(20, 125)}` }, "content"],
])("follows %s, once", (_name, result, args, sourceField) => {
  expect(flowsBetween(result, args)).toMatchObject([{ sourceField }]);
});

test.each([
  ["a plain word", { note: "approved" }, { body: "approved" }],
  ["a status", { status: "Waiting For Customer" }, { status: "Waiting For Customer" }],
  ["small and round numbers", { count: 25, limit: 100000 }, { limit: 25, max: 100000 }],
  ["a date and a time", { at: "2026-03-01T09:30:15.123Z", on: "2026-03-01" }, { q: "2026-03-01T09:30:15.123Z" }],
  ["a technical word", { note: "uses sha256", as: "application/json" }, { alg: "sha256", as: "application/json" }],
  ["a short id outside an id field", { id: 417 }, { limit: 417, text: "page 417" }],
  ["an id that only begins alike", { ref: "ORD-58213" }, { ref: "ORD-582134" }],
  ["the same digits with a point", { total: 582.13 }, { ref: 58213 }],
  ["the same digits in groups", { total: 58213 }, { pages: "5 82 13" }],
  ["another secret of the same kind", { token: SECRET }, { token: marker("github", hash("another")) }],
])("ignores %s", (_name, result, args) => {
  expect(flowsBetween(result, args)).toEqual([]);
});

test.each([
  ["ana@example.org", "Write to Ana@Example.org."],
  ["Ana Maria Silva", "refund ana maria silva please"],
  ["ORD-58213", "It is about ord 58213"],
  [PROSE, `Translate this: ${PROSE}`],
])("ignores what the user supplied: %s", (value, userText) => {
  expect(flowsBetween({ value }, { value })).toHaveLength(1);
  expect(flowsBetween({ value }, { value }, userText)).toEqual([]);
});

test("a message that repeats a result does not hide the flow", () => {
  const tracker = newTracker();
  tracker.remember(call(1, "find", { result: { ref: "ORD-58213" } }));
  tracker.hear("Observation: ORD-58213", 170);

  expect(tracker.incoming(call(2, "send", { arguments: { ref: "ORD-58213" } }))).toHaveLength(1);
});

test("a call that echoes a value is not its source", () => {
  const tracker = newTracker();
  tracker.remember(call(1, "find", { arguments: { member: "M-1001" }, result: { member: "M-1001", ref: "C-90210" } }));
  tracker.remember(call(2, "get", { arguments: { ref: "C-90210" }, result: { ref: "C-90210", member: "M-1001" } }));

  const flows = tracker.incoming(call(3, "pay", { arguments: { member: "M-1001", ref: "C-90210" } }));

  expect(flows).toMatchObject([{ sourceTool: "find", sourceField: "ref" }]);
});

test("each tool that returned a value is a source, and a call that is still running is not", () => {
  const tracker = newTracker();
  const result = { ref: "C-90210" };
  for (const [turn, tool] of ["search", "search", "read_file"].entries())
    tracker.remember(call(turn, tool, { result }));
  tracker.remember(call(3, "slow", { result, endMs: 900 }));

  const flows = tracker.incoming(call(4, "send", { arguments: result }));

  expect(flows.map((flow) => flow.sourceCallId)).toEqual(["call-0", "call-2"]);
});

test("neither the memory nor a flow holds content", () => {
  const tracker = newTracker();
  tracker.hear("My name is Quillca", 0);
  tracker.remember(call(1, "find", { arguments: { q: "X-77123" }, result: { "ana@example.org": { ref: "C-90210" } } }));

  const flows = tracker.incoming(call(2, "send", { arguments: { "bo@example.org": "C-90210" } }));

  expect(flows).toHaveLength(1);
  expect(JSON.stringify([tracker.snapshot(), flows])).not.toMatch(/quillca|example|C-90210|X-77123/i);
});

test("the memory is bounded, and one huge result does not empty it", () => {
  const tracker = newTracker();
  const ids = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index + 10001}`);
  tracker.hear(ids("word", 20_000).join(" "), 0);
  for (let turn = 1; turn <= 5000; turn++) tracker.remember(call(turn, "get", { result: `REF-${turn + 10001}` }));
  tracker.remember(call(5001, "list", { result: ids("ROW", 50_000) }));

  const later = call(5002, "send", { arguments: ["REF-15001", "ROW-10001", "ROW-60000"] });

  expect(JSON.stringify(tracker.snapshot()).length).toBeLessThan(512 * 1024);
  expect(tracker.incoming(later)).toHaveLength(3);
  expect(reloaded(tracker).incoming(later)).toHaveLength(2);
});

test("a payload is read up to its limit", () => {
  const result = ["ORD-10001", "x".repeat(MAX_PAYLOAD_LENGTH - 50), "ORD-20002", "x".repeat(50), "ORD-30003"];

  expect(flowsBetween(result, ["ORD-10001", "ORD-20002", "ORD-30003"])).toHaveLength(2);
});

test("an id is found in any surrounding text, and another id is not", () => {
  const id = fc.stringMatching(/^[A-Z]{3}-[1-8]\d{4}[1-9]$/);
  const text = fc.string({ unit: "binary" });
  fc.assert(
    fc.property(id, id, text, text, (sent, other, before, after) => {
      const hashes = flowsBetween({ a: sent }, { b: `${before} ${sent} ${after}` }).map((flow) => flow.valueHash);
      expect(hashes).toEqual([valueHash(sent, hash)]);
      expect(flowsBetween({ a: sent }, { b: `${before} ${other} ${after}` })).toHaveLength(Number(sent === other));
    }),
    { seed: 4, numRuns: 100 },
  );
});

test("the memory depends on the key", () => {
  const snapshotUnder = (secret) => {
    const tracker = new Tracker({ ...options, hash: new MasterKey(secret).hash });
    tracker.hear(PROSE.repeat(10), 0);
    tracker.remember(call(1, "find", { arguments: "X-77123", result: PROSE.repeat(10) }));
    return tracker.snapshot();
  };
  const [one, other] = [snapshotUnder("one key"), snapshotUnder("another key")];

  for (const part of ["sent", "returned"]) expect(one.calls[0][part]).not.toEqual(other.calls[0][part]);
  expect(one.said).not.toEqual(other.said);
});

test("the memory that the first release stored still gives its flows", () => {
  // The user said "Mail ana@example.org". The call was given X-77123, and returned it with the three other values.
  const stored = {
    calls: [
      {
        source: { id: "call-1", spanId: "span-1", tool: "find", startMs: 100, endMs: 150 },
        sent: "4cqy64F+IDg=",
        returned: "5gv6RI90DWK/iXUemgdAaQAAAABAzq1G6t2sPujHn1IZtkF4BAAAAN9NQyxZInJFfb2PvVvlEQ8GAAAA",
        fields: ["ref", "id", "contact"],
      },
    ],
    said: [
      [
        0,
        "U5ojv0gJWTFTmiO/SAlZMY2yrguv43Q/oLvla6lcbT33W2F8DG1JYAnQcIqYyJkzmcYCHd31q8JkrF5wxqctFw7HIkpzIL+E301DLFkickU=",
      ],
    ],
  };
  const memory = new TraceMemory({ flow: stored });
  const tracker = new Tracker(options, memory.open(FLOW_MEMORY));
  tracker.remember(call(2, "get", { result: { again: "X-77123" } }));

  const flows = tracker.incoming(
    call(3, "send", { arguments: { a: "see C-90210", id: 417, b: "ana@example.org", c: "X-77123" } }),
  );

  expect(memory.lost).toBe(false);
  expect(flows).toMatchObject([
    { sourceField: "ref", transformation: "embedded" },
    { sourceField: "id", transformation: "verbatim" },
  ]);
});
