import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { StatusCode } from "../../../src/base/model/span.ts";
import { countCalls } from "../../../src/judge/verdicts/rates.ts";
import { judgedCalls } from "../../../src/sdk/attributes/judged-calls.ts";
import { span, START_MS, toolSpan, traces } from "../../support/builders.ts";
import { TIMED_OUT, verdictOf, verified, verifyingChain } from "../../support/outcomes.ts";
import { openPipeline, runPipeline } from "../../support/pipeline.ts";

const tools = (readBack = {}, rest = {}) => ({
  refund: {
    writes: "update",
    verify: {
      read_back: {
        tool: "get_order",
        key: { order_id: "{arguments.order}" },
        expect: { status: "refunded", amount: "{arguments.amount}" },
        ...readBack,
      },
      ...rest,
    },
  },
  reopen: { writes: "update" },
});
const at = (second) => ({ startMs: START_MS + second * 1000 });
const refund = (second = 1, fields = {}) =>
  toolSpan("refund", { args: { order: "A-1", amount: 5 }, result: { ok: true }, ...at(second), ...fields });
const read = (result, second = 2, fields = {}) =>
  toolSpan("get_order", { args: { order_id: "A-1" }, result, ...at(second), ...fields });
const REFUNDED = { order_id: "A-1", status: "refunded", amount: 5 };
const PAID = { ...REFUNDED, status: "paid" };
const first = async (spans, contracts = tools()) => (await verified(contracts, spans))[0];

test.each([
  ["the expected record", REFUNDED, "verified"],
  ["other spellings", { orderId: "a-1", Status: "REFUNDED", amount: "5.00" }, "verified"],
  ["a wrapped record with no key", { data: { status: "refunded", amount: 5 } }, "verified"],
  ["the record in a list", { orders: [{ ...PAID, order_id: "B-2" }, REFUNDED] }, "verified"],
  ["another record that would pass", [{ ...REFUNDED, order_id: "B-2" }, PAID], "failed"],
  ["the old value", PAID, "failed"],
  ["an empty list", { orders: [] }, "failed"],
  ["only another record", { ...REFUNDED, order_id: "B-2" }, "uncertain"],
  ["a record without the field", { order_id: "A-1", amount: 5 }, "uncertain"],
  ["an error", { isError: true, content: [{ type: "text", text: "Try again later." }] }, "unverified"],
  ["nothing recorded", undefined, "unverified"],
])("a read that shows %s", async (_name, result, state) => {
  expect((await first([refund(), read(result)])).state).toBe(state);
});

test("a field may be expected to be null, a number or a boolean", async () => {
  const literal = tools({ expect: { owner: null, amount: 5, closed: true } });
  const record = { ...REFUNDED, owner: null, closed: true };
  expect((await first([refund(), read(record)], literal)).state).toBe("verified");
  expect((await first([refund(), read({ ...record, owner: "ann" })], literal)).state).toBe("failed");
});

test("a read from before the write, or during it, says nothing", async () => {
  const slow = refund(1, { endMs: START_MS + 3000 });
  expect((await first([slow, read(PAID, 0), read(PAID, 2)])).state).toBe("unverified");
});

test("within the lag an old value is uncertain, and a later read decides", async () => {
  const lagging = tools({}, { lag: "5s" });
  expect(await first([refund(), read(PAID)], lagging)).toMatchObject({ state: "uncertain", reason: "stale" });
  expect(await first([refund(), read(PAID), read(REFUNDED, 3)], lagging)).toMatchObject({ state: "verified" });
  expect(await first([refund(), read(PAID), read(PAID, 9)], lagging)).toMatchObject({ failed: "outcome" });
});

test("a write in between makes a difference uncertain", async () => {
  const reopen = toolSpan("reopen", { args: { id: "A-1" }, result: { ok: true }, ...at(1.5) });
  expect(await first([refund(), reopen, read(PAID)])).toMatchObject({ state: "uncertain", reason: "overtaken" });
});

