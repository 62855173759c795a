// The dashboard in a real Chromium: the one that CHROMIUM names, or the one on PATH.
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, jest, test } from "@jest/globals";
import { chromium } from "playwright-core";
import { openStateFolder } from "../../../src/base/keys/state-folder.ts";
import { openGateState } from "../../../src/gate/state/state.ts";
import { span, toolSpan, traces } from "../../support/builders.ts";
import { ANY_PORTS, serve, start } from "../../support/cli.ts";
import { eventually } from "../../support/dashboard.ts";
import { tempDir } from "../../support/pipeline.ts";

const QUIET = ["quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const TOKEN = "a-token-for-tests-only";

jest.setTimeout(180_000);

let browser, demo, demoUrl;
const faults = [];
const scratch = tempDir();

function findChromium() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser"].map((name) => join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error("These tests need Chromium. Install it (apt-get install chromium), or set CHROMIUM.");
  return found;
}

beforeAll(async () => {
  browser = await chromium.launch({ executablePath: findChromium(), args: QUIET });
  demo = start(["demo"], { env: { TMPDIR: scratch } });
  demoUrl = await eventually(() => /^Dashboard: +(\S+)\n/m.exec(demo.stdout)?.[1], 120_000);
});

afterAll(async () => {
  await browser?.close();
  demo?.child.kill("SIGTERM");
  await demo?.exited;
});

afterEach(() => {
  if (faults.length > 0) throw new Error(faults.splice(0).join("\n"));
});

/** A script error, a breach of the content security policy or a request to another origin fails the test. */
async function open(url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => message.type() === "error" && !message.text().includes("401") && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  await page.goto(url);
  return page;
}

const region = (page, name) => page.getByRole("region", { name, exact: true });
const link = (page, name) => page.getByRole("link", { name, exact: true });

test("from the demo to the blocked run and its evidence, a label and a release", async () => {
  const page = await open(demoUrl);
  await link(page, "Runs").click();
  await page.getByRole("combobox", { name: "Verdict" }).selectOption("blocked");
  await page.getByRole("button", { name: "Search" }).click();
  await eventually(async () => (await page.locator("tbody tr").count()) === 1);
  await link(page, "invoke_agent claims").click();

  expect(await region(page, "Trace view").innerText()).toContain("Every span OK");
  expect(await region(page, "Calibration view").innerText()).toMatch(/Blocked\n.*claim_status conflicts with call 1/);
  const blocked = page.locator("#call-2");
  expect(await blocked.getByRole("list", { name: "Evidence" }).innerText()).toMatch(/rule .*basis declared/);
  expect(await blocked.getByRole("list", { name: "Layers" }).getByRole("img", { name: "passed" }).count()).toBe(4);
  await blocked.getByRole("button", { name: "Attributes" }).click();
  expect(await page.locator("details[open] dl").innerText()).toContain("spanward.calibration.conflict_span_id");

  const folder = openStateFolder(join(scratch, readdirSync(scratch)[0]), {});
  const gates = await openGateState({ folder, clock: Date.now });
  const [{ runId, spanId }] = gates.halts();
  await link(page, "Review").click();
  const row = page.getByRole("row", { name: /check_eligibility/ });
  await row.getByRole("button", { name: "Wrong" }).click();
  await row.getByRole("button", { name: "Wrong", pressed: true }).waitFor();
  await page.getByRole("button", { name: "Release run" }).click();
  await page.getByRole("button", { name: "Release run" }).waitFor({ state: "detached" });
  expect(await row.count()).toBe(0);
  // The label is on the gate's own span of the call, where its report looks for it.
  expect([gates.labelOf(runId, spanId), gates.halts()]).toEqual(["wrong", []]);
  await gates.close();
  await link(page, "All").click();
  await row.getByRole("button", { name: "Wrong", pressed: true }).waitFor();
});

