import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { MasterKey } from "../../../src/base/keys/key.ts";
import { Fingerprinter } from "../../../src/judge/flow/fingerprint.ts";
import { Said } from "../../../src/judge/flow/said.ts";

const fingerprinter = Fingerprinter.for(new MasterKey("a key for tests").hash);
const reloaded = (said) => new Said(JSON.parse(JSON.stringify(said.snapshot())), fingerprinter);

function firstAtMs(said, phrase) {
  const words = fingerprinter.read(phrase);
  return said.firstAtMs(words, 0, words.count);
}

test("a snapshot is bounded, and keeps the first and the last words with their times", () => {
  const wordAt = (index) => `w${index}`.replace(/\d/g, (digit) => "abcdefghij"[digit]);
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 3500 }), { minLength: 1, maxLength: 5 }), (lengths) => {
      const said = new Said([], fingerprinter);
      const times = [];
      lengths.forEach((length, atMs) =>
        said.add(fingerprinter.read(Array.from({ length }, () => wordAt(times.push(atMs))).join(" ")), atMs),
      );
      const restored = reloaded(said);

      const kept = times.filter((atMs, index) => firstAtMs(restored, wordAt(index + 1)) === atMs);
      expect(kept.length).toBeLessThan(4100);
      expect([kept.slice(0, 2000), kept.slice(-2000)]).toEqual([times.slice(0, 2000), times.slice(-2000)]);
    }),
    { seed: 1, numRuns: 15 },
  );
});

test("two words are found however they are cut, at any length", () => {
  const word = fc.stringMatching(/^[a-z]{1,300}$/, { size: "max" });
  fc.assert(
    fc.property(word, word, (first, second) => {
      const said = new Said([], fingerprinter);
      said.add(fingerprinter.read(`1 ${first} ${second} 2`), 7);

      expect(firstAtMs(reloaded(said), `${first}${second}`.toUpperCase())).toBe(7);
      expect(firstAtMs(reloaded(said), `${first} 2`)).toBe(first === second ? 7 : Infinity);
    }),
    { seed: 1 },
  );
});

test("a message that every part shows again is kept once, at its earliest time", () => {
  let said = new Said([], fingerprinter);
  for (const atMs of [5, 3, 9]) {
    said.add(fingerprinter.read("about order ORD-58213"), atMs);
    said = reloaded(said);
  }

  expect(said.snapshot()).toHaveLength(1);
  expect(firstAtMs(said, "ORD-58213")).toBe(3);
});

test("no value is taken by chance for one that was said", () => {
  const idAt = (index) => (Math.imul(index, 0x9e3779b1) >>> 0).toString(36).padStart(7, "0");
  const ids = (from, length) => fingerprinter.read(Array.from({ length }, (_, at) => idAt(from + at)).join(" "));
  const said = new Said([], fingerprinter);
  said.add(ids(0, 50_000), 1);
  const others = ids(50_000, 50_000);

  expect(Array.from({ length: others.count }, (_, word) => said.firstAtMs(others, word, word + 1))).not.toContain(1);
});
