import { randomBytes } from "node:crypto";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, jest, test } from "@jest/globals";
import fc from "fast-check";
import { MasterKey } from "../../src/base/keys/key.ts";
import { countCalls } from "../../src/judge/verdicts/rates.ts";
import { openDatabase } from "../../src/platform/store/database.ts";
import { SealedDatabase } from "../../src/platform/store/sealed-database.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { span, START_MS, toolSpan, TRACE_ID, traceIdOf, traces } from "../support/builders.ts";
import { startDashboard } from "../support/dashboard.ts";
import { eightCalls } from "../support/eight-calls.ts";
import { eventually } from "../support/eventually.ts";
import { contentOf, tempDir } from "../support/files.ts";
import { ENDINGS, runOf } from "../support/incidents.ts";
import { openPipeline, runPipeline, TEST_KEY } from "../support/pipeline.ts";

const judged = async (...spans) => (await runPipeline({ batches: [traces(...spans)] })).spans;
const dataFile = ({ stateDir }) => join(stateDir, "dashboard-v1", "data.mdb");
const idsAt = async (dashboard, path) => (await dashboard.get(path)).items.map(({ traceId }) => traceId);

test("the eight calls give both rates, the failures by layer and a layer strip for each call", async () => {
  const dashboard = await startDashboard();
  await dashboard.store(traces(await judged(eightCalls())));

  for (const range of ["1h", "24h", "7d", "30d"]) {
    const overview = await dashboard.get(`overview?range=${range}`);
    expect(overview.series.at(-1)).toMatchObject({ calls: 8, withEnvelope: 3, verified: 1 });
    expect(Object.fromEntries(overview.failures)).toEqual({
      transport: 2,
      protocol: 1,
      authorization: 2,
      execution: 1,
      outcome: 1,
    });
  }
  const { row, calls, spans, firstCause } = await dashboard.get(`runs/${TRACE_ID.toUpperCase()}`);
  expect(row).toMatchObject({
    verdict: "failed",
    calls: 8,
    errorSpans: 5,
    reason: expect.stringContaining("export_report"),
  });
  expect(calls[5].layers.map(([, status]) => status)).toEqual(["passed", "passed", "passed", "failed", "unobserved"]);
  expect(spans.map(({ depth }) => depth)).toEqual([0, 1, 1, 1, 1, 1, 1, 1, 1]);
  // The run went on past the first six calls. It failed because the report was never written.
  expect(firstCause.chain).toEqual([7]);
});

test("however a trace is split, ordered and repeated, it is stored the same", async () => {
  const spans = await judged(eightCalls());
  const answers = async (parts) => {
    const dashboard = await startDashboard();
    for (const part of parts) await dashboard.store(traces(part));
    const { failures, ...overview } = await dashboard.get("overview");
    const rest = await Promise.all(
      ["runs", "runs?layer=outcome", `runs/${TRACE_ID}`, "runs?verdict=clear"].map(dashboard.get),
    );
    return [Object.fromEntries(failures), overview, (await dashboard.get("status")).traces, rest];
  };
  const expected = await answers([spans]);
  expect(expected[3][2].calls).toHaveLength(8);
  const parts = fc.array(fc.shuffledSubarray(spans, { minLength: 1 }), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(parts, async (some) => {
      expect(await answers([...some, spans.filter((one) => !some.flat().includes(one))])).toEqual(expected);
    }),
    { seed: 3, numRuns: 8 },
  );
});

test("runs that come in one request are each stored as they would be alone, and can be continued", async () => {
  const [a, b, c] = await Promise.all([1, 2, 3].map((id) => judged(eightCalls({ traceId: traceIdOf(id) }))));
  b[1].links = [
    {
      traceId: traceIdOf(1),
      spanId: a[1].spanId,
      traceState: "",
      attributes: new Map(),
      droppedAttributesCount: 0,
      flags: 0,
    },
  ];
  const lateOf = (spans) => spans.filter((one) => one.parentSpanId).slice(0, 2);
  const late = [...lateOf(a), ...lateOf(c)];
  const answers = async (requests) => {
    const dashboard = await startDashboard();
    for (const spans of requests) await dashboard.store(traces(spans));
    return Promise.all(["runs", ...[1, 2, 3].map((id) => `runs/${traceIdOf(id)}`)].map(dashboard.get));
  };
  const alone = await answers([a, b, c]);

  expect(alone[0].items.map(({ spans }) => spans)).toEqual([9, 9, 9]);
  expect(await answers([[...a, ...b, ...c]])).toEqual(alone);
  expect(await answers([[...a, ...b, ...c].filter((one) => !late.includes(one)), late])).toEqual(alone);
});