test("the keyboard alone reaches the refund's first cause", async () => {
  const page = await open(demoUrl);
  const tabTo = async (locator) => {
    await locator.waitFor();
    for (let presses = 0; presses < 80; presses++) {
      if (await locator.evaluate((element) => element === element.ownerDocument.activeElement)) return;
      await page.keyboard.press("Tab");
    }
    throw new Error(`Tab never reached ${locator}`);
  };
  await tabTo(link(page, "Runs"));
  await page.keyboard.press("Enter");
  await tabTo(page.getByLabel("Eval"));
  await page.keyboard.type("case_id=refund\n");
  await eventually(async () => (await page.locator("tbody tr").count()) === 1);
  await tabTo(link(page, "invoke_agent refunds"));
  await page.keyboard.press("Enter");
  await tabTo(region(page, "First cause").getByRole("button").first());
  await page.keyboard.press("Enter");

  expect(await page.locator(".call:focus h3").innerText()).toBe("find_customer");
  expect(await region(page, "Data flow").getByRole("img").getAttribute("aria-label")).toContain(
    "account_id of call 1 went into account_id of call 3",
  );
});

test("a hijacked run is found by its finding, and says so at the top", async () => {
  const page = await open(`${demoUrl}/#/runs?finding=untrusted_destination`);
  await link(page, "invoke_agent inbox").click();
  await page.getByText("This agent may have been hijacked").waitFor();
  await page.getByRole("button", { name: "Show the call" }).click();

  expect(await page.locator(".call:focus").innerText()).toMatch(/send_mail[^]*from "body" of call 1 read_mail/);
});

test("every page fits a narrow window, in light and in dark", async () => {
  const { items } = await (await fetch(`${demoUrl}/api/runs?eval.case_id=refund`)).json();
  const pages = {
    "": "Overview",
    incidents: "Incidents",
    runs: "Runs",
    review: "Review",
    [`runs/${items[0].traceId}`]: items[0].name,
  };
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await open(demoUrl, { colorScheme, viewport: { width: 360, height: 700 } });
    for (const [path, name] of Object.entries(pages)) {
      await page.goto(`${demoUrl}/#/${path}`);
      await page.getByRole("heading", { name, exact: true }).waitFor();
      expect([path, await page.evaluate("document.documentElement.scrollWidth")]).toEqual([path, 360]);
    }
    backgrounds.add(await page.evaluate("getComputedStyle(document.body).backgroundColor"));
  }
  expect(backgrounds.size).toBe(2);
});

test("behind a token, an empty dashboard says where to send, and then shows markup as text", async () => {
  const links = { Jaeger: "http://localhost:16686/trace/{trace_id}" };
  const server = await serve({
    receivers: { otlp: ANY_PORTS },
    processors: { group_by_trace: { settle: "50ms" }, redact: { tier: "full" } },
    extensions: { dashboard: { endpoint: "127.0.0.1:0", token: TOKEN, links } },
  });
  const page = await open(`http://${server.ready["dashboard.http"]}/#/runs`);
  await page.getByLabel("Token").fill(TOKEN);
  await page.keyboard.press("Enter");
  expect(await region(page, "Point an agent here").innerText()).toContain(`OTEL_EXPORTER_OTLP_ENDPOINT=${server.url}`);

  const root = span({ name: MARKUP, service: MARKUP, attributes: { "eval.case_id": MARKUP, [MARKUP]: MARKUP } });
  await server.post(traces(root, toolSpan(MARKUP, { parent: root, service: MARKUP, result: { text: MARKUP } })));
  await link(page, MARKUP).click();
  await page.locator("summary").first().click();

  expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe(MARKUP);
  expect(await page.locator("details[open] dl").innerText()).toContain(`${MARKUP}\n${MARKUP}`);
  expect(await page.locator("main :is(img, b)").count()).toBe(0);
  expect(await link(page, "Open in Jaeger").getAttribute("href")).toBe(`http://localhost:16686/trace/${root.traceId}`);
  await page.close();
  await server.stop();
});
