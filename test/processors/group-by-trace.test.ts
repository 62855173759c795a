import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { z } from "zod";
import { span, spanIdOf, toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { openPipeline } from "../support/pipeline.ts";

const MISSING_ROOT = spanIdOf(1);
const child = (name, fields) => span({ name, parentSpanId: MISSING_ROOT, ...fields });

/** Opens group_by_trace with a stage behind it that notes each part and counts them in the trace's memory. */
async function open(settings = {}, service = {}) {
  const parts = [];
  const trace = ({ spans, memory, isLastPart }) => {
    const number = ++memory.slot("parts", () => ({ count: 0 })).count;
    parts.push({ names: spans.map(({ name }) => name), number, isLastPart, lost: memory.lost });
  };
  const watcher = { type: "watcher", description: "", config: z.strictObject({}), create: () => ({ trace }) };
  const config = {
    receivers: { otlp: { protocols: { http: {} } } },
    processors: { group_by_trace: settings, watcher: {} },
    exporters: { nop: {} },
    service: {
      ...service,
      pipelines: { traces: { receivers: ["otlp"], processors: ["group_by_trace", "watcher"], exporters: ["nop"] } },
    },
  };
  return { parts, ...(await openPipeline({ config, extra: { processors: [watcher] } })) };
}

test("a trace leaves whole, in start order, settle after its root", async () => {
  const { send, advance, parts } = await open();
  const [root, early, late] = [span({ name: "root" }), child("early"), child("late")];
  await send(traces(early));
  await advance(100_000);
  await send(traces(root));
  await advance(5999);
  await send(traces(late));
  expect(parts).toEqual([]);

  await advance(1);
  expect(parts).toEqual([{ names: ["root", "early", "late"], number: 1, isLastPart: true, lost: false }]);
});

test("with no root, old spans go on and newer ones stay", async () => {
  const { send, advance, parts } = await open();
  await send(traces(child("old")));
  await advance(100_000);
  await send(traces(child("new")));
  await advance(20_000);
  expect(parts).toMatchObject([{ names: ["old"], isLastPart: false }]);

  await advance(100_000);
  expect(parts[1]).toMatchObject({ names: ["new"], number: 2, isLastPart: true });
});

test("one call's spans leave together", async () => {
  const { send, advance, parts } = await open();
  const call = toolSpan("t", { name: "call", parentSpanId: MISSING_ROOT });
  await send(traces(span({ name: "POST", parent: call })));
  await advance(100_000);
  await send(traces(call, child("other")));
  await advance(20_000);
  await advance(100_000);

  expect(parts.map(({ names }) => names)).toEqual([["call", "POST"], ["other"]]);
});

test("a span that comes after its trace has left waits only settle, and finds the memory", async () => {
  const { send, advance, parts } = await open();
  await send(traces(span({ name: "root" })));
  await advance(6000);
  await advance(3_500_000);
  await send(traces(child("late")));
  await advance(6000);

  expect(parts[1]).toEqual({ names: ["late"], number: 2, isLastPart: true, lost: false });
});

test("memory that has expired is known to be lost, and a new trace's is not", async () => {
  const { send, advance, finish, parts } = await open({ remember: "10s" });
  await send(traces(span({ name: "root" })));
  await advance(6000);
  await advance(10_000);
  await send(traces(child("late"), span({ name: "other", traceId: traceIdOf(9) })));
  await finish();

  expect(parts.slice(1)).toMatchObject([
    { names: ["late"], number: 1, lost: true },
    { names: ["other"], lost: false },
  ]);
});

test("memory past its share of the budget is let go, oldest first", async () => {
  const { send, advance, finish, parts } = await open({}, { memory_budget: "2MiB" });
  await send(traces(Array.from({ length: 1000 }, (_, index) => span({ traceId: traceIdOf(index + 1) }))));
  await advance(6000);
  await advance(1);
  await send(traces(child("oldest", { traceId: traceIdOf(1) }), child("newest", { traceId: traceIdOf(1000) })));
  await finish();

  expect(parts.slice(-2).map(({ lost }) => lost)).toEqual([true, false]);
});

test("a trace that outgrows its share of the budget leaves early", async () => {
  const { send, advance, parts } = await open({}, { memory_budget: "1MiB" });
  await send(traces(child("large", { attributes: { text: "x".repeat(200_000) } })));
  await advance(0);

  expect(parts).toMatchObject([{ names: ["large"] }]);
});

test("whatever the order, splitting, repeats and timing, no span is lost and the counts add up", async () => {
  const sent = Array.from({ length: 12 }, (_, index) =>
    span({ traceId: traceIdOf(1 + (index % 3)), parentSpanId: index < 2 ? "" : MISSING_ROOT }),
  );
  const step = fc.tuple(fc.array(fc.constantFrom(...sent), { maxLength: 5 }), fc.constantFrom(0, 3000, 7000, 70_000));
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 8 }), async (steps) => {
      const { send, advance, finish, spans, counts } = await open();
      for (const [batch, waitMs] of steps) {
        await send(traces(batch));
        await advance(waitMs);
      }
      await finish();

      const all = steps.flatMap(([batch]) => batch);
      expect(new Set(spans.map(({ spanId }) => spanId))).toEqual(new Set(all.map(({ spanId }) => spanId)));
      expect(spans.length + (counts()["pipelines traces dropped:duplicate"] ?? 0)).toBe(all.length);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("traces that leave together keep their own resources, and share the equal ones", async () => {
  const { send, advance, spans } = await open();
  const origins = [
    ["a", 1n],
    ["a", 1n],
    ["a", 2n],
    ["a", "1"],
    ["a", null],
  ];
  for (const [index, list] of origins.entries()) {
    await send(traces(span({ traceId: traceIdOf(index + 1), resourceAttributes: { list } })));
  }
  await advance(6000);

  const resources = spans.map(({ resource }) => resource);
  expect(resources.map(({ attributes }) => attributes.get("list"))).toEqual(origins);
  expect(new Set(resources).size).toBe(4);
});
