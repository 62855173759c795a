// test/interop/attributes.test.ts compares every action and condition with the Collector's.
import { describe, expect, test } from "@jest/globals";
import { z } from "zod";
import { SpanKind } from "../../src/base/model/span.ts";
import { attributes, logRecord, logs, metric, metrics, span, traces } from "../support/builders.ts";
import { runPipeline } from "../support/pipeline.ts";
import { fakeKey } from "../support/redaction.ts";

const editing = (...actions) => ["attributes", { actions }];

async function edited(processors, before = {}) {
  const { spans } = await runPipeline({ processors, batches: traces(span({ attributes: before })) });
  return Object.fromEntries(spans[0].attributes);
}

// The SHA-256 test vector of FIPS 180.
const ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

test.each([
  [{ action: "insert", key: "a", value: "new" }, { a: "old" }, { a: "old" }],
  [{ action: "INSERT", key: "a", value: "new" }, {}, { a: "new" }],
  [{ action: "update", key: "a", value: false }, { a: "old" }, { a: false }],
  [{ action: "update", key: "a", value: "new" }, {}, {}],
  [
    { action: "upsert", key: "a", from_attribute: "b" },
    { a: "old", b: 1n },
    { a: 1n, b: 1n },
  ],
  [{ action: "upsert", key: "a", from_attribute: "b" }, { a: "old" }, { a: "old" }],
  [{ action: "upsert", key: "a", from_attribute: "b", default_value: "" }, {}, { a: "" }],
  [{ action: "delete", key: "a", pattern: "^tmp" }, { a: 1n, "tmp.b": 1n, "c.tmp": 1n }, { "c.tmp": 1n }],
  [
    { action: "hash", pattern: "id$" },
    { id: "abc", ids: "abc", "list.id": ["abc"] },
    { id: ABC, ids: "abc", "list.id": "" },
  ],
  [
    { action: "extract", key: "a", pattern: "(?P<n>\\d+)(?<unit>ms)?" },
    { a: "x 12s" },
    { a: "x 12s", n: "12", unit: "" },
  ],
  [{ action: "extract", key: "a", pattern: "(?P<n>\\d+)" }, { a: 12n }, { a: 12n }],
  [{ action: "convert", key: "a", converted_type: "int" }, { a: "-12" }, { a: -12n }],
  [{ action: "convert", key: "a", converted_type: "int" }, { a: "" }, { a: "" }],
  [{ action: "convert", key: "a", converted_type: "int" }, { a: 1e30 }, { a: 1e30 }],
  [{ action: "convert", key: "a", converted_type: "double" }, { a: "1e3" }, { a: 1000 }],
  [{ action: "convert", key: "a", converted_type: "string" }, { a: { y: 1n, x: [true] } }, { a: '{"x":[true],"y":1}' }],
])("%j, case %#", async (action, before, after) => {
  expect(await edited([editing(action)], before)).toEqual(after);
});

test("a value has the type that it was written with", async () => {
  const config = `
receivers: { otlp: }
processors:
  attributes:
    actions:
      - { action: insert, key: a, value: [1, 1.0, "1", 9007199254740993, { b: 0x10 }] }
      - action: insert
        key: b
        value: \${env:RATE}
exporters: { nop: }
service: { pipelines: { traces: { receivers: [otlp], processors: [attributes], exporters: [nop] } } }`;
  const { spans } = await runPipeline({ config, env: { RATE: "2.0" }, batches: traces(span()) });

  expect(spans[0].attributes).toEqual(attributes({ a: [1n, 1, "1", 9007199254740993n, { b: 16n }], b: 2 }));
});

test("every signal is edited, and a resource that items share is edited once", async () => {
  const actions = [{ action: "hash", key: "id" }];
  const fields = { attributes: { id: "abc" }, resourceAttributes: { id: "abc" } };
  const first = span(fields);
  const out = await runPipeline({
    processors: [editing(...actions), ["resource", { attributes: actions }]],
    batches: [
      traces(first, { ...span(fields), resource: first.resource }),
      logs(logRecord(fields)),
      metrics(metric({ resourceAttributes: { id: "abc" }, points: [{ attributes: attributes({ id: "abc" }) }] })),
    ],
  });

  const items = [...out.spans, ...out.logs, ...out.metrics];
  const holders = items.flatMap((item) => [item.resource, ...(item.points ?? [item])]);
  expect(holders.map((holder) => holder.attributes.get("id"))).toEqual(Array(8).fill(ABC));
});

test.each([
  [{ include: { match_type: "strict", services: ["billing"] } }, ["GET /a"]],
  [{ include: { match_type: "regexp", services: ["billing"] } }, ["GET /a", "GET /b"]],
  [{ include: { match_type: "strict", span_kinds: ["SPAN_KIND_CLIENT"], span_names: ["chat", "GET /b"] } }, ["chat"]],
  [{ include: { match_type: "strict", attributes: [{ key: "code", value: 200 }] } }, ["GET /a"]],
  [{ include: { match_type: "regexp", attributes: [{ key: "code", value: "^2" }] } }, ["GET /a", "GET /b"]],
  [{ include: { attributes: [{ key: "code" }] }, exclude: { match_type: "regexp", span_names: ["a$"] } }, ["GET /b"]],
])("%j picks %j", async (conditions, picked) => {
  const { spans } = await runPipeline({
    config: {
      receivers: { otlp: {} },
      processors: { attributes: { ...conditions, actions: [{ action: "insert", key: "picked", value: true }] } },
      exporters: { nop: {} },
      service: { pipelines: { traces: { receivers: ["otlp"], processors: ["attributes"], exporters: ["nop"] } } },
    },
    batches: traces(
      span({ name: "GET /a", service: "billing", attributes: { code: 200n } }),
      span({ name: "GET /b", service: "billing-eu", attributes: { code: "200" } }),
      span({ name: "chat", kind: SpanKind.client }),
    ),
  });

  expect(spans.filter((one) => one.attributes.has("picked")).map(({ name }) => name)).toEqual(picked);
});

