import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { nodeOf } from "../../../src/calls/model/facts.ts";
import { packExchange, packFacts, unpackExchange, unpackFacts } from "../../../src/calls/model/packing.ts";
import { packStep, unpackStep } from "../../../src/judge/runs/packing.ts";
import { ToolContracts } from "../../../src/sdk/tools/contracts.ts";
import { corpusSources } from "../../support/corpus.ts";

const stored = (row) => JSON.parse(JSON.stringify(row));
const text = fc.constantFrom("a", "b", "");
const time = fc.integer({ min: 0, max: 2 ** 30 }).map((micros) => micros / 1000);
const some = (required, optional) => fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });
const judgement = fc.record({ callId: text, spanId: text, firstSpanId: text, basis: text });
const evidence = fc.array(some({ cause: fc.constant("timeout") }, { code: text, inText: fc.boolean(), spanId: text }));

test("the facts of every captured span come back from storage", () => {
  const batches = corpusSources().flatMap((source) => source.batches());
  const spans = batches.flatMap(({ signal, items }) => (signal === "traces" ? items : []));
  const all = spans.map((span, index) => {
    const firstSpanId = index % 2 === 0 ? span.spanId : "earlier";
    const judged = { callId: span.spanId, spanId: span.spanId, firstSpanId, basis: "returned" };
    return { ...nodeOf(span, new ToolContracts()).facts, judgement: index % 3 === 0 ? undefined : judged };
  });

  expect(all.length).toBeGreaterThan(1000);
  expect(all.map((facts) => unpackFacts(stored(packFacts(facts))))).toEqual(all);
});

test("an exchange comes back from storage", () => {
  const times = { proposedMs: time, answeredMs: time };
  const state = { isOffered: fc.boolean(), awaitsApproval: fc.constant(true), evidence, joinedTo: text, judgement };
  fc.assert(
    fc.property(some({ key: text }, { id: text, name: text, ...times, ...state }), (facts) => {
      expect(unpackExchange(stored(packExchange(facts)))).toEqual(facts);
    }),
    { seed: 7 },
  );
});

test("a step comes back from storage", () => {
  const [yes, count] = [fc.boolean(), fc.integer({ min: 1, max: 2 })];
  const history = some(
    { attempt: count, repeats: fc.nat(1), recovered: yes, takenUp: yes },
    { violation: fc.constant("over_budget") },
  );
  const call = { id: text, spanId: text, tool: text, startMs: time, endMs: time, sources: fc.array(text) };
  const step = some(
    { ...call, ending: text, resultInDoubt: yes, history },
    { argumentsHash: text, subjectHash: text, tier: text, idempotency: text, failure: fc.record({ arguments: text }) },
  );
  fc.assert(
    fc.property(step, (one) => {
      expect(unpackStep(stored(packStep(one)))).toEqual(one);
    }),
    { seed: 7, numRuns: 300 },
  );
});
