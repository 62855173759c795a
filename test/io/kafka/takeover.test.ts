import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { spansByTrace } from "../../../src/base/model/trace.ts";
import { ExportError } from "../../../src/sdk/components/exporter.ts";
import { idsOf, span, spanIdOf, START_MS, toolSpan, traceIdOf } from "../../support/builders.ts";
import { newMember, newWorld, recordOf } from "./member.ts";

const child = (id) => span({ traceId: traceIdOf(id), parentSpanId: spanIdOf(id) });
const root = (id, fields = {}) => span({ traceId: traceIdOf(id), spanId: spanIdOf(id), ...fields });

const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.tuple(
      fc.constant("write"),
      fc.array(fc.tuple(fc.nat(3), fc.boolean()), { minLength: 1, maxLength: 3 }),
    ),
  },
  { weight: 5, arbitrary: fc.tuple(fc.constant("read"), fc.integer({ min: 1, max: 8 })) },
  { weight: 4, arbitrary: fc.tuple(fc.constant("wait"), fc.constantFrom(0, 4000, 7000)) },
  { weight: 3, arbitrary: fc.tuple(fc.constant("deliver"), fc.integer({ min: 1, max: 3 })) },
  { weight: 3, arbitrary: fc.tuple(fc.constant("commit")) },
  { weight: 2, arbitrary: fc.tuple(fc.constantFrom("handOver", "die", "restart")) },
);

test.each([
  ["one hold", { group_by_trace: { max_wait: "1h" } }],
  ["two holds in a row", { group_by_trace: { max_wait: "1h" }, "group_by_trace/again": { max_wait: "1h" } }],
])(
  "with %s, any mix of reads, commits and takeovers delivers every trace, and only whole",
  async (_name, processors) => {
    const property = fc.asyncProperty(fc.array(step, { maxLength: 80, size: "max" }), async (steps) => {
      const world = newWorld();
      const [open, sent] = [[1, 2, 3, 4], []];
      let member = await newMember(world, { processors });

      /** One record may hold several traces. A trace that ends gets its root, and at once a late span behind it. */
      function write(slots) {
        const [spans, late] = [[], []];
        for (const [slot, ends] of slots) {
          spans.push(ends ? root(open[slot]) : child(open[slot]));
          if (ends) late.push(child(open[slot]));
          if (ends) open[slot] += 4;
        }
        sent.push(...spans, ...late);
        world.log.push(recordOf(spans), ...late.map((one) => recordOf(one)));
      }
      for (const [action, argument] of steps) {
        if (action === "write") write(argument);
        else if (action === "die") member = await newMember(world, { processors });
        else if (action === "restart")
          member = await newMember(world, { processors, store: await copyOf(member.store) });
        else await member[action](argument);
      }
      write([0, 1, 2, 3].map((slot) => [slot, true]));
      for (let round = 0; round < 3; round++) await member.catchUp();

      const whole = spansByTrace(sent);
      const parts = world.delivered.flatMap((request) => [...spansByTrace(request)]);
      expect(parts.map(([, spans]) => [...new Set(idsOf(spans))])).toEqual(parts.map(([id]) => idsOf(whole.get(id))));
      expect(new Set(parts.map(([traceId]) => traceId))).toEqual(new Set(whole.keys()));
      expect(world.committed).toEqual({ offset: world.log.length, metadata: "" });
    });
    await fc.assert(property, { seed: 20260301, numRuns: 60 });
  },
);

async function copyOf(store) {
  const copy = new store.constructor();
  await copy.commit(store.keys().map((key) => [key, store.get(key)]));
  return copy;
}

test("a takeover in good order repeats nothing, although the delivered trace lies on both sides of the commit", async () => {
  const world = newWorld();
  const sent = [child(1), child(2), root(1), root(2)];
  world.log.push(...sent.slice(0, 3).map((one) => recordOf(one)));
  const first = await newMember(world);
  await first.catchUp();
  await first.handOver();
  expect(world.committed.offset).toBe(1);

  world.log.push(recordOf(sent[3]));
  await (await newMember(world)).catchUp();

  expect(world.delivered.map(idsOf)).toEqual([idsOf([sent[0], sent[2]]), idsOf([sent[1], sent[3]])]);
});

test("a trace that is due waits until its partition has been read to the end", async () => {
  const world = newWorld();
  const [first, other, late] = [root(1), child(2), child(1)];
  world.log.push(recordOf(first), recordOf(other), recordOf(late));
  const member = await newMember(world);
  for (let record = 0; record < 2; record++) {
    await member.read(1);
    await member.wait(7000);
  }
  await member.catchUp();

  expect(world.delivered.map(idsOf)).toEqual([idsOf([first, late])]);
});

