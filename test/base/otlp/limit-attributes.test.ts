import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { limitAttributes } from "../../../src/base/otlp/limit-attributes.ts";
import { span, traces } from "../../support/builders.ts";

const limited = (value, maxBytes) =>
  limitAttributes(traces(span({ attributes: new Map([["key", value]]) })), maxBytes).items[0].attributes;

const textIn = (value) =>
  typeof value === "string" ? value : value?.entries ? [...value].flat().map(textIn).join("") : "";

test("messages sent as a list of maps are cut as a whole, and keep their form", () => {
  const message = (index) => new Map(Object.entries({ role: "user", content: `${index} ${"word ".repeat(200)}` }));
  const attributes = limited([...Array(10).keys()].map(message), 2048);

  expect(Buffer.byteLength(textIn(attributes.get("key")))).toBeLessThanOrEqual(2048);
  expect(attributes.get("key").length).toBeGreaterThan(5);
  expect(Object.fromEntries(attributes.get("key")[1])).toEqual({
    role: "user",
    content: expect.stringMatching(/^1 word .*….* word $/),
  });
  expect(attributes.get("spanward.truncated.key")).toBeGreaterThan(10_000n);
});

test("a long list of numbers keeps its first ones", () => {
  const numbers = Array.from({ length: 100_000 }, (_, index) => index / 2);

  expect(limited(numbers, 900).get("key")).toEqual(numbers.slice(0, 100));
});

test("any value fits afterwards, and a second cut changes nothing", () => {
  const text = fc.string({ unit: "grapheme", maxLength: 200, size: "max" });
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.double(),
      fc.array(tie("value"), { maxLength: 5 }),
      fc.array(fc.tuple(fc.string(), tie("value")), { maxLength: 5 }).map((entries) => new Map(entries)),
    ),
  }));

  fc.assert(
    fc.property(value, fc.integer({ min: 64, max: 2048 }), (sent, maxBytes) => {
      const cut = limited(sent, maxBytes).get("key");

      expect(Buffer.byteLength(textIn(cut))).toBeLessThanOrEqual(maxBytes);
      expect([...limited(cut, maxBytes).keys()]).toEqual(["key"]);
    }),
    { seed: 1, numRuns: 200 },
  );
});
