import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { marker } from "../../../src/base/text/secret-marker.ts";
import { Words } from "../../../src/judge/flow/words.ts";

const SECRET = marker("github", "0123abcd");
const measures = (words, from, to) => ["polynomial", "length", "digits"].map((name) => words[name](from, to));

test.each([
  ["a.b 1.5x 84.50 7. v1.2.3", ["a", "b", "1.5x", "84.5", "7", "v1.2.3"]],
  [String.raw`one\ntwo\x [three] ${SECRET}end` + "\\", ["one", "two", "x", "three", SECRET, "end"]],
  ["Zoë请联系ab", ["Zoë", "请", "联", "系", "ab"]],
])("cuts %s", (text, expected) => {
  const words = Words.of(text);

  expect(Array.from({ length: words.count }, (_, word) => words.spelling(word, word + 1))).toEqual(expected);
});

test("a stretch measures the same alone as inside any text, short or long", () => {
  const text = fc.string({ unit: fc.oneof(fc.constantFrom(..."aB7.0 [\\é王", SECRET), fc.string({ unit: "binary" })) });
  fc.assert(
    fc.property(text, text, fc.constantFrom(1, 1, 1, 9000), (around, stretch, repeats) => {
      const before = `${around.slice(0, 12)} `.repeat(repeats);
      const from = Words.of(before).count;
      const { count } = Words.of(stretch);
      const alone = measures(Words.of(stretch), 0, count);

      expect(measures(Words.of(`${before}${stretch} ${around}`), from, from + count)).toEqual(alone);
    }),
    { seed: 1 },
  );
});
