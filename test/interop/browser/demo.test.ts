// The dashboard on the demo's runs, from end to end.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { openStateFolder } from "../../../src/base/keys/state-folder.ts";
import { openGateState } from "../../../src/gate/state/state.ts";
import { button, expectUsable, link, open, PHONE, region, tabTo } from "./browser.ts";
import { span, toolSpan, traces } from "../../support/builders.ts";
import { serve, start } from "../../support/cli.ts";
import { ANY_PORTS } from "../../support/configs.ts";
import { eventually } from "../../support/eventually.ts";
import { tempDir } from "../../support/files.ts";

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';
const TOKEN = "a-token-for-tests-only";

let demo, demoUrl, origin;
const scratch = tempDir();

beforeAll(async () => {
  demo = start(["demo"], { env: { TMPDIR: scratch } });
  demoUrl = await eventually(() => /^Dashboard: +(\S+)\n/m.exec(demo.stdout)?.[1], "its URL", 120_000);
  origin = new URL(demoUrl).origin;
});

afterAll(async () => {
  demo?.child.kill("SIGTERM");
  await demo?.exited;
});

test.each(["light", "dark"])(
  "every page fits a phone and has no serious fault of access, in %s",
  async (colorScheme) => {
    const get = async (path) => (await (await fetch(`${origin}/api/${path}`)).json()).items;
    const [run] = await get("runs?verdict=blocked");
    const tool = await eventually(async () => (await get("tools"))[0]);
    const pages = {
      "": "Overview",
      incidents: "Incidents",
      runs: "Runs",
      review: "Review",
      tools: "Tools",
      [`tools/${tool.server}/${tool.name}`]: tool.name,
      pipeline: "Pipeline",
      [`runs/${run.traceId}`]: run.name,
    };
    const page = await open(demoUrl, { colorScheme, ...PHONE });
    for (const [path, name] of Object.entries(pages)) {
      await page.goto(`${origin}/#/${path}`);
      await page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
      await expectUsable(page);
    }
  },
);

test("the overview leads with the hijacked run, whose page names its cause", async () => {
  const page = await open(demoUrl);
  await region(page, "Needs attention").getByRole("link", { name: "1 run may have been hijacked" }).click();
  await region(page, "1 run").getByRole("row").getByRole("link").click();

  expect(await region(page, "Verdict").innerText()).toMatch(/^Review\n+Call \d.*may have been hijacked/);
  expect(page.url()).not.toContain("token");
});

test("from the blocked run to both sides of its conflict, a label and a release", async () => {
  const page = await open(demoUrl);
  await region(page, "Runs by verdict").getByRole("link", { name: "blocked" }).click();
  await link(page, "invoke_agent claims").click();

  expect(await region(page, "Verdict").innerText()).toMatch(
    /Blocked\n.*claim_status disagrees with claim_status in call 1/s,
  );
  expect(await region(page, "Spans").innerText()).toContain("Every span OK");
  const blocked = page.locator("#call-2");
  expect(await blocked.innerText()).toContain("What to do: Find out at the source");
  expect(await blocked.getByRole("list", { name: "Layers" }).getByRole("img", { name: "passed" }).count()).toBe(4);
  await button(blocked, "Show content").click();
  expect(await blocked.getByRole("figure", { name: /Result of call 1/ }).innerText()).toContain("claim_status");
  await button(blocked, "Attributes").click();
  expect(await page.locator("details[open] dl").innerText()).toContain("spanward.calibration.conflict_span_id");

  const folder = openStateFolder(join(scratch, readdirSync(scratch)[0]), {});
  const gates = await openGateState({ folder, clock: Date.now });
  const [{ runId, spanId }] = gates.halts();
  await page.getByRole("navigation").getByRole("link", { name: "Review" }).click();
  const row = page.getByRole("row", { name: /check_eligibility/ });
  await button(row, "Wrong").click();
  await row.getByRole("button", { name: "Wrong", pressed: true }).waitFor();
  await page.getByRole("button", { name: "Release run" }).click();
  await button(page, "Release").click();
  await region(page, "Released").waitFor();
  // The label is on the gate's own span of the call, where its report looks for it.
  expect([gates.labelOf(runId, spanId), gates.halts()]).toEqual(["wrong", []]);
  await gates.close();
});

test("the keyboard alone reaches the refund's first cause", async () => {
  const page = await open(demoUrl);
  await tabTo(page, link(page, "Runs"));
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByLabel("Eval"));
  await page.keyboard.type("case_id=refund\n");
  await region(page, "1 run").waitFor();
  await tabTo(page, link(page, "invoke_agent refunds"));
  await page.keyboard.press("Enter");
  await tabTo(page, region(page, "First cause").getByRole("button").first());
  await page.keyboard.press("Enter");

  expect(await page.locator(".call:focus h3").innerText()).toBe("find_customer");
  expect(await region(page, "Data flow").getByRole("img").getAttribute("aria-label")).toContain(
    "account_id of call 1 went into account_id of call 3",
  );
});

test("behind a token, an empty dashboard says where to send, and then shows markup as text", async () => {
  const links = { Jaeger: "http://localhost:16686/trace/{trace_id}" };
  const server = await serve({
    receivers: { otlp: ANY_PORTS },
    processors: { group_by_trace: { settle: "50ms" }, redact: { tier: "full" } },
    extensions: { dashboard: { endpoint: "127.0.0.1:0", token: TOKEN, links } },
  });
  const page = await open(`http://${server.ready["dashboard.http"]}/#/runs`);
  await page.getByLabel("Token", { exact: true }).fill(TOKEN);
  await page.keyboard.press("Enter");
  expect(await region(page, "Point an agent here").innerText()).toContain(`OTEL_EXPORTER_OTLP_ENDPOINT=${server.url}`);

  const root = span({ name: MARKUP, service: MARKUP, attributes: { "eval.case_id": MARKUP, [MARKUP]: MARKUP } });
  await server.post(traces(root, toolSpan(MARKUP, { parent: root, service: MARKUP, result: { text: MARKUP } })));
  await link(page, MARKUP).click();
  await region(page, "Spans").locator("summary").first().click();

  expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe(MARKUP);
  expect(await page.locator("details[open] dl").innerText()).toContain(`${MARKUP}\n${MARKUP}`);
  expect(await page.locator("main :is(img, b)").count()).toBe(0);
  expect(await link(page, "Open in Jaeger").getAttribute("href")).toBe(`http://localhost:16686/trace/${root.traceId}`);
  await page.close();
  await server.stop();
});