test("runs that came together and are continued together have their pack read once", async () => {
  const dashboard = await startDashboard();
  const roots = Array.from({ length: 40 }, (_, index) => span({ traceId: traceIdOf(index + 1) }));
  const [even, odd] = [0, 1].map((rest) => roots.filter((_, index) => index % 2 === rest));
  for (const half of [even, odd]) await dashboard.store(traces(half));
  const reads = jest.spyOn(SealedDatabase.prototype, "get");
  await dashboard.store(traces(roots.map((parent) => span({ parent }))));
  const packsRead = reads.mock.calls.filter(([key]) => key.startsWith("pack/"));
  reads.mockRestore();

  expect(packsRead).toHaveLength(2);
  expect((await dashboard.get("runs?show=all")).items).toEqual(roots.map(() => expect.objectContaining({ spans: 2 })));
});

test("when the runs of a request have expired, continued or not, nothing of them is left", async () => {
  const dashboard = await startDashboard({ retention: "1h" });
  const roots = Array.from({ length: 40 }, (_, index) => span({ traceId: traceIdOf(index + 1) }));
  await dashboard.store(traces(roots));
  await dashboard.store(traces([roots[0], roots[39]].map((parent) => span({ traceId: parent.traceId, parent }))));
  dashboard.advance(3_600_001);
  await eventually(async () => (await dashboard.get("status")).traces === 0);
  expect((await dashboard.get("status")).storedBytes).toBe(0);
  await dashboard.stop();

  const database = openDatabase(dataFile(dashboard));
  expect([...database.getKeys()]).toEqual(["runs"]);
  await database.close();
});

test("a correction in a later part replaces the verdict in the row, the search and the counts", async () => {
  const verify = { read_back: { tool: "get_ticket", key: { id: "{result.id}" } } };
  const pipeline = await openPipeline({ tools: { create_ticket: { verify }, get_ticket: { read_only: true } } });
  const dashboard = await startDashboard();
  const root = span({
    name: "invoke_agent a",
    startMs: START_MS,
    attributes: { "gen_ai.operation.name": "invoke_agent" },
  });
  const release = async (spans) => {
    const before = pipeline.spans.length;
    await pipeline.send(traces(spans));
    await pipeline.advance(10_000);
    await dashboard.store(traces(pipeline.spans.slice(before)));
  };
  await release([root, toolSpan("create_ticket", { parent: root, args: {}, result: { id: "T-1" } })]);
  expect(await dashboard.get("overview")).toMatchObject({ calls: 1, verified: 0 });
  await release([
    toolSpan("get_ticket", { parent: root, startMs: START_MS + 9000, args: { id: "T-1" }, result: { id: "T-1" } }),
  ]);

  expect(countCalls(judgedCalls(pipeline.spans)).verified).toBe(1);
  expect(await dashboard.get("overview")).toMatchObject({ calls: 2, verified: 1, verdicts: [["clear", 1]] });
  expect((await dashboard.get(`runs/${TRACE_ID}`)).calls.map(({ state }) => state)).toEqual(["verified", "unverified"]);
  expect(await idsAt(dashboard, "runs?tool=get_ticket")).toEqual([TRACE_ID]);
});

test("a root that is sent again with a late call brings the new summary, and keeps its own verdict", async () => {
  const pipeline = await openPipeline();
  const dashboard = await startDashboard();
  const root = toolSpan("plan", { args: {}, result: { steps: 1 } });
  const late = toolSpan("read_a", { parent: root, ...ENDINGS.refused });
  for (const part of [[root], [root, late]]) {
    await pipeline.send(traces(part));
    await pipeline.advance(10_000);
    await dashboard.store(traces(pipeline.spans.splice(0)));
  }
  expect((await dashboard.get("runs")).items).toMatchObject([{ verdict: "failed", calls: 2 }]);
});

test("runs are found by verdict, tool, layer and eval, together and page by page", async () => {
  const runs = Array.from({ length: 300 }, (_, at) =>
    runOf([at % 2 ? ["read_a", "refused"] : ["Read_B", "returns"]], { at }),
  );
  runs.forEach(([root], index) =>
    root.attributes.set("eval.case_id", `case-${index}`).set("eval.passed", index % 3 > 0),
  );
  const dashboard = await startDashboard();
  await dashboard.store(traces(await judged(...runs, span({ traceId: traceIdOf(9999), name: "GET /health" }))));
  const all = async (query) => {
    const { items, next } = await dashboard.get(`runs?${new URLSearchParams(query)}`);
    return [...items.map(({ traceId }) => traceId), ...(next ? await all({ ...query, after: next }) : [])];
  };
  const expected = (holds) =>
    runs
      .filter((_, index) => holds(index))
      .map(([root]) => root.traceId)
      .reverse();

  expect(await all({})).toEqual(expected(() => true));
  expect(await all({ show: "all" })).toHaveLength(301);
  expect(await all({ verdict: "failed" })).toEqual(expected((index) => index % 2));
  expect(await all({ tool: " read_b " })).toEqual(expected((index) => index % 2 === 0));
  expect(await all({ layer: "transport", "eval.passed": "false" })).toEqual(expected((index) => index % 6 === 3));
  expect(await all({ "eval.case_id": "case-7" })).toEqual(expected((index) => index === 7));
  expect(await all({ tool: "read_b", layer: "transport" })).toEqual([]);
});

