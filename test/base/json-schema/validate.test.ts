import { describe, expect, test } from "@jest/globals";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { validate } from "../../../src/base/json-schema/validate.ts";
import { marker } from "../../../src/base/text/secret-marker.ts";

const DRAFT_07 = "http://json-schema.org/draft-07/schema#";
const DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema";
const SECRET = marker("password", "0123abcd");

const answer = (schema, value) => {
  const validity = validate(schema, value);
  return typeof validity === "object" ? false : validity;
};

const key = fc.constantFrom("a", "b", "ab");
const count = fc.nat(3);
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(null, true, 0, 1, 2, 2.5, -3, "", "a", "ab", "😀"),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(key, tie("value"), { noNullPrototype: true }),
  ),
}));

function schemas(modern) {
  const keys = fc.uniqueArray(key);
  const merged = (rules) =>
    fc
      .array(fc.oneof(...Object.entries(rules).map(([name, rule]) => rule.map((it) => [name, it]))), { maxLength: 3 })
      .map(Object.fromEntries);
  const flat = {
    type: fc.uniqueArray(fc.constantFrom("null", "boolean", "string", "number", "integer", "array", "object"), {
      minLength: 1,
      maxLength: 4,
    }),
    const: anyValue,
    enum: fc.array(anyValue, { minLength: 1, maxLength: 3 }),
    required: keys,
    pattern: fc.constantFrom("^a", "b$", "^.$"),
    uniqueItems: fc.boolean(),
    multipleOf: fc.constantFrom(2, 0.5),
    ...Object.fromEntries(
      ["imum", "Length", "Items", "Properties"]
        .flatMap((what) => [`min${what}`, `max${what}`])
        .map((name) => [name, count]),
    ),
    exclusiveMinimum: count,
    exclusiveMaximum: count,
  };
  const nest = (inner) => {
    const list = fc.array(inner, { minLength: 1, maxLength: 3 });
    const named = fc.dictionary(key, inner, { noNullPrototype: true });
    const required = fc.dictionary(key, keys, { noNullPrototype: true });
    const single = ["not", "if", "then", "else", "items", "additionalProperties", "propertyNames"];
    return merged({
      ...flat,
      ...Object.fromEntries(single.map((name) => [name, inner])),
      allOf: list,
      anyOf: list,
      oneOf: list,
      properties: named,
      patternProperties: named,
      ...(modern
        ? { prefixItems: list, dependentRequired: required, dependentSchemas: named }
        : { items: fc.oneof(inner, list), additionalItems: inner, dependencies: fc.oneof(required, named) }),
    });
  };
  const leaf = fc.oneof(fc.boolean(), merged(flat));
  return nest(fc.oneof(leaf, nest(leaf)));
}

describe.each([
  { $schema: DRAFT_07, Oracle: Ajv, modern: false },
  { $schema: DRAFT_2020, Oracle: Ajv2020, modern: true },
])("$Oracle.name", ({ $schema, Oracle, modern }) => {
  test("agrees on random schemas and values", () => {
    const oracle = new Oracle({
      strict: false,
      validateSchema: false,
      allErrors: true,
      messages: false,
      code: { optimize: false },
    });
    const seen = new Set();
    fc.assert(
      fc.property(schemas(modern), fc.array(anyValue, { minLength: 12, maxLength: 12 }), (schema, values) => {
        const expected = oracle.compile(schema);
        for (const value of values) {
          seen.add(expected(value));
          expect([value, answer({ $schema, ...schema }, value)]).toEqual([value, expected(value)]);
        }
      }),
      { seed: 7, numRuns: 400 },
    );
    expect(seen).toEqual(new Set([true, false]));
  });
});

test("scrubbing a field never changes an answer, it can only withdraw one", () => {
  fc.assert(
    fc.property(schemas(true), anyValue, anyValue, (schema, hidden, other) => {
      expect([undefined, answer(schema, { a: hidden, b: other })]).toContain(answer(schema, { a: SECRET, b: other }));
    }),
    { seed: 11, numRuns: 1000 },
  );
});

const tree = { properties: { n: { type: "integer" }, next: { $ref: "#" } } };
const closed = {
  allOf: [{ properties: { a: true } }],
  anyOf: [{ properties: { b: { type: "string" } } }, true],
  unevaluatedProperties: false,
};