test("a deletion is confirmed by not found", async () => {
  const deleting = tools({ expect: {}, deleted: true });
  const notFound = read({ isError: true, content: [{ type: "text", text: "Order A-1 not found" }] }, 2, {
    statusCode: StatusCode.error,
  });
  expect(await first([refund(), notFound], deleting)).toMatchObject({ state: "verified", outcomeConfidence: "low" });
  expect(await first([refund(), read(PAID)], deleting)).toMatchObject({ failed: "outcome" });
});

test("a read reconciles a call that lost its connection", async () => {
  const verdict = await first([refund(1, TIMED_OUT), read(REFUNDED)]);
  expect(verdict).toMatchObject({ failed: "transport", sideEffect: "committed", outcomeMethod: "read_back" });
});

test("a read in a later part corrects the verdict once, and is not a second call", async () => {
  const pipeline = await openPipeline({ processors: verifyingChain(), tools: tools() });
  const [write, reading] = [refund(), read(REFUNDED, 300)];
  for (const part of [write, reading, reading]) {
    await pipeline.send(traces(part));
    await pipeline.advance(300_000);
  }
  await pipeline.finish();
  const calls = judgedCalls(pipeline.spans);
  const refunds = calls.filter(({ tool }) => tool === "refund");
  expect(refunds.map(({ span, supersedes, verdict }) => [span.spanId, supersedes, verdictOf(verdict).state])).toEqual([
    [write.spanId, undefined, "unverified"],
    [reading.spanId, write.spanId, "verified"],
  ]);
  expect(countCalls(calls)).toEqual({ attempted: 2, withEnvelope: 2, verified: 1 });
});

test("a read that comes with a resend of the write still gives a correction", async () => {
  const pipeline = await openPipeline({ processors: verifyingChain(), tools: tools() });
  const write = refund();
  await pipeline.send(traces(write));
  await pipeline.advance(300_000);
  await pipeline.send(traces(write, read(REFUNDED, 300)));
  await pipeline.finish();
  expect(countCalls(judgedCalls(pipeline.spans))).toEqual({ attempted: 2, withEnvelope: 2, verified: 1 });
});

test("a read settles the side effect of a call that was proposed and never answered", async () => {
  const root = span({ attributes: { "gen_ai.operation.name": "invoke_agent" }, ...at(0), endMs: START_MS + 5000 });
  const parts = [{ type: "tool_call", id: "c1", name: "refund", arguments: { order: "A-1", amount: 5 } }];
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts }]),
  };
  const batches = [traces(root, span({ parent: root, attributes, ...at(1) }), read(REFUNDED, 3, { parent: root }))];
  const calls = judgedCalls((await runPipeline({ processors: verifyingChain(), tools: tools(), batches })).spans);
  const { verdict } = calls.find(({ tool }) => tool === "refund");
  expect(verdictOf(verdict)).toMatchObject({ state: "uncertain", sideEffect: "committed", reason: "confirmed" });
  expect(countCalls(calls)).toEqual({ attempted: 2, withEnvelope: 1, verified: 0 });
});

test("however the run is cut into parts, the final verdicts are the same", async () => {
  const step = fc.record({
    kind: fc.constantFrom("refund", "paid", "refunded"),
    order: fc.constantFrom("A", "B"),
    cut: fc.boolean(),
  });
  const finalStates = (spans) => {
    const calls = judgedCalls(spans);
    return new Map(calls.map((call) => [call.supersedes ?? call.span.spanId, verdictOf(call.verdict).state]));
  };
  const property = fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 8 }), async (steps) => {
    const spans = steps.map(({ kind, order }, i) =>
      kind === "refund"
        ? refund(i, { args: { order, amount: 5 } })
        : read({ ...PAID, order_id: order, status: kind }, i, { args: { order_id: order } }),
    );
    const options = { processors: verifyingChain(), tools: tools() };
    const whole = await runPipeline({ ...options, batches: [traces(spans.toReversed())] });
    const parts = await openPipeline(options);
    for (const [i, call] of spans.entries()) {
      await parts.send(traces(call));
      if (steps[i].cut) await parts.advance(130_000);
    }
    await parts.finish();
    expect(finalStates(parts.spans)).toEqual(finalStates(whole.spans));
  });
  await fc.assert(property, { seed: 9, numRuns: 40 });
});
