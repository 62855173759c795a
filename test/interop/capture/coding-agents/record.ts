// `record.ts SOURCE INSTALLED` runs a coding agent through two prompts, and replaces its folder of fixtures.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { decodeRequest, encodeProto } from "../../../../src/base/otlp/codec.ts";
import { packageFile } from "../../../../src/base/util/package.ts";
import { AGENTS, CANARIES, WORKSPACE } from "./agents.ts";
import { scriptedModel } from "./model.ts";
import { neutralize } from "./neutralize.ts";

const [source, installed] = process.argv.slice(2);
const agent = AGENTS[source];
const modules = resolve(installed, "node_modules");
const folder = packageFile(`test/fixtures/coding-agents/${source}`);
const home = mkdtempSync(join(tmpdir(), "home-"));
const model = scriptedModel(agent.scripts);
const requests = [];

function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

function save(signal, body, isJson) {
  const { batch } = decodeRequest(signal, body, isJson ? "json" : "proto");
  neutralize(batch, [home, modules, packageFile(""), process.execPath]);
  const file = `${String(requests.length + 1).padStart(2, "0")}.${signal}.pb`;
  write(join(folder, file), encodeProto(batch));
  requests.push({ file });
}

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  const [, signal] = /^\/v1\/(traces|logs)$/.exec(request.url) ?? [];
  if (signal) save(signal, body, request.headers["content-type"].includes("json"));
  if (!/\/(?:messages|responses)(?:\?|$)|:streamGenerateContent/.test(request.url)) return response.end();
  response.writeHead(200, { "content-type": "text/event-stream" }).end(model(JSON.parse(body)));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${server.address().port}`;

rmSync(folder, { recursive: true, force: true });
for (const [name, content] of Object.entries(agent.files(origin))) write(join(home, name), content);
for (const [name, content] of Object.entries(WORKSPACE)) write(join(home, "work", name), content);
// Nothing is inherited, so no real key or endpoint can reach the program.
const env = { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...agent.env(origin) };
try {
  for (const [program, ...args] of agent.commands) {
    const options = { cwd: join(home, "work"), env, stdio: ["ignore", "inherit", "inherit"], timeout: 300_000 };
    const [code] = await once(spawn(join(modules, ".bin", program), args, options), "exit");
    if (code !== 0) throw new Error(`${program} ended with ${code}`);
  }
} finally {
  server.close().closeAllConnections();
  rmSync(home, { recursive: true, force: true });
}

const { version } = JSON.parse(readFileSync(join(modules, agent.package, "package.json"), "utf8"));
const manifest = { source, about: agent.about, packages: { [agent.package]: version }, canaries: CANARIES, requests };
write(join(folder, "manifest.json"), `${JSON.stringify(manifest, undefined, 1)}\n`);