test("nothing that a sender wrote can be read in the folder", async () => {
  const dashboard = await startDashboard();
  await dashboard.store(traces(await judged(eightCalls())));
  await dashboard.stop();
  expect(contentOf(dashboard.stateDir)).toContain(TRACE_ID);
  expect(contentOf(dashboard.stateDir)).not.toMatch(/get_weather|support|tools\.example/);
});

test("runs expire by arrival, and take their counts with them", async () => {
  const dashboard = await startDashboard({ retention: "1h" });
  await dashboard.store(traces(await judged(eightCalls())));
  dashboard.advance(1_800_000);
  await dashboard.store(traces(await judged(eightCalls({ traceId: traceIdOf(2) }))));
  dashboard.advance(1_800_001);
  await eventually(async () => (await dashboard.get("status")).traces === 1);
  expect(await idsAt(dashboard, "runs")).toEqual([traceIdOf(2)]);
  expect((await dashboard.call(`runs/${TRACE_ID}`)).status).toBe(404);
  expect((await dashboard.get("overview")).calls).toBe(8);
});

test("the oldest runs make room, and the file stays near its limit", async () => {
  const dashboard = await startDashboard({ max_size: "2MiB" });
  for (let batch = 0; batch < 150; batch++) {
    const filler = (index) =>
      span({ traceId: traceIdOf(batch * 10 + index + 1), attributes: { filler: randomBytes(3000) } });
    await dashboard.store(traces(Array.from({ length: 10 }, (_, index) => filler(index))));
  }
  expect(statSync(dataFile(dashboard)).size).toBeLessThan(2 * 2 ** 20);
  expect((await idsAt(dashboard, "runs?show=all"))[0]).toBe(traceIdOf(1500));
  expect((await dashboard.call(`runs/${traceIdOf(1)}`)).status).toBe(404);
});

test("a huge trace is cut, says so, and keeps its root", async () => {
  const root = span({ name: "the root", startMs: START_MS });
  const dashboard = await startDashboard();
  await dashboard.store(traces(Array.from({ length: 2500 }, () => span({ parent: root }))));
  await dashboard.store(traces(root));
  const { row, gaps } = await dashboard.get(`runs/${TRACE_ID}`);
  expect(row).toMatchObject({ name: "the root", spans: 2000 });
  expect(gaps).toEqual([expect.stringContaining("too large")]);
});

test("spans whose parents form a cycle are each shown once", async () => {
  const [a, b] = [span(), span()];
  [a.parentSpanId, b.parentSpanId] = [b.spanId, a.spanId];
  const dashboard = await startDashboard();
  await dashboard.store(traces(a, b));
  expect((await dashboard.get(`runs/${TRACE_ID}`)).spans).toHaveLength(2);
});

test.each([
  ["damaged", (first) => (writeFileSync(dataFile(first), randomBytes(65_536)), [TEST_KEY]), 0],
  ["under a lost key", () => [new MasterKey("a key that is another one")], 0],
  ["under a replaced key", () => [new MasterKey("a key that is another one"), TEST_KEY], 1],
])("a store that is %s opens, with the runs that can be read", async (_name, change, kept) => {
  const spans = await judged(eightCalls());
  const first = await startDashboard();
  await first.store(traces(spans));
  await first.stop();
  const second = await startDashboard({}, { stateDir: first.stateDir, keys: change(first) });
  expect(await idsAt(second, "runs?tool=get_quote")).toHaveLength(kept);
  expect(second.logged.some((line) => line.includes("starts empty"))).toBe(kept === 0);
  expect(await second.store(traces(spans))).toBe(true);
  expect(await idsAt(second, "runs?tool=get_quote")).toEqual([TRACE_ID]);
});

test("a store of a newer format is left alone", async () => {
  const stateDir = tempDir();
  mkdirSync(join(stateDir, "dashboard-v2"));
  const dashboard = await startDashboard({}, { stateDir });
  expect(await dashboard.store(traces(span()))).toBe(false);
  expect((await dashboard.call("status")).status).toBe(503);
});
