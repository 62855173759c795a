// Learning from end to end: a collector, a gate, `learn` and the dashboard's API.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { parse } from "yaml";
import { newLearnedTool } from "../../src/calls/profile/learned-tool.ts";
import { toolsSectionOf } from "../../src/cli/learn/tools-section.ts";
import { encodeJson } from "../../src/base/otlp/codec.ts";
import { ProfileStore } from "../../src/platform/store/profile-store.ts";
import { newTrace, span, START_MS, toolSpan, traceIdOf, traces } from "../support/builders.ts";
import { startCollector } from "../support/collector.ts";
import { runCommand } from "../support/command.ts";
import { defaultConfig } from "../support/configs.ts";
import { askDashboard } from "../support/dashboard.ts";
import { eventually } from "../support/eventually.ts";
import { contentOf, tempDir } from "../support/files.ts";
import { data, openWire } from "../support/gate/wire.ts";
import { runPipeline, TEST_KEY } from "../support/pipeline.ts";

const order = (n) => ({ order_id: `o-${n}`, buyer: "canary-value", items: [{ item_id: `i-${n}`, price: n + 10 }] });
const product = (n, price = n + 10) => ({
  product_id: `p-${n}`,
  variants: { [`i-${n}`]: { item_id: `i-${n}`, price } },
});

function run(n, results = [order(n), product(n)]) {
  const root = span({ traceId: traceIdOf(n + 1), statusCode: 1 });
  const calls = [
    ["getOrder", { order_id: `o-${n}` }],
    ["get_product", { product_id: `p-${n}` }],
  ];
  return [
    root,
    ...results.map((result, at) => toolSpan(calls[at][0], { parent: root, args: calls[at][1], result, statusCode: 1 })),
  ];
}
const runs = (from, to, resultsOf = () => undefined) =>
  traces(Array.from({ length: to - from }, (_, at) => run(from + at, resultsOf(from + at))).flat());

test("learn prints contracts from captures, and they block what learning only doubts", async () => {
  const file = join(tempDir(), "traces.json");
  writeFileSync(file, encodeJson(runs(0, 25)));
  const { stdout } = await runCommand(["learn", file]);
  const { tools } = parse(stdout);

  expect(stdout).toContain("# item_id: price agreed with get_product in 25 of 25 runs");
  expect(tools).toEqual({
    getOrder: { entity: [["order_id"], ["item_id"]], fields: ["order_id", "buyer", "items"] },
    get_product: { entity: [["product_id"], ["item_id"]], fields: ["product_id", "variants"] },
  });
  const { spans } = await runPipeline({ tools, batches: [traces(run(30), run(31, [order(31), product(31, 1)]))] });
  const tiers = spans.flatMap(({ attributes }) => attributes.get("spanward.calibration.tier") ?? []);
  expect(tiers).toEqual(["proceed", "proceed", "proceed", "block"]);
});

test("a name that a contract cannot have stays a comment, and two servers share only what both do", () => {
  const field = (path) => ({ path, types: [], runs: 20, lastRun: 20, streak: 20, optional: false });
  const tool = (server, name, path = "plan") => {
    const learned = newLearnedTool(server, name);
    Object.assign(learned.shape, { runs: 20, forms: { object: 20 }, fields: [field(path)] });
    return learned;
  };
  const odd = ["*", "x\nexporters: {}", "${env:HOME}", "a: b"].map((name) => tool("", name));
  const text = toolsSectionOf([
    ...odd,
    tool("a", "find"),
    tool("b", "find", "title"),
    tool("a", "get"),
    tool("b", "get"),
  ]);

  expect(parse(text)).toEqual({ tools: { "a: b": { fields: ["plan"] }, get: { fields: ["plan"] } } });
});

test("a collector learns across a restart, shows its tools, and opens one incident for a lasting change", async () => {
  const first = await startCollector(defaultConfig());
  await first.post(runs(0, 15));
  await first.stop();
  const { stateDir } = first;
  const second = await startCollector(defaultConfig(), { stateDir });
  const api = (path) => askDashboard(second, path);
  await second.post(runs(15, 25));

  await eventually(async () => (await api("tools")).items.some((tool) => tool.runs === 25));
  const details = await api("tools/agent/getOrder");
  expect(details).toMatchObject({
    learned: true,
    health: { calls: 25, errorRate: 0 },
    contract: { fields: ["order_id", "buyer", "items"] },
    agreements: [{ field: "price", other: { name: "get_product" }, agreed: 25, sameFact: true }],
  });
  expect(await api("tools/agent/absent")).toHaveProperty("error");

  await second.post(runs(25, 95, (n) => [{ order_id: `o-${n}` }]));
  const [incident, ...others] = await eventually(async () => {
    // The runs that were doubted before the change was accepted have an incident of their own.
    const items = (await api("incidents")).items.filter(({ layer }) => layer !== "run");
    return items.length > 0 && items;
  });
  expect(incident).toMatchObject({
    layer: "change",
    code: "fields_dropped",
    evidence: { tool: "getOrder", fields: ["buyer", "items"] },
  });
  expect(incident.firstSeenMs).toBeLessThan(incident.evidence.atMs - 49);
  expect(others).toEqual([]);
  await second.stop();

  expect(parse((await runCommand(["learn"], { stateDir })).stdout).tools.getOrder.fields).toEqual(["order_id"]);
  expect(contentOf(join(stateDir, "profiles-v1"))).not.toMatch(/canary|getOrder/);
});

test("a schema that changes while the collector is down is one incident", async () => {
  const withSchema = (n, title) => {
    const spans = run(n);
    const definitions = [{ type: "function", name: "getOrder", parameters: { type: "object", title } }];
    spans[0].attributes.set("gen_ai.operation.name", "invoke_agent");
    spans[0].attributes.set("gen_ai.tool.definitions", JSON.stringify(definitions));
    return spans;
  };
  const incidentsOf = async (collector) => (await askDashboard(collector, "incidents")).items;
  const first = await startCollector(defaultConfig());
  await first.post(traces(withSchema(0, "old")));
  await first.stop();
  const second = await startCollector(defaultConfig(), { stateDir: first.stateDir });
  await second.post(traces(withSchema(1, "new"), withSchema(2, "new")));

  await eventually(async () => (await incidentsOf(second)).length > 0);
  expect(await incidentsOf(second)).toMatchObject([
    { layer: "change", code: "input_schema", evidence: { tool: "getOrder" } },
  ]);
  await second.stop();
});

test("a gate learns from its own traffic, and flags but never withholds", async () => {
  const dir = tempDir();
  const call = (wire, result) => wire.call("get_order", {}, data(result), newTrace());
  const first = await openWire({}, { dir });
  for (let n = 0; n < 20; n++) await call(first, order(n));
  await first.close();
  const second = await openWire({ gate: { enforce: "all" } }, { dir });

  expect((await call(second, { order_id: "o-1" })).result._meta).toEqual({
    "spanward/verdict": { tier: "review", rule: "mostly_incomplete" },
  });
  const store = await ProfileStore.open({ stateDir: dir, keys: [TEST_KEY], clock: () => START_MS, logger: console });
  expect(parse(toolsSectionOf(store.all())).tools.get_order.fields).toEqual(["order_id", "buyer", "items"]);
  await store.close();
});
