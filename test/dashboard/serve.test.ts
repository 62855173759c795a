import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { span, toolSpan, TRACE_ID, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { startCollector } from "../support/collector.ts";
import { runCommand } from "../support/command.ts";
import { defaultConfig } from "../support/configs.ts";
import { askDashboard, signedIn } from "../support/dashboard.ts";
import { eightCalls, TICKET } from "../support/eight-calls.ts";
import { eventually } from "../support/eventually.ts";
import { tempDir, tempFile } from "../support/files.ts";

const CONFIG = defaultConfig("50ms");

test("the default pipelines print the URL and a line per run, and feed the dashboard what redact let through", async () => {
  const server = await serve(CONFIG);
  const { url } = server.logLines().find(({ msg }) => msg === "the dashboard is open");
  const get = async (path) => (await fetch(new URL(`api/${path}`, url))).json();
  expect(`Bearer ${url.split("#/?token=")[1]}`).toBe(signedIn(server.stateDir).authorization);
  expect(await get("status")).toMatchObject({
    receivers: { "otlp.http": server.ready["otlp.http"] },
    stateDirOption: `--state-dir ${server.stateDir}`,
  });

  await server.post(traces(eightCalls({ startMs: Date.now() })));
  await eventually(async () => (await get("status")).traces && (await get("status")).openIncidents);

  const layers = (await get("incidents?sort=newest")).items.map(({ layer }) => layer);
  expect(layers).toEqual(["outcome", "execution", "authorization", "protocol", "transport", "transport"]);
  const run = JSON.stringify(await get(`runs/${TRACE_ID}`));
  expect(run).toContain("create_ticket");
  expect(run).not.toContain(TICKET.title);
  expect((await get("overview")).destinations.map(({ id }) => id)).toEqual(["debug", "dashboard"]);
  expect(await server.stop()).toBe(0);
  expect(server.stdout).toMatch(new RegExp(`^failed +${TRACE_ID}.*\n$`));
});

test("with --keep-content, a call's scrubbed payload is revealed as an audited read, and is nowhere else", async () => {
  const server = await serve(CONFIG, { args: ["--keep-content"] });
  const url = `http://${server.ready["dashboard.http"]}/api/runs/${TRACE_ID}`;
  const root = span({ attributes: { "gen_ai.operation.name": "invoke_agent" } });
  const password = "kq8Zt3vLp0wXr7Yd";
  const call = toolSpan("read_note", {
    parent: root,
    args: { name: "plans" },
    result: { text: "Meet at noon", password },
  });
  await server.post(traces(root, call));
  const reveal = () =>
    fetch(`${url}/calls/${call.spanId}/content`, { method: "POST", headers: signedIn(server.stateDir) });
  const content = await eventually(() => reveal().then((answer) => answer.ok && answer.json()));

  expect(content).toEqual({
    arguments: expect.stringContaining("plans"),
    result: expect.stringContaining("Meet at noon"),
  });
  expect(content.result).not.toContain(password);
  expect(await (await fetch(url)).text()).not.toContain("Meet at noon");
  expect(await server.stop()).toBe(0);
  const { stdout } = await runCommand(["vault", "audit"], { stateDir: server.stateDir });
  expect(JSON.parse(stdout.trim().split("\n").at(-1))).toMatchObject({
    action: "read",
    reader: "dashboard",
    ref: TRACE_ID,
    reason: expect.stringContaining(call.spanId),
  });
});

test("a dashboard that cannot open its store holds nothing up", async () => {
  const stateDir = tempDir();
  mkdirSync(join(stateDir, "dashboard-v2"));
  const server = await serve(CONFIG, { stateDir });
  expect((await server.post(traces(eightCalls()))).status).toBe(200);
  expect(await server.stop()).toBe(0);
  expect(server.stdout).toContain(TRACE_ID);
  expect(server.stderr).toContain("written by a newer spanward");
  expect(server.stderr).not.toContain("undelivered");
});

test("a stop signal that reaches the check of a store does not make it count as damaged", async () => {
  const first = await startCollector(CONFIG);
  await first.post(traces(eightCalls()));
  await first.stop();
  const marks = tempDir();
  const interruptOnce = `
    const { existsSync, writeFileSync } = require("node:fs");
    const mark = ${JSON.stringify(marks)} + "/" + require("node:path").basename(process.argv[2]);
    if (process.argv[1].endsWith("probe.js") && !existsSync(mark)) {
      writeFileSync(mark, "");
      process.kill(process.pid, "SIGINT");
    }`;
  const env = { NODE_OPTIONS: `--require ${tempFile("interrupt.cjs", interruptOnce)}` };

  const second = await serve(CONFIG, { stateDir: first.stateDir, env });
  const status = await askDashboard(second, "status");
  await second.stop();
  expect(readdirSync(marks)).toContain("data.mdb");
  expect(status.traces).toBe(1);
  expect(second.stderr).not.toContain("damaged");
});
