import { json } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import { StatusCode } from "../../../src/base/model/span.ts";
import { logs, span, START_MS, toolSpan, traceIdOf, traces } from "../../support/builders.ts";
import { startDashboard } from "../../support/dashboard.ts";
import { eventually } from "../../support/eventually.ts";
import { startApi } from "../../support/http-api.ts";
import { openPipeline } from "../../support/pipeline.ts";

const reader = { read_only: true, entity: ["claim_id"] };
const TOOLS = { get_claim: reader, check_claim: reader, pay: { writes: "create" } };
const claim = (status) => ({ args: { claim_id: "C-1001" }, result: { claim_id: "C-1001", claim_status: status } });
const thrown = (type, statusMessage) => ({
  args: {},
  statusCode: StatusCode.error,
  statusMessage,
  attributes: { "error.type": type },
});

const GOOD = ["get_claim", claim("approved")];
const MISSING = ["read_file", thrown("FileNotFoundError", "No such file or directory")];
const CONFLICT = [GOOD, ["check_claim", claim("denied")]];

let runs = 0;

/** The root comes first. */
function runOf(calls, ofRoot = {}) {
  const attributes = { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "claims" };
  const root = span({ traceId: traceIdOf(++runs), endMs: START_MS + 9000, attributes, ...ofRoot });
  const spans = calls.map(([tool, call], at) =>
    toolSpan(tool, { parent: root, startMs: START_MS + at * 1000, ...call }),
  );
  return [root, ...spans];
}

/** The default pipelines, and the dashboard that they feed. */
async function start(settings = {}) {
  const pipeline = await openPipeline({ config: { tools: TOOLS }, exporter: "dashboard" });
  const dashboard = await startDashboard(settings);
  return {
    ...dashboard,
    incidents: async () => (await dashboard.get("incidents")).items,
    verdicts: async () => (await dashboard.get("runs")).items.map(({ verdict }) => verdict),
    /** Returns the judged spans. */
    async send(...spans) {
      await pipeline.send(traces(...spans));
      await pipeline.advance(600_000);
      const judged = traces(pipeline.spans.splice(0));
      await dashboard.store(judged);
      await dashboard.store(logs(pipeline.logs.splice(0)));
      return judged;
    },
  };
}

test.each([
  ["a blocked result", "blocked", runOf(CONFLICT), { tool: "check_claim", reason: "contradiction" }],
  ["a doubted result", "review", runOf([GOOD, ["find_claim", claim("denied")]]), { tool: "find_claim" }],
  ["an error of its own", "failed", runOf([GOOD], { statusCode: StatusCode.error }), { tools: [] }],
  ["an error and no call", "failed", runOf([], { statusCode: StatusCode.error }), { reason: "outside_calls" }],
  ["an ordinary answer at its end", "failed", runOf([GOOD, MISSING]), { tool: "read_file", reason: "not_found" }],
])("a run with %s opens an incident", async (_name, verdict, run, expected) => {
  const { send, verdicts, incidents } = await start();
  await send(run);

  expect(await verdicts()).toEqual([verdict]);
  expect(await incidents()).toMatchObject([
    { status: "open", agent: "claims", layer: "run", code: verdict, runs: 1, ...expected },
  ]);
});

test.each([
  ["that is clear", "clear", [GOOD], []],
  ["that goes past an ordinary answer", "clear", [MISSING, GOOD], []],
  ["whose failed write has one", "failed", [["pay", thrown("ECONNREFUSED")], GOOD], ["transport"]],
  ["whose failed read has one", "degraded", [["check_claim", thrown("ECONNREFUSED")], GOOD], ["transport"]],
])("a run %s opens no incident of its own", async (_name, verdict, calls, layers) => {
  const { send, verdicts, incidents } = await start();
  await send(runOf(calls));
  expect([await verdicts(), (await incidents()).map(({ layer }) => layer)]).toEqual([[verdict], layers]);
});

test("the webhook hears once of blocked runs with one cause, with no content, and each run counts once", async () => {
  const notices = [];
  const hook = await startApi(async (request, response) => (notices.push(await json(request)), response.end()));
  const { send, store, incidents } = await start({ incidents: { webhook: { url: hook.origin } } });
  await store(await send(runOf(CONFLICT), runOf(CONFLICT), runOf([GOOD, ["check_claim", claim("approved")]])));
  await eventually(() => notices.length > 0).finally(() => hook.close());

  expect(notices.map(({ text }) => text)).toEqual([
    "Incident opened: 1 run of claims had a result blocked at check_claim (contradiction).",
  ]);
  expect(JSON.stringify(notices)).not.toMatch(/C-1001|denied/);
  expect(await incidents()).toMatchObject([
    { status: "open", runs: 2, advice: expect.stringContaining("claim_status disagrees") },
  ]);
});

test("a run that pauses on an ordinary answer opens nothing if it goes on in time", async () => {
  const { send, verdicts, incidents, advance } = await start();
  const [root, missing, good] = runOf([MISSING, GOOD]);
  await send(missing);
  expect([await verdicts(), await incidents()]).toEqual([["failed"], []]);

  await send(good, root);
  const [, neverGoesOn] = runOf([["read_notes", MISSING[1]]]);
  await send(neverGoesOn);
  advance(180_000);
  await eventually(async () => (await incidents()).length > 0);
  expect(await incidents()).toMatchObject([{ status: "open", code: "failed", tool: "read_notes" }]);
});

test("a blocked run that then ends in an error stays in its incident", async () => {
  const { send, incidents } = await start();
  const [root, ...calls] = runOf(CONFLICT, { statusCode: StatusCode.error });
  await send(calls);
  await send(root);
  expect((await incidents()).map(({ code, status }) => `${code} ${status}`)).toEqual(["blocked open", "failed open"]);
});

const CUT_OFF = ["pay", { ...thrown("ECONNRESET"), args: { amount: 5 } }];
const PAID = ["pay", { args: { amount: 5 }, result: { paid: true } }];
const UNREACHABLE = ["check_claim", thrown("ECONNREFUSED")];
const DOUBTED = ["find_claim", claim("denied")];

test.each([
  ["a write that was cut off and then a read", [CUT_OFF, GOOD], ["transport pay"]],
  ["that write and a doubted result", [CUT_OFF, GOOD, DOUBTED], ["transport pay", "review find_claim"]],
  ["a repeat of that write", [CUT_OFF, PAID], ["transport pay", "review pay"]],
  [
    "a read that is retried too often",
    [...Array(5).fill(UNREACHABLE), GOOD],
    ["finding check_claim", "transport check_claim"],
  ],
  [
    "a blocked result and a failed write",
    [...CONFLICT, ["pay", thrown("ECONNREFUSED")]],
    ["transport pay", "blocked check_claim"],
  ],
])("a run with %s has one incident for each harm", async (_name, calls, expected) => {
  const { send, incidents } = await start();
  await send(runOf(calls));
  const found = (await incidents()).map(
    ({ layer, code, evidence }) => `${layer === "run" ? code : layer} ${evidence.tool}`,
  );
  expect(found.sort()).toEqual(expected.sort());
});

test("a failed trace that is no agent's run opens no incident", async () => {
  const { send, incidents } = await start();
  const failed = (name, attributes) =>
    span({ traceId: traceIdOf(++runs), name, attributes, statusCode: StatusCode.error });
  await send(
    failed("GET /health", { "http.request.method": "GET" }),
    failed("ping", { "mcp.method.name": "ping" }),
    failed("embed", { "gen_ai.operation.name": "embeddings" }),
  );
  expect(await incidents()).toEqual([]);
});