test("a batch that is damaged after a commit is parked once, and the rest of a trace that began in it is delivered", async () => {
  const world = newWorld();
  const sent = [child(1), child(1), child(1), root(1)];
  world.log.push(...sent.slice(0, 3).map((one) => recordOf(one)));
  await (await newMember(world)).catchUp();
  expect(world.committed.offset).toBe(0);

  for (const value of world.log.slice(0, 2)) value.unreadable = "the batch from offset 0 is damaged";
  world.log.push(recordOf(sent[3]));
  const next = await newMember(world);
  await next.catchUp();

  expect(world.delivered.map(idsOf)).toEqual([idsOf(sent.slice(2))]);
  expect([next.service.queues.for("receiver:log", "traces").parked.entries.size, world.committed.offset]).toEqual([
    1, 4,
  ]);
});

test("the rest of a request that failed half way holds the commit back", async () => {
  const world = newWorld();
  world.log.push(recordOf(root(1), root(2)));
  const failures = [new ExportError("bad_batch", "split it"), undefined, new ExportError("retry", "later")];
  let answer;
  const answered = new Promise((resolve) => (answer = resolve));
  const send = async (request, accept) => {
    await answered;
    if (failures.length === 0) return accept(request);
    const failure = failures.shift();
    if (failure) throw failure;
  };
  const member = await newMember(world, { processors: {}, send });
  await member.read();
  member.commit();
  answer();
  await member.wait(0);
  member.commit();
  expect([failures, world.committed]).toEqual([[], undefined]);

  await member.deliver();
  member.commit();
  expect(world.committed.offset).toBe(1);
});

test("what an expired key has parked holds the commit back until it is delivered", async () => {
  const world = newWorld();
  world.log.push(recordOf(root(1)));
  const failures = [new ExportError("refused", "HTTP 401")];
  const send = (request, accept) => (failures.length > 0 ? Promise.reject(failures.shift()) : accept(request));
  const member = await newMember(world, { processors: {}, send });
  const queue = member.service.queues.for("test", "traces");
  await member.catchUp();
  expect([queue.parked.entries.size, world.committed]).toEqual([1, undefined]);

  await queue.retry(queue.parked);
  await member.wait(0);
  member.commit();
  expect(world.committed).toBeUndefined();

  await member.catchUp();
  expect([world.delivered.length, world.committed.offset]).toEqual([1, 1]);
});

test.each([
  ["a purge", (member, queue) => queue.drop(queue.parked, [...queue.parked.entries], "purged").then(() => member)],
  ["a restart", async (member, _queue, world) => newMember(world, { store: await copyOf(member.store) })],
])("commits go on after %s of a worker whose destination refused everything", async (_name, mend) => {
  const world = newWorld();
  world.log.push(recordOf(root(1)));
  const member = await newMember(world, { send: () => Promise.reject(new ExportError("refused", "HTTP 401")) });
  await member.catchUp();
  expect(world.committed?.offset ?? 0).toBe(0);

  await (await mend(member, member.service.queues.for("test", "traces"), world)).catchUp();
  expect(world.committed.offset).toBe(1);
});

test("a span that a destination refuses as malformed is parked, and holds no commit back", async () => {
  const world = newWorld();
  world.log.push(recordOf(root(1)));
  const member = await newMember(world, { send: () => Promise.reject(new ExportError("bad_batch", "HTTP 400")) });
  await member.catchUp();

  expect([member.service.queues.for("test", "traces").parked.entries.size, world.committed.offset]).toEqual([1, 1]);
});

test.each([
  ["whose spans are still held", (tool) => [tool], {}],
  ["that was idle at the takeover", () => [], { startMs: START_MS, endMs: START_MS + 3_600_000 }],
])("a long run %s says that it has lost its memory", async (_name, pending, times) => {
  const world = newWorld();
  const processors = { group_by_trace: {}, classify_layers: {} };
  const call = () => toolSpan("look", { traceId: traceIdOf(1), parentSpanId: spanIdOf(1), result: {} });
  const first = await newMember(world, { processors });
  world.log.push(recordOf(call()));
  await first.catchUp(130_000);
  world.log.push(...pending(call()).map((one) => recordOf(one)));
  await first.catchUp(0);

  world.log.push(recordOf(call(), root(1, times)), recordOf(toolSpan("look", { traceId: traceIdOf(2), result: {} })));
  await (await newMember(world, { processors })).catchUp();

  const calls = world.delivered.flat().filter(({ name }) => name.includes("look"));
  const marks = calls.map(({ attributes }) => attributes.has("spanward.call.memory_lost"));
  expect(marks).toEqual([false, ...pending(true), true, false]);
});

test("only the newest unreadable records stay parked", async () => {
  const world = newWorld();
  world.log.push(...Array.from({ length: 1005 }, () => Buffer.from("not OTLP")), recordOf(root(1)));
  const member = await newMember(world);
  await member.catchUp();

  const { entries } = member.service.queues.for("receiver:log", "traces").parked;
  expect([entries.size, [...entries][0].meta[1]]).toEqual([1000, expect.stringContaining("offset 5:")]);
  expect([world.delivered.length, world.committed.offset]).toEqual([1, 1006]);
});
