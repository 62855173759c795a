import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { logs, metrics, spanIdOf, toolSpan, traces } from "../support/builders.ts";
import { everySignal } from "../support/every-place.ts";
import { runPipeline } from "../support/pipeline.ts";
import { exported, fakeKey, redactedBatches, TIERS } from "../support/redaction.ts";

const CANARY = "zqxjv";

/** Forms that no key accepts. */
const PLAINLY_CONTENT = [
  `Does ${CANARY} have a plan?`,
  `${CANARY}@example.com`,
  `lookup ${CANARY}@example.com`,
  `https://h.example/users/${CANARY}?who=${CANARY}#${CANARY}`,
  JSON.stringify({ who: CANARY, [`${CANARY}-1`]: 1 }),
];
/** Forms that a key which holds names could accept, and no other place. */
const NAME_LIKE = [`${CANARY}-roe`, `process-${CANARY}`, `get ${CANARY}`, `${CANARY}_20931`, `Z${CANARY}`];

/** Each sample goes through one pipeline, which also puts the caches of the stage to work. */
async function expectGone(needle, samples, settings) {
  const batches = [traces, logs, metrics].map((batchOf, index) => batchOf(samples.map((items) => items[index])));
  for (const { items } of batches) expect(exported(items)).toContain(needle);

  const out = (await redactedBatches(batches, [settings])).flatMap(({ items }) => items);

  expect(out).toHaveLength(samples.length * 3);
  const text = exported(out).toLowerCase();
  const at = text.indexOf(needle.toLowerCase());
  expect(at === -1 ? "" : text.slice(Math.max(0, at - 120), at + 40)).toBe("");
}

test.each(["metadata", "structured"])("no canary survives tier %s in any place of any signal", async (tier) => {
  const signals = everySignal(fc.constantFrom(...PLAINLY_CONTENT), fc.constantFrom(...PLAINLY_CONTENT, ...NAME_LIKE));

  await expectGone(CANARY, fc.sample(signals, { seed: TIERS.indexOf(tier), numRuns: 300 }), { tier });
});

test("no canary survives the default chain, whose stages copy names into verdicts", async () => {
  const signals = everySignal(fc.constantFrom(...PLAINLY_CONTENT), fc.constantFrom(...PLAINLY_CONTENT, ...NAME_LIKE));
  const spans = fc.sample(signals, { seed: 4, numRuns: 60 }).map(([item], index) => {
    const attributes = new Map([...item.attributes, ...toolSpan("lookup").attributes]);
    return { ...item, spanId: spanIdOf(index + 1), attributes };
  });

  const out = exported((await runPipeline({ batches: [traces(spans)] })).spans);

  expect(out).toContain("spanward.call.state");
  expect(out.match(new RegExp(`.{0,80}${CANARY}`, "gi"))).toBeNull();
});

test.each(TIERS)("no secret survives tier %s in any place of any signal, even where all is allowed", async (tier) => {
  const key = fakeKey();
  const text = fc.constantFrom(
    key,
    `use ${key} now`,
    `https://h.example/?k=${key}`,
    JSON.stringify({ note: `a\n${key}` }),
  );
  const samples = fc.sample(everySignal(text, text), { seed: TIERS.indexOf(tier), numRuns: 20 });

  await expectGone(key.slice(-40), samples, { tier });
  await expectGone(key.slice(-40), samples, { tier, allow: ["*"], allow_names: ["*"] });
});
