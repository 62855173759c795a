import { createHash } from "node:crypto";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { checkSchemas } from "../../processors/check-schemas/index.ts";
import { bySpanStart } from "../../src/base/model/trace.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { span, START_MS, toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { openPipeline, runPipeline } from "../support/pipeline.ts";

const processors = ["scrub_secrets", "group_by_trace", checkSchemas, "classify_layers"];
const ORDER = { type: "object", required: ["id"], properties: { id: { type: "integer" } } };
const RENAMED = { ...ORDER, required: ["order_id"] };

function run({ parameters = ORDER, traceId = traceIdOf(1), service = "agent", startMs = START_MS, ...call } = {}) {
  const definitions = JSON.stringify([{ type: "function", name: "get_order", parameters }]);
  const root = span({ traceId, service, startMs });
  const attributes = { "gen_ai.operation.name": "chat", "gen_ai.tool.definitions": definitions };
  return traces(
    root,
    span({ parent: root, service, startMs, attributes }),
    toolSpan("get_order", { parent: root, service, startMs: startMs + 1, args: { id: 1 }, result: { id: 1 }, ...call }),
  );
}

async function verdictFor(call, tools = {}) {
  const { spans } = await runPipeline({ processors, tools, batches: [run(call)] });
  return Object.fromEntries(judgedCalls(spans)[0].verdict);
}

test("the hash is the SHA-256 of the schema with sorted keys", async () => {
  const canonical = '{"properties":{"id":{"type":"integer"}},"required":["id"],"type":"object"}';
  expect(await verdictFor({})).toMatchObject({
    "spanward.tool.schema_hash": createHash("sha256").update(canonical).digest("hex"),
    "spanward.tool.arguments_valid": true,
  });
});

test("invalid arguments name the keyword and the field, and do not fail a call that returned", async () => {
  expect(await verdictFor({ args: { id: "one" } })).toMatchObject({
    "spanward.tool.arguments_valid": false,
    "spanward.tool.arguments_keyword": "type",
    "spanward.tool.arguments_field": "id",
    "spanward.call.state": "unverified",
  });
});

test("a key that may be content is hashed", async () => {
  const verdict = await verdictFor({
    parameters: { type: "object", additionalProperties: false },
    args: { "jane@example.com": 1 },
  });
  expect(verdict["spanward.tool.arguments_field"]).toMatch(/^h_[\da-f]{16}$/);
});

test("a declared schema wins over the one in the trace", async () => {
  const verdict = await verdictFor({}, { get_order: { input_schema: RENAMED } });
  expect(verdict["spanward.tool.arguments_valid"]).toBe(false);
});

const WRAPPED = { type: "object", required: ["result"], properties: { result: { type: "array" } } };

test.each([
  ["a matching result", ORDER, { id: 1 }, true, undefined],
  ["a result that breaks the schema", ORDER, { id: "one" }, false, "execution"],
  ["structured content", ORDER, { content: [], structuredContent: {} }, false, "execution"],
  ["prose in place of a record", ORDER, "Something went sideways", false, "execution"],
  ["JSON that was cut off", ORDER, '{"id": 1, "na', undefined, undefined],
  ["hidden content", ORDER, "__REDACTED__", undefined, undefined],
  ["no recorded result", ORDER, undefined, undefined, undefined],
  ["an error", ORDER, { isError: true, content: [{ type: "text", text: "No." }] }, undefined, "execution"],
  ["a bare list for a wrapping schema", WRAPPED, [1], true, undefined],
  [
    "a scrubbed field",
    { properties: { password: { maxLength: 14 } } },
    { password: "tr0ub4dor&3x" },
    undefined,
    undefined,
  ],
])("%s", async (_name, output_schema, result, valid, failed) => {
  const verdict = await verdictFor({ result }, { get_order: { output_schema } });
  expect([verdict["spanward.tool.result_valid"], verdict["spanward.layer.failed"]]).toEqual([valid, failed]);
});

test("drift is flagged once for each change, per service", async () => {
  const pipeline = await openPipeline({ processors });
  const seen = async (batch) => {
    await pipeline.send(batch);
    await pipeline.advance(10_000);
    return judgedCalls(pipeline.spans).at(-1).verdict.get("spanward.tool.schema_changed");
  };
  const nth = (n, parameters, rest = {}) =>
    run({ parameters, traceId: traceIdOf(n), startMs: START_MS + n * 10, ...rest });
  const change = nth(4, RENAMED);
  expect(await seen(nth(1, ORDER))).toBe(false);
  expect(await seen(nth(2, { properties: ORDER.properties, ...ORDER }))).toBe(false);
  expect(await seen(change)).toBe(true);
  expect(await seen(nth(3, ORDER))).toBe(false);
  expect(await seen(nth(5, RENAMED))).toBe(false);
  expect(await seen(change)).toBe(true);
  expect(await seen(nth(6, ORDER, { service: "other" }))).toBe(false);
  expect(await seen(nth(7, ORDER))).toBe(true);
  // The trace with the old schema ends after one with the new.
  expect(await seen(nth(9, RENAMED, { service: "third" }))).toBe(false);
  expect(await seen(nth(8, ORDER, { service: "third" }))).toBe(true);
  expect(await seen(nth(10, RENAMED, { service: "third" }))).toBe(false);
  await pipeline.finish();
});

test.each([
  { due: "after the wait", waitMs: 10_000 },
  { due: "at shutdown", waitMs: 0 },
])("among traces that leave together $due, the same calls show a change in any order", async ({ waitMs }) => {
  const schemas = [ORDER, ORDER, RENAMED, RENAMED, ORDER];
  const nth = (n) => run({ parameters: schemas[n], traceId: traceIdOf(9 - n), startMs: START_MS + n * 10 });
  await fc.assert(
    fc.asyncProperty(fc.shuffledSubarray([...schemas.keys()], { minLength: schemas.length }), async (order) => {
      const pipeline = await openPipeline({ processors });
      for (const n of order) await pipeline.send(nth(n));
      await pipeline.advance(waitMs);
      await pipeline.finish();
      const calls = judgedCalls(pipeline.spans.toSorted(bySpanStart));
      const changes = calls.map(({ verdict }) => verdict.get("spanward.tool.schema_changed"));
      expect(changes).toEqual([false, false, true, false, true]);
    }),
    { seed: 4, numRuns: 12 },
  );
});

test.each([
  [{ type: "text" }, /input_schema\.type.*not a valid JSON Schema/],
  [{ properties: { id: { requird: ["a"] } } }, /input_schema\.properties\.id\.requird/],
  [{ $ref: "https://schemas.example/order.json" }, /nothing is fetched/],
  [{ pattern: "(?=a)" }, /look-around/],
  [{ $schema: "http://json-schema.org/draft-04/schema#" }, /draft-07 or 2020-12/],
])("the declared schema %j is a config error", async (input_schema, message) => {
  await expect(verdictFor({}, { get_order: { input_schema } })).rejects.toThrow(message);
});

test.each([
  { $schema: "http://json-schema.org/draft-07/schema#", title: "T", definitions: { a: {} }, $ref: "#/definitions/a" },
  { items: [{ type: "string", format: "email", default: "", "x-mcp-header": "A" }], additionalItems: false },
  { $id: "urn:a:b", $defs: { a: { $anchor: "a", examples: [1], description: "D", nullable: true } }, $ref: "#a" },
])("the declared schema %j loads", async (input_schema) => {
  expect((await verdictFor({}, { get_order: { input_schema } }))["spanward.tool.arguments_valid"]).toBe(true);
});
