import { json } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import { logRecord, logs } from "../../support/builders.ts";
import { startDashboard } from "../../support/dashboard.ts";
import { eventually } from "../../support/eventually.ts";
import { startApi } from "../../support/http-api.ts";
import { eventsOf, runOf } from "../../support/incidents.ts";

async function startHook(status) {
  const hook = { status, received: [], accepted: [] };
  const api = await startApi(async (request, response) => {
    const notice = { ...(await json(request).catch(() => ({}))), headers: request.headers };
    hook.received.push(notice);
    if (hook.status === 200) hook.accepted.push(notice);
    if (hook.status) response.writeHead(hook.status).end();
  });
  const timeout = status ? "30s" : "200ms";
  const webhook = { url: `${api.origin}/hook`, retry_interval: "10ms", timeout, headers: { "x-key": "k1" } };
  return Object.assign(hook, { settings: { incidents: { webhook } } });
}

const events = async (calls, options = {}) => logs(await eventsOf(runOf(calls, options)));

test("an incident and its unsent notice survive a restart, and events that come again count once", async () => {
  const hook = await startHook(503);
  const failures = await events([
    ["read_a", "refused"],
    ["read_a", "refused"],
  ]);
  const first = await startDashboard(hook.settings);
  await first.store(failures);
  await first.store(failures);
  await eventually(() => hook.received.length >= 3);
  await first.stop();

  hook.status = 200;
  const second = await startDashboard(hook.settings, { stateDir: first.stateDir });
  await second.store(logs(failures.items, logRecord({ body: "another log" })));
  expect((await second.get("incidents")).items).toMatchObject([{ status: "open", calls: 2 }]);
  await second.store(await events([["read_a", "returns"]], { at: 10 }));
  await eventually(() => hook.accepted.some(({ event }) => event === "cleared"));

  const { id } = hook.received[0];
  expect(hook.accepted.at(-2)).toMatchObject({
    id,
    event: "opened",
    headers: { "idempotency-key": id, "x-key": "k1" },
  });
  expect(new Set(hook.received.map((notice) => notice.id).filter(Boolean)).size).toBe(2);
  expect(hook.accepted.at(-1).text).toBe(
    "Incident cleared: 2 calls from support to crm failed at transport (ECONNREFUSED).",
  );
});

test("a wait that began before a restart opens after it", async () => {
  const first = await startDashboard();
  await first.store(await events([["write_a", "waits"]]));
  await first.stop();
  const second = await startDashboard({}, { stateDir: first.stateDir });
  expect((await second.get("incidents")).items).toEqual([]);
  second.advance(16 * 60_000);
  expect(await eventually(async () => (await second.get("incidents")).items[0])).toMatchObject({ layer: "waiting" });
});

test("the notice that a wait has ended does not say that it goes on", async () => {
  const hook = await startHook(200);
  const dashboard = await startDashboard(hook.settings);
  await dashboard.store(await events([["write_a", "waits"]]));
  dashboard.advance(16 * 60_000);
  await eventually(() => hook.accepted[0]);
  await dashboard.store(await events([["write_a", "returns"]], { at: 1000 }));
  expect((await eventually(() => hook.accepted[1])).text).toBe(
    "Incident cleared: 1 call from support to crm waited too long.",
  );
});

test.each([
  ["that is refused as malformed", 400, 0],
  ["that has failed for a day", 500, 25 * 3_600_000],
  ["that has had no answer for a day", undefined, 25 * 3_600_000],
])("a notice %s is dropped aloud, and does not hold up the next", async (_name, status, ageMs) => {
  const hook = await startHook(status);
  const dashboard = await startDashboard(hook.settings);
  await dashboard.store(await events([["other", "refused"]]));
  dashboard.advance(ageMs);
  await eventually(() => dashboard.logged.includes("an incident notice was dropped"));

  hook.status = 200;
  const [{ id }] = (await dashboard.get("incidents")).items;
  await dashboard.call(`incidents/${id}/dismiss`, "POST");
  expect(await eventually(() => hook.accepted[0])).toMatchObject({ event: "dismissed", incident: { id } });
});

test("a sender's names cannot mention or link in the chat text", async () => {
  const hook = await startHook(200);
  const dashboard = await startDashboard(hook.settings);
  const batch = await events([["other", "refused"]]);
  batch.items[0].attributes.set("gen_ai.agent.name", "<!channel> @all [x](y)");
  await dashboard.store(batch);
  expect((await eventually(() => hook.accepted[0])).text).toContain("from ??channel? ?all ?x?(y) to");
});
