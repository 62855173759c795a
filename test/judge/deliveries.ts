import fc from "fast-check";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { traces } from "../support/builders.ts";
import { summaryOf, under } from "../support/runs.ts";

/** All that the chain decided about one trace. Where a span left twice, each copy must say the same. */
export function judgementOf(spans, ignored = []) {
  const verdictOf = (attributes) => {
    const verdict = under("spanward.", attributes);
    for (const key of Object.keys(verdict)) if (key.startsWith("run.") || ignored.includes(key)) delete verdict[key];
    return verdict;
  };
  const calls = judgedCalls(spans).map(({ span: { spanId, events }, tool, verdict }) => {
    const flows = events.filter(({ name }) => name === "spanward.flow").map(({ attributes }) => under("", attributes));
    return { spanId, tool, verdict: verdictOf(verdict), flows };
  });
  const distinct = new Map(calls.map((call) => [JSON.stringify(call, sortedKeys), call]));
  const { revision: _revision, ...summary } = summaryOf(spans);
  return { calls: [...distinct.keys()].sort().map((key) => distinct.get(key)), summary };
}

const sortedKeys = (_key, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
    : value;

/** The same spans in any order, some of them twice, cut into any requests. */
export const deliveries = (spans) =>
  fc
    .subarray(spans)
    .map((repeated) => [...spans, ...repeated])
    .chain((all) =>
      fc.tuple(fc.shuffledSubarray(all, { minLength: all.length }), fc.array(fc.nat(all.length), { maxLength: 6 })),
    )
    .map(([shuffled, cuts]) =>
      [0, ...cuts.sort((a, b) => a - b)].map((from, index) => traces(shuffled.slice(from, cuts[index]))),
    );
