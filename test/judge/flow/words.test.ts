import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { Words, wordsOf } from "../../../src/judge/flow/words.ts";

test.each([
  ["Order ORD-58213, v1.20.3. Paid 84.50.", ["order", "ord", "58213", "v1.20.3", "paid", "84.5"]],
  [
    "Zoë’s 王小明 [x] a[secret:github:0123abcd]b",
    ["zoë", "s", "王", "小", "明", "x", "a", "[secret:github:0123abcd]", "b"],
  ],
  ["— …", []],
])("%s is split into its words", (text, words) => {
  expect(wordsOf(text)).toEqual(words);
});

test("a word keeps its spelling, after a letter that is longer in lower case too", () => {
  expect(new Words("İzmir: Ana Silva.").spelling(1)).toBe("Ana Silva");
  expect(new Words("(İİ İzmir)").spelling()).toBe("İİ İzmir");
});

test("an accented letter splits a text as a plain one does", () => {
  const text = fc.string({ unit: fc.constantFrom(..."aB7.. -_[]’", "[secret:x:01234567]") });
  fc.assert(
    fc.property(text, (plain) => {
      const accented = wordsOf(plain.replaceAll("a", "á")).map((word) => word.replaceAll("á", "a"));
      expect(accented).toEqual(wordsOf(plain));
    }),
    { seed: 4, numRuns: 300 },
  );
});
