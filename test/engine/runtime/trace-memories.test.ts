import { expect, test } from "@jest/globals";
import { z } from "zod";
import { span, traceIdOf } from "../../support/builders.ts";
import { restartableEngine } from "../../support/engine.ts";

const MINUTE_MS = 60_000;
const REMEMBERING = { group_by_trace: { remember: "10m" } };
const RENAMED = [{ group_by_trace: {} }, "traces/new"];

const stageOf = (type, trace) => ({ type, description: "", config: z.strictObject({}), create: () => ({ trace }) });

async function afterOneTrace() {
  const engine = restartableEngine();
  await engine.start(REMEMBERING);
  await engine.send(span());
  await engine.advance(MINUTE_MS);
  return engine;
}

test.each([
  ["renamed", RENAMED],
  ["without group_by_trace", [{}]],
])("with the pipeline %s, the old trace memory lasts for its own time, and leaves nothing", async (_, next) => {
  const { start, advance, tables } = await afterOneTrace();
  await start(...next);
  await advance(9 * MINUTE_MS);
  expect(tables()).toEqual(["memory traces"]);

  await advance(MINUTE_MS);
  expect(tables()).toEqual([]);
});

test("which traces were forgotten is kept while spans are held, so that their verdicts can say so", async () => {
  const { start, send, advance, tables } = await afterOneTrace();
  await send(span({ traceId: traceIdOf(2) }));
  await start(...RENAMED);
  await advance(11 * MINUTE_MS);

  expect(tables()).toEqual(["forgotten traces", "held traces"]);
});

test("a pipeline that is still there keeps knowing what it forgot, until it is renamed", async () => {
  const { start, advance, tables } = await afterOneTrace();
  await start(REMEMBERING);
  await advance(11 * MINUTE_MS);
  expect(tables()).toEqual(["forgotten traces"]);

  await start(...RENAMED);
  await advance(0);
  expect(tables()).toEqual([]);
});

test("a trace's memory that passes its limit loses its largest slot alone, and says so", async () => {
  const seen = [];
  function trace({ memory }) {
    const [large, small] = ["large", "small"].map((name) => memory.slot(name, () => []));
    seen.push({ large: large.length, small: small.length, lost: memory.lost });
    large.push("x".repeat(9 * 2 ** 20));
    small.push("x");
  }
  const { start, send, advance } = restartableEngine([stageOf("growing", trace)]);
  await start({ group_by_trace: {}, growing: {} });
  for (const _ of [1, 2, 3]) {
    await send(span());
    await advance(10_000);
  }

  expect(seen).toEqual([
    { large: 0, small: 0, lost: false },
    { large: 1, small: 1, lost: false },
    { large: 0, small: 2, lost: true },
  ]);
});

test("a slot that cannot be read makes the memory lost for every later part", async () => {
  const seen = [];
  const slot = { name: "count", version: 1, schema: z.object({ parts: z.number() }), create: () => ({ parts: 0 }) };
  function trace({ memory }) {
    memory.open(slot).parts = seen.length === 0 ? "no number" : 1;
    seen.push(memory.lost);
  }
  const { start, send, advance } = restartableEngine([stageOf("careless", trace)]);
  await start({ group_by_trace: {}, careless: {} });
  for (const _ of [1, 2, 3]) {
    await send(span());
    await advance(10_000);
  }

  expect(seen).toEqual([false, true, true]);
});
