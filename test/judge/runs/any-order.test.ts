import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { spansByTrace } from "../../../src/base/model/trace.ts";
import { judgedCalls } from "../../../src/sdk/attributes/judged-calls.ts";
import { span, START_MS, toolSpan, traces } from "../../support/builders.ts";
import { corpusSources } from "../../support/corpus.ts";
import { openPipeline, runPipeline } from "../../support/pipeline.ts";
import { JUDGING_CHAIN as processors, summaryOf, under } from "../../support/runs.ts";

const tools = {
  get_order: { read_only: true, entity: ["order_id"], fields: ["order_id", "ship_state"] },
  track_parcel: { read_only: true, entity: ["order_id"] },
  refund: { irreversible: true },
};

/** All that the chain decided about one trace. Where a span left twice, each copy must say the same. */
function judgementOf(spans, ignored = []) {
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
const deliveries = (spans) =>
  fc
    .subarray(spans)
    .map((repeated) => [...spans, ...repeated])
    .chain((all) =>
      fc.tuple(fc.shuffledSubarray(all, { minLength: all.length }), fc.array(fc.nat(all.length), { maxLength: 6 })),
    )
    .map(([shuffled, cuts]) =>
      [0, ...cuts.sort((a, b) => a - b)].map((from, index) => traces(shuffled.slice(from, cuts[index]))),
    );

const FAILURES = {
  outage: { "error.type": "503", "http.response.status_code": 503n },
  expired: { "error.type": "401", "http.response.status_code": 401n },
  refused: { "error.type": "-32602", "rpc.status_code": "-32602" },
  timeout: { "error.type": "timeout" },
  isError: { "error.type": "tool_error" },
};

const orderId = fc.constantFrom("ORD-10001", "ORD-20002", "ORD-30003");
const scripts = fc.array(
  fc.record({
    tool: fc.constantFrom("get_order", "track_parcel", "refund"),
    order: orderId,
    related: orderId,
    shipState: fc.constantFrom("sent", "sent", "lost", null),
    failure: fc.option(fc.constantFrom(...Object.keys(FAILURES)), { freq: 2 }),
  }),
  { minLength: 1, maxLength: 10, size: "max" },
);

/** The root, and for each call its framework, client and (if it got that far) server span. */
function spansFor(script) {
  const root = span({ name: "invoke_agent", startMs: START_MS, endMs: START_MS + 5000 });
  const calls = script.map(({ tool, order, related, shipState, failure }, turn) => {
    const during = (inset) => ({
      startMs: START_MS + 100 * (turn + 1) + inset,
      endMs: START_MS + 100 * (turn + 1) + 50 - inset,
    });
    const result = failure ? undefined : { order_id: order, ship_state: shipState, see_also: `Bought with ${related}` };
    const outer = toolSpan(tool, { parent: root, args: { order_id: order }, result, ...during(0) });
    const attributes = { "mcp.method.name": "tools/call", "mcp.protocol.version": "2026-07-28", ...FAILURES[failure] };
    const mcp = { name: `tools/call ${tool}`, attributes, statusCode: failure ? 2 : 0 };
    const client = toolSpan(tool, { ...mcp, parent: outer, kind: 3, ...during(1) });
    const server = toolSpan(tool, { ...mcp, parent: client, kind: 2, service: "shop", ...during(2) });
    return failure === null || failure === "isError" ? [outer, client, server] : [outer, client];
  });
  return { root, calls };
}

test("within the wait, shuffling, splitting and repeating spans changes nothing", async () => {
  const verdicts = new Set();
  const cases = scripts.chain((script) => {
    const { root, calls } = spansFor(script);
    return fc.tuple(fc.constant([root, ...calls.flat()]), deliveries([root, ...calls.flat()]));
  });
  await fc.assert(
    fc.asyncProperty(cases, async ([spans, batches]) => {
      const expected = judgementOf((await runPipeline({ processors, tools, batches: [traces(spans)] })).spans);
      expect(judgementOf((await runPipeline({ processors, tools, batches })).spans)).toEqual(expected);
      verdicts.add(expected.summary.verdict);
    }),
    { seed: 22, numRuns: 40, endOnFailure: true },
  );
  expect([...verdicts]).toEqual(expect.arrayContaining(["failed", "blocked", "clear"]));
});

test("a run that leaves in parts, some of them sent again, is judged as it would be whole", async () => {
  // A failure that has left cannot be marked as recovered afterwards. The summary counts it all the same.
  const ignored = ["call.resent", "call.recovered", "outcome.checked_at"];
  const turns = fc.array(fc.record({ pause: fc.boolean(), resend: fc.option(fc.nat(), { freq: 2 }) }), {
    minLength: 10,
  });
  await fc.assert(
    fc.asyncProperty(scripts, turns, async (script, plan) => {
      const { root, calls } = spansFor(script);
      const whole = await runPipeline({ processors, tools, batches: [traces(root, ...calls)] });

      const parts = await openPipeline({ processors, tools });
      for (const [turn, spans] of calls.entries()) {
        const { pause, resend } = plan[turn];
        await parts.send(traces(spans), traces(resend === null ? [] : calls[resend % (turn + 1)]));
        if (pause) await parts.advance(150_000);
      }
      await parts.send(traces(root));
      await parts.finish();

      expect(judgementOf(parts.spans, ignored)).toEqual(judgementOf(whole.spans, ignored));
      expect(judgedCalls(parts.spans).filter((call) => call.countsAsCall)).toHaveLength(script.length);
    }),
    { seed: 22, numRuns: 60 },
  );
});

test.each(corpusSources())("$name is judged alike in any order", async ({ batches }) => {
  const spans = batches().flatMap((batch) => (batch.signal === "traces" ? batch.items : []));
  const judge = async (sent) => {
    const byTrace = spansByTrace((await runPipeline({ batches: sent })).spans);
    return Object.fromEntries(Array.from(byTrace, ([traceId, members]) => [traceId, judgementOf(members)]));
  };
  const [shuffled] = fc.sample(deliveries(spans), { seed: 22, numRuns: 1 });

  expect(await judge(shuffled)).toEqual(await judge([traces(spans)]));
});