test("a pattern that would backtrack for ever gets an answer", async () => {
  const a = `${"a".repeat(5000)}!`;

  expect(await edited([editing({ action: "extract", key: "a", pattern: "^(?P<b>a+)+$" })], { a })).toEqual({ a });
});

describe("beside our own stages", () => {
  const copying = editing({ action: "insert", key: "note", from_attribute: "password" });

  test.each(["scrub_secrets", "redact"])("a secret in the config does not get past %s", async (stage) => {
    const key = fakeKey();
    const inserting = editing(
      { action: "insert", key: "a", value: [`key ${key}`] },
      { action: "insert", key: "db.password", default_value: "tr0ub4dor&3x" },
      { action: "insert", key: "team", value: "claims" },
    );

    expect(await edited([stage, inserting])).toMatchObject({
      a: [expect.stringMatching(/^key \[secret:/)],
      "db.password": expect.stringMatching(/^\[secret:/),
      team: "claims",
    });
  });

  test("a copy holds the marker, and copying before scrubbing is refused", async () => {
    const after = await edited(["scrub_secrets", copying], { password: "tr0ub4dor&3x" });

    expect(after.note).toMatch(/^\[secret:/);
    for (const stage of ["scrub_secrets", "redact"]) {
      await expect(edited([copying, stage])).rejects.toThrow(/processors.attributes: it copies values before/);
    }
  });

  test("other actions may come before scrubbing", async () => {
    expect(await edited([editing({ action: "delete", key: "a" }), "scrub_secrets"], { a: 1n })).toEqual({});
  });

  test("a key that is added before redact needs allow, and one added after it leaves", async () => {
    const adding = editing({ action: "insert", key: "team", value: "claims" });

    expect(await edited([adding, "redact"])).not.toHaveProperty("team");
    expect(await edited([adding, ["redact", { allow: ["team"] }]])).toHaveProperty("team", "claims");
    expect(await edited(["redact", adding])).toHaveProperty("team", "claims");
  });

  test("a copied list is its own, so that masking one leaves the other", async () => {
    const copy = editing({ action: "insert", key: "b", from_attribute: "a" });
    const create = () => ({ span: (one) => void one.attributes.get("a").pop() });
    const emptying = { type: "emptying", config: z.object({}), create };

    expect(await edited([copy, emptying], { a: ["x"] })).toEqual({ a: [], b: ["x"] });
  });

  test("a hint can be set, and a verdict copied or deleted, but not forged", async () => {
    const actions = [
      { action: "insert", key: "spanward.hint.side_effect", value: "none" },
      { action: "insert", key: "verdict", from_attribute: "spanward.run.verdict" },
      { action: "delete", key: "spanward.run.verdict" },
    ];

    expect(await edited([editing(...actions)], { "spanward.run.verdict": "failed" })).toEqual({
      "spanward.hint.side_effect": "none",
      verdict: "failed",
    });
    await expect(edited([editing({ action: "upsert", key: "spanward.run.verdict", value: "clear" })])).rejects.toThrow(
      "only spanward's own stages set this key",
    );
  });
});

const actions = [{ action: "delete", key: "a" }];

test.each([
  [{}, "actions: this setting is required"],
  [{ actions: [] }, "the list is empty"],
  [{ actions: [{ action: "rename", key: "a" }] }, "Use one of: insert, update"],
  [{ actions: [{ action: "insert", key: "a", value: null }] }, "insert needs value or from_attribute"],
  [{ actions: [{ action: "insert", key: "a", value: 1, from_attribute: "b" }] }, "are both set"],
  [{ actions: [{ action: "insert", key: "a", from_context: "metadata.tenant" }] }, "in front of spanward"],
  [{ actions: [{ action: "delete" }] }, "delete needs key or pattern"],
  [{ actions: [{ action: "delete", key: "a", value: "only this" }] }, "delete does not use value"],
  [{ actions: [{ action: "hash", pattern: "(?=a)" }] }, "not an RE2 pattern"],
  [{ actions: [{ action: "extract", key: "a", pattern: "(?P<a>.)(.)" }] }, "each with a name"],
  [{ actions: [{ action: "convert", key: "a" }] }, "convert needs converted_type"],
  [{ actions, include: { match_type: "strict" } }, "there is no condition"],
  [{ actions, include: { services: ["a"] } }, "match_type is missing"],
  [{ actions, include: { match_type: "regexp", span_names: ["("] } }, "not an RE2 pattern"],
  [{ actions, include: { match_type: "regexp", attributes: [{ key: "a", value: 1 }] } }, "must be text"],
  [{ actions, include: { match_type: "strict", span_kinds: ["client"] } }, "SPAN_KIND_CLIENT"],
  [{ actions, exclude: { match_type: "strict", span_names: ["a"] } }, "span_names cannot match logs"],
  [{ actions, exclude: { resources: [{ key: "a" }] } }, "resources cannot match metrics"],
])("%j is refused at load", async (settings, message) => {
  await expect(edited([["attributes", settings]])).rejects.toThrow(message);
});