test.each([
  ["a recursive reference", tree, { next: { next: { n: "x" } } }, false],
  ["an escaped pointer", { $ref: "#/$defs/a~1b%20c", $defs: { "a/b c": { type: "string" } } }, 1, false],
  ["an anchor", { $ref: "#s", $defs: { s: { $anchor: "s", type: "string" } } }, "x", true],
  ["an embedded id", { $id: "https://t.example/a", $ref: "b", $defs: { b: { $id: "b", type: "string" } } }, 1, false],
  ["a pointer under a URN", { $id: "urn:x:y", $ref: "#/$defs/s", $defs: { s: { type: "string" } } }, 1, false],
  ["an id claimed twice", { $ref: "b", $defs: { x: { $id: "b" }, y: { $id: "b" } } }, 1, undefined],
  ["a reference to another document", { $ref: "https://schemas.example/a.json" }, 1, undefined],
  ["a violation beside such a reference", { $ref: "other.json", type: "string" }, 1, false],
  [
    "draft-07 ignoring the siblings of $ref",
    { $schema: DRAFT_07, $ref: "#/definitions/x", type: "string", definitions: { x: {} } },
    1,
    true,
  ],
  ["draft-07 ignoring later keywords", { $schema: DRAFT_07, prefixItems: [false] }, [1], true],
  ["an unknown draft", { $schema: "http://json-schema.org/draft-03/schema#" }, 1, undefined],
  ["a malformed keyword", { type: "text" }, "x", undefined],
  ["a dynamic reference", { $dynamicRef: "#x" }, 1, undefined],
  ["properties that a passing branch evaluated", closed, { a: 1, b: "x" }, true],
  ["properties that only a failing branch evaluated", closed, { a: 1, b: 2 }, false],
  ["properties that an undecided branch may have evaluated", closed, { a: 1, b: SECRET }, undefined],
  ["unevaluated items", { prefixItems: [true], contains: { const: 2 }, unevaluatedItems: false }, [1, 2, 3], false],
  ["evaluated items", { prefixItems: [true], contains: { const: 2 }, unevaluatedItems: false }, [1, 2, 2], true],
  ["too many contained", { contains: { const: 2 }, maxContains: 1 }, [2, 2], false],
  ["none contained", { contains: { const: 2 } }, [], false],
  ["Gemini's spelling", { type: "OBJECT", properties: { a: { type: "STRING", nullable: true } } }, { a: null }, true],
  ["an integer beyond a double", { type: "integer", maximum: 9007199254740992n }, 9007199254740993n, false],
  ["cents", { multipleOf: 0.01 }, 19.99, true],
  ["half a cent", { multipleOf: 0.01 }, 19.995, false],
  ["inherited names", { required: ["constructor"] }, {}, false],
  ["an own __proto__", { properties: {}, additionalProperties: false }, JSON.parse('{"__proto__":1}'), false],
  ["a secret inside text, by length", { type: "string", maxLength: 5 }, `x ${SECRET}`, undefined],
  ["a secret inside text, by type", { type: "string" }, `x ${SECRET}`, true],
  ["a scrubbed key", { required: ["a"], additionalProperties: false }, { [SECRET]: 1 }, undefined],
  ["a scrubbed schema", { enum: [SECRET] }, "x", undefined],
  ["a violation beside a secret", { additionalProperties: { type: "integer" } }, { a: SECRET, b: "x" }, false],
  ["a Unicode class", { pattern: "^\\p{L}+$" }, "Ünï", true],
  ["a look-ahead", { pattern: "^(?!x)" }, "a", undefined],
])("%s", (_name, schema, value, expected) => {
  expect(answer(schema, value)).toBe(expected);
});

test("names the keyword and the place", () => {
  const schema = { properties: { rows: { items: { required: ["id"] } } } };
  expect(validate(schema, { rows: [{ id: 1 }, {}] })).toEqual({ keyword: "required", path: ["rows", 1, "id"] });
});

describe("costly schemas", () => {
  const fanOut = (keyword, last) => {
    const $defs = { d60: last };
    for (let i = 0; i < 60; i++) $defs[`d${i}`] = { [keyword]: [0, 1].map(() => ({ $ref: `#/$defs/d${i + 1}` })) };
    return { $ref: "#/$defs/d0", $defs };
  };
  const records = Array.from({ length: 50_000 }, (_, id) => ({ id }));

  test.each([
    ["exponential anyOf", fanOut("anyOf", false), 1, undefined],
    ["exponential allOf", fanOut("allOf", true), 1, undefined],
    ["a reference to itself", { $ref: "#" }, 1, undefined],
    ["a pattern that would backtrack", { pattern: "^(a+)+$" }, `${"a".repeat(5000)}!`, false],
    ["a pattern that is huge once expanded", { pattern: `(${"a".repeat(500)}){1000}` }, "a", undefined],
    ["a large pattern on long text", { pattern: "(a|b)*a(a|b){900}c" }, "ab".repeat(500_000), undefined],
    ["many unique items", { uniqueItems: true, items: { required: ["id"] } }, records, true],
    ["one repeat among them", { uniqueItems: true }, [...records, { id: 0 }], false],
    ["a long enum for each item", { items: { enum: records } }, records, true],
  ])("%s ends", (_name, schema, value, expected) => {
    expect(answer(schema, value)).toBe(expected);
  });

  test("a small call gets little work, however costly the schema that it shares with others", () => {
    let reads = 0;
    const counted = new Proxy({ type: "string" }, { get: (leaf, key) => (reads++, leaf[key]) });

    expect(answer(fanOut("anyOf", counted), { id: 1 })).toBeUndefined();
    expect(reads).toBeLessThan(2500);
  });

  test("a large ordinary schema is still decided for a small call", () => {
    const variant = (n) => ({
      type: "object",
      required: ["kind"],
      properties: { kind: { const: n }, at: { pattern: `^\\d{4}-${n}$` } },
    });
    const schema = { oneOf: Array.from({ length: 100 }, (_, n) => variant(n)) };

    expect([answer(schema, { kind: 99, at: "2026-99" }), answer(schema, { kind: 99, at: "x" })]).toEqual([true, false]);
  });
});
