import { once } from "node:events";
import { mkdirSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { signedIn, startDashboard } from "../support/dashboard.ts";
import { tempDir } from "../support/files.ts";
import { loadTestConfig } from "../support/pipeline.ts";

const TOKEN = "a-token-for-tests-only";

async function ask({ url }, path, headers = {}, method = "GET") {
  const [response] = await once(request(url, { path, headers, method }).end(), "response");
  return response.resume();
}

test.each([
  [{}, 200],
  [{ host: "LOCALHOST:8000" }, 200],
  [{ host: "[::1]:4319" }, 200],
  [{ host: "traces.example" }, 200],
  [{ host: "localhost:4319", origin: "http://localhost:4319", "sec-fetch-site": "same-origin" }, 200],
  [{ origin: "https://traces.example" }, 200],
  [{ host: "other.example" }, 403],
  [{ host: "localhost.other.example" }, 403],
  [{ host: "other.example@localhost" }, 403],
  [{ origin: "https://other.example" }, 403],
  [{ origin: "null" }, 403],
  [{ host: "localhost:4319", origin: "http://localhost:3000" }, 403],
  [{ "sec-fetch-site": "cross-site" }, 403],
])("a request with %j gets %i", async (headers, status) => {
  const dashboard = await startDashboard({ allowed_hosts: ["Traces.Example"] });
  expect((await ask(dashboard, "/api/status", headers)).statusCode).toBe(status);
});

test("with a token, the API needs it and the page does not", async () => {
  const dashboard = await startDashboard({ token: TOKEN });
  const statusWith = async (authorization) => (await ask(dashboard, "/api/runs", { authorization })).statusCode;
  expect(await Promise.all(["", TOKEN, `Bearer ${TOKEN}x`, `bearer ${TOKEN}`].map(statusWith))).toEqual([
    401, 401, 401, 200,
  ]);
  const page = await ask(dashboard, "/");
  expect(page.statusCode).toBe(200);
  expect(page.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
});

test.each([
  ["GET", "/../../../package.json", 404],
  ["GET", "/..%2fserver.js", 404],
  ["GET", "/server.js", 404],
  ["GET", "//", 404],
  ["POST", "/", 405],
  ["GET", `/api/runs/${"a".repeat(32)}/release`, 405],
  ["POST", `/api/runs/${"a".repeat(32)}/release`, 404],
  ["POST", `/api/runs/${"a".repeat(32)}/calls/${"a".repeat(16)}/label?as=right`, 404],
  ["POST", `/api/runs/${"a".repeat(32)}/calls/${"a".repeat(16)}/label?as=maybe`, 400],
  ["GET", "/api/runs?verdikt=failed", 400],
  ["GET", "/api/runs?after=zzz", 400],
  ["GET", "/api/overview?range=constructor", 400],
])("%s %s gets %i", async (method, path, status) => {
  const dashboard = await startDashboard();
  expect((await ask(dashboard, path, signedIn(dashboard.stateDir), method)).statusCode).toBe(status);
});

test("on loopback anyone may read, but a change or a reveal needs the state folder's token, which lasts", async () => {
  const first = await startDashboard();
  const own = signedIn(first.stateDir);
  await first.stop();
  const dashboard = await startDashboard({}, { stateDir: first.stateDir });
  const [run, id] = [`runs/${"a".repeat(32)}`, "a".repeat(16)];
  const changes = [
    `${run}/release`,
    `${run}/calls/${id}/label?as=right`,
    `${run}/calls/${id}/content`,
    `incidents/${id}/dismiss`,
  ];

  expect((await ask(dashboard, "/api/runs")).statusCode).toBe(200);
  for (const path of changes) {
    const statusWith = async (headers) => (await ask(dashboard, `/api/${path}`, headers, "POST")).statusCode;
    expect(await Promise.all([{}, { authorization: `Bearer ${TOKEN}` }, own].map(statusWith))).toEqual([401, 401, 404]);
  }
  expect(statSync(join(first.stateDir, "dashboard-token")).mode & 0o077).toBe(0);
});

test("a token that cannot be kept stops nothing, and changes still need one", async () => {
  const stateDir = tempDir();
  mkdirSync(join(stateDir, "dashboard-token"));
  const dashboard = await startDashboard({}, { stateDir });

  expect(dashboard.logged).toContainEqual(expect.stringContaining("token cannot be kept"));
  expect((await ask(dashboard, `/api/runs/${"a".repeat(32)}/release`, {}, "POST")).statusCode).toBe(401);
});

const pipelines = (processors, service = { extensions: ["dashboard"] }) => ({
  receivers: { otlp: { protocols: { http: {} } } },
  processors: { redact: {} },
  exporters: { dashboard: {} },
  extensions: { dashboard: {} },
  service: { ...service, pipelines: { traces: { receivers: ["otlp"], processors, exporters: ["dashboard"] } } },
});
const withSettings = (dashboard) => ({ extensions: { dashboard } });

test.each([
  ["a pipeline without redact", pipelines([]), "dashboard needs redact before it"],
  ["the exporter without the extension", pipelines(["redact"], {}), "no dashboard extension is in use"],
  ["every interface without a token", withSettings({ endpoint: "0.0.0.0:4319" }), "needs a token"],
  ["no host without a token", withSettings({ endpoint: ":4319" }), "needs a token"],
  ["an empty token", withSettings({ endpoint: ":4319", token: "" }), "token"],
  ["a link that is a script", withSettings({ links: { x: "javascript:f('{trace_id}')" } }), "http:// or https://"],
  [
    "a webhook that is no URL",
    withSettings({ incidents: { webhook: { url: "hooks.example" } } }),
    "http:// or https://",
  ],
])("%s is a config error", async (_name, config, problem) => {
  await expect(loadTestConfig(config)).rejects.toThrow(problem);
});

test("only the default pipelines bring a dashboard with them", async () => {
  const extensionsOf = async (config) => [...(await loadTestConfig(config)).extensions.keys()];
  const own = { traces: { receivers: ["otlp"], exporters: ["nop"] } };
  expect(await extensionsOf(withSettings({ endpoint: ":4319", token: TOKEN }))).toEqual(["dashboard"]);
  expect(await extensionsOf({ extensions: { health_check: {} }, service: { extensions: ["health_check"] } })).toEqual([
    "health_check",
    "dashboard",
  ]);
  expect(
    await extensionsOf({ receivers: pipelines([]).receivers, exporters: { nop: {} }, service: { pipelines: own } }),
  ).toEqual([]);
});
