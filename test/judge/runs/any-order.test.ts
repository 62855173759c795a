import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { judgedCalls } from "../../../src/sdk/attributes/judged-calls.ts";
import { span, START_MS, toolSpan, traceIdOf, traces } from "../../support/builders.ts";
import { openPipeline } from "../../support/pipeline.ts";
import { JUDGING_CHAIN as processors } from "../../support/runs.ts";
import { deliveries, judgementOf } from "../deliveries.ts";

const tools = {
  get_order: { read_only: true, entity: ["order_id"], fields: ["order_id", "ship_state"] },
  track_parcel: { read_only: true, entity: ["order_id"] },
  refund: { irreversible: true },
};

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

let runs = 0;

/** A new trace: the root, and for each call its framework, client and (if it got that far) server span. */
function spansFor(script) {
  const root = span({ traceId: traceIdOf(++runs), name: "invoke_agent", startMs: START_MS, endMs: START_MS + 5000 });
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

/** Two pipelines that get the same runs, so that what they learn on the way must agree too. */
const openTwins = () => Promise.all([0, 1].map(() => openPipeline({ processors, tools })));

async function judged(pipeline, batches) {
  await pipeline.send(batches);
  await pipeline.advance(150_000);
  return pipeline.spans.splice(0);
}

test("within the wait, shuffling, splitting and repeating spans changes nothing", async () => {
  const [whole, shuffled] = await openTwins();
  const verdicts = new Set();
  const cases = scripts.chain((script) => {
    const { root, calls } = spansFor(script);
    return fc.tuple(fc.constant([root, ...calls.flat()]), deliveries([root, ...calls.flat()]));
  });
  await fc.assert(
    fc.asyncProperty(cases, async ([spans, batches]) => {
      const expected = judgementOf(await judged(whole, traces(spans)));
      expect(judgementOf(await judged(shuffled, batches))).toEqual(expected);
      verdicts.add(expected.summary.verdict);
    }),
    { seed: 22, numRuns: 40, endOnFailure: true },
  );
  expect([...verdicts]).toEqual(expect.arrayContaining(["failed", "blocked", "clear"]));
});

test("a run that leaves in parts, some of them sent again, is judged as it would be whole", async () => {
  const [whole, parts] = await openTwins();
  // A failure that has left cannot be marked as recovered afterwards. The summary counts it all the same.
  const ignored = ["call.resent", "call.recovered", "outcome.checked_at"];
  const turns = fc.array(fc.record({ pause: fc.boolean(), resend: fc.option(fc.nat(), { freq: 2 }) }), {
    minLength: 10,
  });
  await fc.assert(
    fc.asyncProperty(scripts, turns, async (script, plan) => {
      const { root, calls } = spansFor(script);
      for (const [turn, spans] of calls.entries()) {
        const { pause, resend } = plan[turn];
        await parts.send(traces(spans, resend === null ? [] : calls[resend % (turn + 1)]));
        if (pause) await parts.advance(150_000);
      }
      const spans = await judged(parts, traces(root));

      expect(judgementOf(spans, ignored)).toEqual(judgementOf(await judged(whole, traces(root, ...calls)), ignored));
      expect(judgedCalls(spans).filter((call) => call.countsAsCall)).toHaveLength(script.length);
    }),
    { seed: 22, numRuns: 60, endOnFailure: true },
  );
});
