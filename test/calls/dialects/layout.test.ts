import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { layoutOf, perLayout } from "../../../src/calls/dialects/layout.ts";

const keysIn = perLayout((keys) => keys);
const layoutWith = (...keys) => layoutOf(new Map(keys.map((key) => [key, ""])));

test("a layout never denies a key that the span has", () => {
  const step = fc.constantFrom("a", "tools", "0", "12", "", "__proto__", "x".repeat(126));
  const key = fc.array(step, { maxLength: 4 }).map((steps) => steps.join("."));
  fc.assert(
    fc.property(fc.array(key), (keys) => {
      const { mayHave } = keysIn(layoutWith(...keys));
      expect(keys.filter((each) => !mayHave(each))).toEqual([]);
      expect(mayHave("absent")).toBe(false);
    }),
    { seed: 5, numRuns: 500 },
  );
});

test("a flattened list has one layout, however long it grows", () => {
  const withTurns = (turns) =>
    layoutWith("llm.system", ...Array.from({ length: turns }, (_, turn) => `llm.input_messages.${turn}.role`), "end");

  expect(withTurns(30)).toBe(withTurns(1));
  expect(keysIn(withTurns(1)).mayHave("llm.input_messages.")).toBe(true);
  expect(keysIn(withTurns(0)).mayHave("llm.input_messages.")).toBe(false);
});

test("layouts are let go when a sender makes up keys without end, and still answer", () => {
  const before = layoutWith("http.method");
  for (let number = 0; number < 20_000; number++) layoutWith(`made_up_${number}`);
  const after = layoutWith("http.method");

  expect(after === before).toBe(false);
  expect([before, after].map((layout) => keysIn(layout).hasKeyUnder("http."))).toEqual([true, true]);
});
