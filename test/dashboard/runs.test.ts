import { describe, expect, test } from "@jest/globals";
import { StatusCode } from "../../src/base/model/span.ts";
import { openGateState } from "../../src/gate/state/state.ts";
import { span, START_MS, toolSpan, TRACE_ID, traceIdOf, traces } from "../support/builders.ts";
import { startDashboard } from "../support/dashboard.ts";
import { ENDINGS, runOf, TOOLS } from "../support/incidents.ts";
import { runPipeline, TEST_KEY } from "../support/pipeline.ts";

const DAY = 86_400_000;
const agent = (fields = {}) =>
  span({ ...fields, attributes: { "gen_ai.operation.name": "invoke_agent", ...fields.attributes } });

async function dashboardWith(spans, tools = TOOLS) {
  const dashboard = await startDashboard();
  await dashboard.store(traces((await runPipeline({ config: { tools }, batches: [traces(...spans)] })).spans));
  const ids = async (query) => (await dashboard.get(`runs?${query}`)).items.map(({ traceId }) => traceId);
  return Object.assign(dashboard, { ids });
}

test("of a trace that is too large, the spans with a failure or a secret are kept, counted and found", async () => {
  const root = agent();
  const filler = Array.from({ length: 2198 }, () => span({ parent: root }));
  const leak = span({ parent: root, attributes: { note: "password=kq8Zt3vLp0wXr7Yd" } });
  const { get, ids } = await dashboardWith([
    root,
    ...filler,
    leak,
    toolSpan("read_a", { parent: root, ...ENDINGS.expired }),
  ]);
  const [{ row, isCut, secrets }, overview] = [await get(`runs/${TRACE_ID}`), await get("overview")];

  expect([isCut, row.errorSpans, secrets.length]).toEqual([true, 1, 1]);
  expect([overview.failures, overview.secrets]).toEqual([[["authorization", 1]], [[secrets[0], 1]]]);
  expect(await ids(`layer=authorization&secret=${secrets[0]}&finding=secret_exposed`)).toEqual([TRACE_ID]);
});

describe("the overview", () => {
  test.each([
    [0, "24h"],
    [3, "7d"],
    [20, "30d"],
    [400, "all"],
  ])("finds a run from %i days ago under %s", async (days, range) => {
    const { get, ids } = await dashboardWith([runOf([["read_a", "returns"]], { startMs: START_MS - days * DAY })]);
    const { fromMs, toMs, ...overview } = await get("overview?range=auto");

    expect(overview).toMatchObject({ range, storedRuns: 1, verdicts: [["clear", 1]] });
    expect([(await ids(`from=${fromMs}&to=${toMs}`)).length, (await ids("range=24h")).length]).toEqual([
      1,
      Number(days === 0),
    ]);
  });

  test("counts a run with no tool call, and its tokens", async () => {
    const root = agent();
    const usage = { "gen_ai.usage.input_tokens": 70n, "gen_ai.usage.output_tokens": 5n };
    const { get } = await dashboardWith([
      root,
      span({ parent: root, attributes: { "gen_ai.operation.name": "chat", ...usage } }),
    ]);
    expect(await get("overview")).toMatchObject({
      verdicts: [["none", 1]],
      inputTokens: 70,
      outputTokens: 5,
    });
  });

  test("counts a key in the resource of a run with no tool call, and finds that run", async () => {
    const leaky = agent({ resourceAttributes: { "process.command_args": ["run", "password=kq8Zt3vLp0wXr7Yd"] } });
    const { get, ids } = await dashboardWith([leaky, agent({ traceId: traceIdOf(0xbeef) })]);
    expect((await get("overview")).runFindings).toEqual([["secret_exposed", 1]]);
    expect(await ids("finding=secret_exposed")).toEqual([TRACE_ID]);
  });

  test("starts its days at the reader's midnight", async () => {
    const evening = Date.parse("2026-02-27T22:00:00-08:00");
    const { get } = await dashboardWith([runOf([["read_a", "returns"]], { startMs: evening })]);
    const { series } = await get("overview?range=30d&utc_offset=-480");
    expect(series.filter(({ calls }) => calls > 0)).toMatchObject([{ atMs: Date.parse("2026-02-27T00:00:00-08:00") }]);
  });
});

test("a tool, its server, a layer and a reason must all hold for one call", async () => {
  const failedThere = runOf([
    ["read_a", "refused"],
    ["read_b", "returns"],
  ]);
  const failedElsewhere = runOf([
    ["read_a", "returns"],
    ["read_b", "refused"],
  ]);
  const { ids, get } = await dashboardWith([failedThere, failedElsewhere]);

  for (const filter of ["layer=transport", "layer=any", "reason=unavailable&server=crm"]) {
    expect(await ids(`tool=read_a&${filter}`)).toEqual([failedThere[0].traceId]);
  }
  expect([(await get("runs?tool=read_a")).total, (await get("runs?tool=read_a&server=shop")).total]).toEqual([2, 0]);
});

