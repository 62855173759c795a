// The pages under double clicks, several tabs, long lists and a collector that goes away.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, test } from "@jest/globals";
import { openGateState } from "../../../src/gate/state/state.ts";
import { logs, span, spanIdOf, toolSpan, traceIdOf, traces } from "../../support/builders.ts";
import { signedIn, startDashboard } from "../../support/dashboard.ts";
import { ENDINGS, eventsOf, runOf } from "../../support/incidents.ts";
import { runPipeline, TEST_KEY } from "../../support/pipeline.ts";
import { button, expectUsable, link, open, PHONE, region, tabTo } from "./browser.ts";

const TOOLS = { get_order: { read_only: true, fields: ["id", "total", "state"] } };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const linkToRun = (within, { traceId }) => within.locator(`a[href="#/runs/${traceId}"]`);

let runs = 0;
function agent(fields = {}) {
  const attributes = { "gen_ai.operation.name": "invoke_agent", ...fields.attributes };
  return span({ traceId: traceIdOf(0x1000 + ++runs), startMs: Date.now(), ...fields, attributes });
}

function doubtedRun(fields) {
  const root = agent(fields);
  return [
    root,
    toolSpan("get_order", { parent: root, startMs: Date.now(), args: { id: 1 }, result: { id: 1, total: 5 } }),
  ];
}

async function start(...spans) {
  const nowMs = Date.now();
  const dashboard = await startDashboard({}, { nowMs });
  const send = async (...more) =>
    dashboard.store(traces((await runPipeline({ config: { tools: TOOLS }, batches: [traces(...more)] })).spans));
  const token = signedIn(dashboard.stateDir).authorization.split(" ")[1];
  await send(...spans);
  return Object.assign(dashboard, {
    nowMs,
    send,
    token,
    open: (path, options) => open(`${dashboard.url}/#/${path}${path.includes("?") ? "&" : "?"}token=${token}`, options),
    gates: () => openGateState({ folder: { dir: dashboard.stateDir, key: TEST_KEY }, clock: Date.now }),
  });
}

const haltOf = (letter) => ({
  runId: letter.repeat(32),
  spanId: spanIdOf(1),
  tool: "check_funds",
  rule: "contradiction",
  atMs: Date.now(),
  expiresMs: Date.now() + 3_600_000,
});

test("new halts show by themselves, and double clicks release only the run that was named", async () => {
  const dashboard = await start(agent());
  const page = await dashboard.open("review");
  await page.getByText("Nothing waits for review.").waitFor();
  const gates = await dashboard.gates();
  for (const letter of "ab") gates.halt(haltOf(letter));

  await button(page, "Release run aaaaaaaa").dblclick();
  const dialog = page.getByRole("dialog", { name: "Release run aaaaaaaa, halted at check_funds?" });
  await dialog.waitFor();
  expect(gates.halts()).toHaveLength(2);
  await expectUsable(page);
  await button(dialog, "Release").dblclick({ delay: 100 });

  expect(await region(page, "Released").innerText()).toMatch(/Run aaaaaaaa, halted at check_funds, was released/);
  expect([gates.halts().map(({ runId }) => runId[0]), await page.getByRole("dialog").count()]).toEqual([["b"], 0]);

  await tabTo(page, button(page, "Release run bbbbbbbb"));
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(gates.halts()).toHaveLength(1);
});

test("a double click dismisses one incident, which can be reopened, and the token is asked for when it is needed", async () => {
  const dashboard = await start();
  const failures = ["first", "second"].map((name) =>
    runOf([["read_a", "refused"]], { agent: name, startMs: Date.now() }),
  );
  await dashboard.store(logs(await eventsOf(...failures)));
  const statuses = async () => (await dashboard.get("incidents")).items.map(({ status }) => status);
  const page = await open(`${dashboard.url}/#/incidents`, PHONE);

  await page
    .getByRole("button", { name: /^Dismiss:/ })
    .first()
    .dblclick();
  await button(page, "Dismiss").dblclick({ delay: 100 });
  await page.getByLabel("Token", { exact: true }).fill(dashboard.token);
  expect(await statuses()).toEqual(["open", "open"]);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: /^Reopen:/ }).waitFor();
  expect(await statuses()).toEqual(["open", "dismissed"]);

  await page.getByRole("button", { name: /^Reopen:/ }).click();
  await page.getByText("The incident is open again.").waitFor();
  expect(await statuses()).toEqual(["open", "open"]);
});

test("a double click keeps a label, and a second tab cannot overwrite it unseen", async () => {
  const [root, call] = doubtedRun();
  const dashboard = await start(root, call);
  const label = async () => (await dashboard.get(`runs/${root.traceId}`)).calls[0].label;
  const [first, second] = [await dashboard.open("review"), await dashboard.open("review")];
  await button(second, "Right").waitFor();
  // The second tab hears nothing new until it acts.
  await second.route("**/api/status", () => {});

  await button(first, "Wrong").dblclick({ delay: 100 });
  await first.getByRole("button", { name: "Wrong", pressed: true }).waitFor();
  await button(second, "Right").click();

  await second.getByText("Someone else has marked this call wrong").waitFor();
  await second.getByRole("button", { name: "Wrong", pressed: true }).waitFor();
  expect(await label()).toBe("wrong");

  await button(second, "Right").click();
  await second.getByRole("button", { name: "Right", pressed: true }).waitFor();
  expect(await label()).toBe("right");
});

