import { expect, test } from "@jest/globals";
import { StatusCode } from "../../../src/base/model/span.ts";
import { logs, span, START_MS, toolSpan, traceIdOf } from "../../support/builders.ts";
import { startDashboard } from "../../support/dashboard.ts";
import { eventually } from "../../support/eventually.ts";
import { eventsOf, runOf } from "../../support/incidents.ts";

const MINUTE = 60_000;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function startIncidents() {
  const dashboard = await startDashboard({ incidents: { stuck_after: "0s" } });
  return Object.assign(dashboard, {
    send: async (...runs) => dashboard.store(logs(await eventsOf(...runs))),
    list: async (query = "") => (await dashboard.get(`incidents?${query}`)).items,
  });
}

test.each([
  ["after", 60],
  ["before", -60],
])("a failed read %s three cut-off payments does not make them safe to retry", async (_when, at) => {
  const { send, list } = await startIncidents();
  await send(...times(3, (index) => runOf([["write_payment", "cutOff"]], { at: index })));
  await send(runOf([["read_balance", "cutOff"]], { at }));

  expect(await list()).toMatchObject([
    {
      calls: 4,
      evidence: { nextAction: "reconcile_before_retry" },
      advice: expect.stringContaining("before any retry"),
    },
  ]);
});

test("reads that are cut off may be retried", async () => {
  const { send, list } = await startIncidents();
  await send(runOf([["read_balance", "cutOff"]]));
  expect(await list()).toMatchObject([{ evidence: { nextAction: "retry_bounded" } }]);
});

test("sixty runs that each fail twice are sixty runs", async () => {
  const { send, list } = await startIncidents();
  await send(...times(60, () => runOf(times(2, () => ["read_a", "refused"]))));
  expect(await list()).toMatchObject([{ calls: 120, runs: 60 }]);
});

test("of sixty waits, fifty answers leave ten, and only the last answer clears the incident", async () => {
  const { send, list, advance } = await startIncidents();
  await send(...times(60, (at) => runOf([["write_a", "waits"]], { at })));
  advance(MINUTE);
  await eventually(async () => (await list()).length);
  await send(...times(50, (at) => runOf([["write_a", "returns"]], { at: 100 + at })));
  expect(await list()).toMatchObject([{ status: "open", calls: 10 }]);
  await send(...times(10, (at) => runOf([["write_a", "returns"]], { at: 200 + at })));
  expect(await list()).toMatchObject([{ status: "cleared" }]);
});

test("when the newer of two waits is answered, the incident links to the one that still waits", async () => {
  const { send, list, advance } = await startIncidents();
  const [older, newer] = [
    runOf([["write_a", "waits"]]),
    runOf(
      [
        ["write_a", "waits"],
        ["write_a", "returns"],
      ],
      { at: 10 },
    ),
  ];
  await send(older, newer);
  advance(MINUTE);
  const [{ evidence }] = await eventually(async () => (await list()).length && list());
  expect(evidence.traceId).toBe(older[0].traceId);
});

test("tools with no known server fail for causes of their own, and so do two reasons", async () => {
  const { send, list } = await startIncidents();
  const root = span({ traceId: traceIdOf(0xabc), attributes: { "gen_ai.operation.name": "invoke_agent" } });
  const failing = (tool, statusMessage) =>
    toolSpan(tool, {
      parent: root,
      args: {},
      statusCode: StatusCode.error,
      statusMessage,
      attributes: { "error.type": "tool_error" },
    });
  await send([
    root,
    failing("read_page", "Internal error"),
    failing("read_page", "Internal error"),
    failing("read_page", "Rate limit exceeded"),
    failing("read_repo", "Internal error"),
  ]);

  expect((await list()).map(({ tool, reason, calls }) => `${tool} ${reason} ${calls}`).sort()).toEqual([
    "read_page internal 2",
    "read_page rate_limited 1",
    "read_repo internal 1",
  ]);
});

test("a dismissed cause stays closed for a failure from before, and a later one opens another", async () => {
  const { send, list, call, advance } = await startIncidents();
  await send(runOf([["read_a", "refused"]]));
  const [{ id }] = await list();
  advance(MINUTE);
  await call(`incidents/${id}/dismiss`, "POST");
  await send(runOf([["read_a", "refused"]], { at: 30 }));
  expect(await list()).toMatchObject([{ id, status: "dismissed", calls: 2 }]);

  await send(runOf([["read_a", "refused"]], { at: 90 }));
  expect((await list()).map(({ status }) => status)).toEqual(["open", "dismissed"]);
  expect((await call(`incidents/${id}/reopen`, "POST")).status).toBe(409);
});

test("a reopened incident needs a new proof", async () => {
  const { send, list, call } = await startIncidents();
  await send(
    runOf([
      ["read_a", "refused"],
      ["read_a", "returns"],
    ]),
  );
  const [{ id, status }] = await list();
  await call(`incidents/${id}/reopen`, "POST");
  expect([status, (await list())[0].status]).toEqual(["cleared", "open"]);
  await send(runOf([["read_a", "returns"]], { at: 60 }));
  expect(await list()).toMatchObject([{ id, status: "cleared" }]);
});

test("the most harmful comes first, and one that has gone quiet sinks", async () => {
  const { send, list, advance } = await startIncidents();
  const agents = async (query) =>
    (await list(query)).map(({ agent, isQuiet }) => (isQuiet ? `${agent} (quiet)` : agent));
  await send(runOf([["write_payment", "cutOff"]], { agent: "payer" }));
  await send(...times(3, (at) => runOf([["read_a", "toolError"]], { agent: "reader", at: at + 1 })));
  expect([await agents(""), await agents("sort=calls"), await agents("q=PAYMENT crm failed")]).toEqual([
    ["payer", "reader"],
    ["reader", "payer"],
    ["payer"],
  ]);

  advance(120 * MINUTE);
  await send(runOf([["read_a", "toolError"]], { agent: "reader", startMs: START_MS + 119 * MINUTE }));
  expect(await agents("")).toEqual(["reader", "payer (quiet)"]);
});

test("every closed incident can be paged to", async () => {
  const { send, get } = await startIncidents();
  await send(
    ...times(101, (index) =>
      runOf(
        [
          ["read_a", "refused"],
          ["read_a", "returns"],
        ],
        { agent: `agent-${index}` },
      ),
    ),
  );
  const ids = new Set();
  for (let after = 0; after !== undefined;) {
    const page = await get(`incidents?status=closed&after=${after}`);
    for (const { id } of page.items) ids.add(id);
    after = page.next;
  }
  expect([ids.size, (await get("incidents?status=open")).total]).toEqual([101, 0]);
});
