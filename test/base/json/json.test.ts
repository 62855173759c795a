import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import {
  isTooLargeToParse,
  MAX_JSON_DEPTH,
  MAX_JSON_VALUES,
  parseJson,
  stringifyJson,
} from "../../../src/base/json/json.ts";
import { truncateJson } from "../../../src/base/json/truncate.ts";

describe("parseJson", () => {
  test("keeps long integers exact, and leaves digits inside strings alone", () => {
    const text = '{"id":12345678901234567891,"note":"\\\\\\": 12345678901234567891","ratio":0.12345678901234568}';

    expect(parseJson(text).id).toBe(12345678901234567891n);
    expect(stringifyJson(parseJson(text))).toBe(text);
  });

  test.each(['{"cut":', "words", "[".repeat(MAX_JSON_DEPTH + 1) + "]".repeat(MAX_JSON_DEPTH + 1)])(
    "gives undefined for %.20s",
    (text) => expect(parseJson(text)).toBeUndefined(),
  );

  test("sorted keys give equal values equal text", () => {
    expect(stringifyJson({ b: [{ d: 1, c: 2 }], a: null }, true)).toBe('{"a":null,"b":[{"c":2,"d":1}]}');
  });

  test("any value comes back, sorted or not, with or without a long integer beside it", () => {
    fc.assert(
      fc.property(fc.json(), fc.boolean(), fc.boolean(), (text, sortKeys, hasLongId) => {
        const value = [parseJson(JSON.stringify(JSON.parse(text))), hasLongId ? 2n ** 64n : 1];
        expect(parseJson(stringifyJson(value, sortKeys))).toEqual(value);
      }),
      { seed: 3 },
    );
  });
});

describe("truncateJson", () => {
  test("any JSON stays valid and within the limit", () => {
    const json = fc.array(fc.jsonValue({ stringUnit: "binary" }), { maxLength: 40, size: "max" });
    fc.assert(
      fc.property(json, fc.integer({ min: 16, max: 600 }), (value, maxBytes) => {
        const cut = truncateJson(JSON.stringify(value), maxBytes);
        expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(maxBytes);
        expect(Array.isArray(JSON.parse(cut))).toBe(true);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test("any text stays valid UTF-8 and keeps both ends", () => {
    fc.assert(
      fc.property(
        fc.string({ unit: "binary", minLength: 40, maxLength: 99 }),
        fc.integer({ min: 16, max: 40 }),
        (text, maxBytes) => {
          const whole = `a${text.replaceAll("…", "")}z`;
          const [head, tail] = truncateJson(whole, maxBytes).split("…");
          expect(Buffer.byteLength(`${head}…${tail}`)).toBeLessThanOrEqual(maxBytes);
          expect([whole.startsWith(head), whole.endsWith(tail), head[0], tail.at(-1)]).toEqual([true, true, "a", "z"]);
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });

  test("long strings are shortened before structure is lost", () => {
    const messages = ["system", "user"].map((role) => ({
      role,
      parts: [{ type: "text", content: "word ".repeat(1000) }],
    }));
    const shortened = { parts: [{ type: "text", content: expect.stringContaining("…") }] };

    expect(JSON.parse(truncateJson(JSON.stringify(messages), 300))).toEqual([
      { role: "system", ...shortened },
      { role: "user", ...shortened },
    ]);
  });
});

describe("what JSON may expand to", () => {
  const listOf = (item: string, count: number) => `[${Array(count).fill(item).join()}]`;

  test.each([
    ["too many values", listOf("0", MAX_JSON_VALUES + 1)],
    ["little but empty objects", listOf("{}", 5000)],
    ["little but lists", listOf("[1]", 5000)],
  ])("%s is not parsed", (_name, text) => {
    expect(isTooLargeToParse(text)).toBe(true);
    expect(parseJson(text)).toBeUndefined();
  });

  test.each([
    ["as many values as allowed", listOf("0", MAX_JSON_VALUES)],
    ["many small rows", listOf('{"a":1}', 50_000)],
    ["many pairs", listOf("[1,2]", 50_000)],
    ["a few empty objects", listOf("{}", 3000)],
    ["brackets inside a string", JSON.stringify([`\\"${"{},".repeat(600_000)}`])],
  ])("%s is parsed", (_name, text) => {
    expect(Array.isArray(parseJson(text))).toBe(true);
  });
});
