// A real Chromium: the one that CHROMIUM names, or the one on PATH.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, jest } from "@jest/globals";
import axe from "axe-core";
import { chromium } from "playwright-core";

const QUIET = ["quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);

export const PHONE = { viewport: { width: 390, height: 760 } };

jest.setTimeout(180_000);

let browser;
const faults = [];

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
});
afterAll(() => browser?.close());

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  if (faults.length > 0) throw new Error(faults.splice(0).join("\n"));
});

/** A script error, a breach of the content security policy or a request to another origin fails the test. */
export async function open(url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    // The browser logs each refused request, and some tests make them.
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
  });
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  await page.goto(url);
  return page;
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const link = (page, name) => page.getByRole("link", { name, exact: true });
export const button = (page, name) => page.getByRole("button", { name, exact: true });

export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 80; presses++) {
    if (await locator.evaluate((element) => element === element.ownerDocument.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`Tab never reached ${locator}`);
}

/** The page is no wider than its window, and axe finds nothing serious on it. */
export async function expectUsable(page) {
  await page.getByText("Loading…").waitFor({ state: "detached" });
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect({
    url: page.url(),
    width: await page.evaluate("document.documentElement.scrollWidth"),
    violations: serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
  }).toEqual({ url: page.url(), width: page.viewportSize().width, violations: [] });
}