test("the count of secrets leads to its trace, also one of no agent, and a mangled token does no harm", async () => {
  const leak = span({ startMs: Date.now(), attributes: { note: "password=kq8Zt3vLp0wXr7Yd" } });
  const dashboard = await start(leak);
  const page = await open(`${dashboard.url}/#/?token=…`);
  await region(page, "Secrets scrubbed, by rule").getByRole("link").click();
  await linkToRun(region(page, "1 run"), leak).click();
  expect(await page.getByText("This run exposed a secret").innerText()).toContain("replace it");
});

test("when the oldest page is labelled, the newer calls still wait", async () => {
  const dashboard = await start(...times(51, () => doubtedRun()));
  const page = await dashboard.open("review");
  await link(page, "Next page").click();
  await link(page, "First page").waitFor();
  await button(page, "Right").click();
  await page.getByRole("button", { name: "Right", pressed: true }).waitFor();
  await page.reload();
  await page.getByRole("link", { name: /Go back to the newest/ }).click();
  await button(page, "Right").nth(49).waitFor();
  expect(await button(page, "Right").count()).toBe(50);
});

test("behind a proxy under a prefix, the page says when the collector is away or hangs, and recovers", async () => {
  const dashboard = await start(agent());
  let mode = "up";
  const proxy = createServer((incoming, response) => {
    const path = incoming.url.replace(/^\/tools\/spanward/, "");
    if (mode === "hung") return;
    if (mode === "down" || path === incoming.url) return void response.writeHead(502).end("<h1>Bad Gateway</h1>");
    const { method, headers } = incoming;
    request(dashboard.url + path, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    ).end();
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  try {
    const page = await open(`http://127.0.0.1:${proxy.address().port}/tools/spanward/#/`);
    await region(page, "Needs attention").waitFor();
    mode = "down";
    await link(page, "Runs").click();
    await page.getByRole("alert").filter({ hasText: "The collector does not answer (HTTP 502)." }).waitFor();
    mode = "up";
    await region(page, "1 run").waitFor();
    await page.getByText("does not answer").first().waitFor({ state: "detached" });
    mode = "hung";
    expect(await page.getByRole("alert").innerText()).toMatch(/does not answer\. What you see was last checked/);
  } finally {
    proxy.close().closeAllConnections();
  }
});

test("a run that is still held shows when it comes, and its times keep up", async () => {
  const startMs = Date.now();
  const [root, call] = doubtedRun({ startMs });
  const dashboard = await start();
  const page = await dashboard.open(`runs/${root.traceId}`);
  await page.getByText("This run is not here yet.").waitFor();
  await dashboard.send(root, call);

  expect(await region(page, "Verdict").innerText()).toContain("The result lacks state.");
  await button(page, "Show content").click();
  await page.getByText("--keep-content").waitFor();
  await page.clock.setFixedTime(startMs + 5.5 * 60_000);
  await page.getByText("5 min ago").waitFor();
});

test("Back returns to the same place and link, and a search with the same filters reads again", async () => {
  const dashboard = await start(...times(45, () => agent()));
  const page = await dashboard.open("runs");
  const chosen = region(page, "45 runs").getByRole("link").nth(40);
  await chosen.scrollIntoViewIfNeeded();
  const [top, href] = [await page.evaluate("scrollY"), await chosen.getAttribute("href")];
  await chosen.click();
  await region(page, "Verdict").waitFor();
  expect([top > 0, await page.evaluate("scrollY")]).toEqual([true, 0]);
  await page.goBack();
  await page.locator("a:focus").waitFor();
  expect([await page.evaluate("scrollY"), await page.locator("a:focus").getAttribute("href")]).toEqual([top, href]);

  await page.route("**/api/status", () => {});
  const late = agent();
  await dashboard.send(late);
  await button(page, "Search").click();
  await region(page, "46 runs").waitFor();
  await page.getByLabel("Trace id").fill(`00-${late.traceId}-${late.spanId}-01`);
  await page.keyboard.press("Enter");
  await linkToRun(region(page, "1 run"), late).waitFor();
});

test("on a phone, the verdict of a run of 300 spans comes first and jumps to its cause, whatever the names' length", async () => {
  const long = "a_very_long_name".repeat(8);
  const root = agent({ attributes: { "eval.case_id": long } });
  const reads = times(299, (at) =>
    toolSpan("read_a", { parent: root, startMs: Date.now() + at, args: { at }, result: { at } }),
  );
  const failure = toolSpan(long, { parent: root, startMs: Date.now() + 400, ...ENDINGS.expired });
  const dashboard = await start(root, ...reads, failure);
  const page = await dashboard.open("runs", PHONE);
  await linkToRun(page, root).waitFor();
  await expectUsable(page);
  await linkToRun(page, root).click();

  const { y, height } = await region(page, "Verdict").boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  await region(page, "First cause").getByRole("button").click();
  expect(await page.locator(".call:focus").innerText()).toContain("its credential was missing or refused");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
});

test("west of UTC, an old capture is charted on its own day", async () => {
  const dashboard = await start(agent({ startMs: Date.now() - 15 * 86_400_000 }));
  const timezoneId = "America/Los_Angeles";
  const page = await dashboard.open("", { timezoneId, locale: "en-US" });
  const format = { timeZone: timezoneId, month: "short", day: "numeric" };
  const today = new Date(dashboard.nowMs).toLocaleDateString("en-US", format);

  await page.getByRole("link", { name: /^Runs 1 / }).waitFor();
  expect(await page.locator(".ticks span").last().innerText()).toBe(today);
  await region(page, "Verdicts over time").getByRole("link").click();
  await region(page, "1 run").waitFor();
});