test("a trace id is found as people paste it", async () => {
  const padded = traceIdOf(0x7a5f3c);
  const { ids, call } = await dashboardWith([agent(), agent({ traceId: padded })]);
  const found = (text) => ids(new URLSearchParams({ trace: text }));
  const forms = [
    TRACE_ID.slice(0, 8),
    ` "${TRACE_ID.toUpperCase()}", `,
    `0x${TRACE_ID}`,
    TRACE_ID.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    `traceparent: 00-${TRACE_ID}-00f067aa0ba902b7-01`,
    `http://localhost:16686/trace/${TRACE_ID}?uiFind=1`,
  ];

  for (const form of forms) expect([form, await found(form)]).toEqual([form, [TRACE_ID]]);
  expect([await found("7a5f3c"), await found("ffffffff")]).toEqual([[padded], []]);
  expect((await call("runs?trace=refund")).status).toBe(400);
});

describe("a run's page", () => {
  test("says that a failure was made good", async () => {
    const run = runOf([
      ["read_a", "refused"],
      ["read_a", "returns"],
    ]);
    const { summary, calls } = await (await dashboardWith([run])).get(`runs/${run[0].traceId}`);
    expect(summary).toBe("1 call failed, and a later attempt made that good.");
    expect(calls.map(({ happened, advice }) => [happened.length > 0, advice])).toEqual([
      [true, []],
      [false, []],
    ]);
  });

  test("names the missing field, the age and both sides of a conflict, each with what to do", async () => {
    const root = agent();
    const updated = new Date(START_MS - 20 * DAY).toISOString();
    const read = (tool, id, result) =>
      toolSpan(tool, { parent: root, args: { claim_id: id }, result: { claim_id: id, ...result } });
    const contract = {
      read_only: true,
      entity: ["claim_id"],
      fields: ["claim_status", "amount"],
      timestamp: "updated",
      horizon: "7d",
    };
    const now = new Date(START_MS).toISOString();
    const spans = [
      root,
      read("get_claim", "C-1", { claim_status: "open", amount: 5, updated: now }),
      read("check_claim", "C-1", { claim_status: "denied", amount: 5, updated: now }),
      read("get_claim", "C-2", { claim_status: "open", updated }),
    ];
    const { calls } = await (await dashboardWith(spans, { "*_claim": contract })).get(`runs/${TRACE_ID}`);

    expect(calls[0]).toMatchObject({ happened: [], advice: [] });
    expect(calls[1]).toMatchObject({
      happened: ["Its claim_status disagrees with claim_status in call 1 (get_claim), for the same record."],
      advice: [expect.stringContaining("which of the two is right")],
      related: 1,
    });
    expect(calls[2].happened).toEqual([
      "The result lacks amount.",
      "Its data is 20 days old, and is worthless after 7 days.",
    ]);
  });

  test("fills Logfire's name templates, and leaves a route as it is", async () => {
    const logfire = { "logfire.span_type": "span" };
    const root = agent({ name: "Agent run: {name!r}", attributes: logfire });
    const call = toolSpan("read_a", { parent: root, name: "Function: {name}", attributes: logfire });
    const dashboard = await startDashboard();
    await dashboard.store(
      traces(root, call, span({ parent: root, name: "GET /users/{id}", statusCode: StatusCode.ok })),
    );
    const { spans } = await dashboard.get(`runs/${TRACE_ID}`);
    expect(spans.map(({ name }) => name)).toEqual(["Agent run", "Function: read_a", "GET /users/{id}"]);
  });
});

test("a label is not overwritten by someone who has not seen it", async () => {
  const run = runOf([["read_a", "returns"]]);
  const { call, get } = await dashboardWith([run]);
  const label = async (query) =>
    (await call(`runs/${run[0].traceId}/calls/${run[1].spanId}/label?${query}`, "POST")).status;

  expect([
    await label("as=wrong&was=none"),
    await label("as=wrong&was=none"),
    await label("as=right&was=none"),
  ]).toEqual([200, 200, 409]);
  expect((await get(`runs/${run[0].traceId}`)).calls[0].label).toBe("wrong");
  expect(await label("as=right&was=wrong")).toBe(200);
});

test("a release ends only the halt that the caller saw, is on record, and frees nothing once the halt is over", async () => {
  const { call, get, stateDir } = await startDashboard();
  const gate = await openGateState({ folder: { dir: stateDir, key: TEST_KEY }, clock: () => START_MS });
  const release = async (atMs) => (await call(`runs/${TRACE_ID}/release?halted=${atMs}`, "POST")).status;
  gate.halt({ runId: TRACE_ID, spanId: "", tool: "pay", rule: "stale", atMs: START_MS, expiresMs: START_MS + DAY });

  expect([await release(START_MS - 1), await release(START_MS)]).toEqual([409, 200]);
  gate.marks.put(`write ${TRACE_ID} pay`, { tool: "pay" }, START_MS + DAY);
  expect([await release(START_MS), gate.uncertainWrites().length]).toEqual([404, 1]);
  expect(await get("review")).toMatchObject({ halts: [], releases: [{ runId: TRACE_ID, tool: "pay" }] });
  await gate.close();
});
