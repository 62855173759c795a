import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "@jest/globals";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "jsonc-parser";
import { packageFile } from "../../src/base/util/package.ts";
import { unwrapServers, withChanges, wrapServers } from "../../src/gate/host-settings.ts";
import { afterTest } from "../support/after-test.ts";
import { spanward } from "../support/cli.ts";
import { runCommand } from "../support/command.ts";
import { configFile, tempFile } from "../support/files.ts";
import { ruleIn } from "../support/gate/wire.ts";

const GATE = ["spanward", "gate", "--"];
const wrap = (text) => withChanges(text, wrapServers(text, GATE));
const unwrap = (text) => withChanges(text, unwrapServers(text));

const SERVERS = `{
    // Files
    "files": { "command": "npx", "env": { "A": "1" }, "args": [
      "-y", /* pinned */ "files@1",
    ] },
    "bare": { "command": "C:\\\\Program Files\\\\bare.exe", "type": "stdio" },
    "last": { "command": "gate" },
    "empty": { "command": "a", // Needs none
      "args": [ /* yet */ ] },
    "first": { /* Mine */ "args": [], "command": "a" },
    "flags": { "command": "/usr/bin/npx -y flags" },
    "remote": { "url": "https://example.com/mcp" },
    "line": { "command": "npx -y line" },
    "done": { "command": "npx", "args": ["spanward@1", "gate", "--upstream"] }
  }`;

test.each([
  ["Claude and Cursor", `{ "mcpServers": ${SERVERS} }`, (json) => json.mcpServers],
  ["Claude Code", `{ "projects": { "/a": { "mcpServers": ${SERVERS} } } }`, (json) => json.projects["/a"].mcpServers],
  ["VS Code", `{ "inputs": [], "servers": ${SERVERS}, }`, (json) => json.servers],
  ["VS Code's settings", `{ "mcp": { "servers": ${SERVERS} } }`, (json) => json.mcp.servers],
  ["Notepad", `\uFEFF{ "servers": ${SERVERS.replaceAll("\n", "\r\n")} }`, (json) => json.servers],
])("a file of %s is wrapped once, and comes back byte for byte", (_, text, serversOf) => {
  const wrapped = wrap(text);
  expect(serversOf(parse(wrapped.trim()))).toMatchObject({
    files: { command: "spanward", env: { A: "1" }, args: ["gate", "--", "npx", "-y", "files@1"] },
    bare: { command: "spanward", args: ["gate", "--", "C:\\Program Files\\bare.exe"] },
    last: { command: "spanward", args: ["gate", "--", "gate"] },
    remote: { url: "https://example.com/mcp" },
    line: { command: "npx -y line" },
    flags: { command: "/usr/bin/npx -y flags" },
    done: { command: "npx" },
  });
  expect([wrap(wrapped), unwrap(wrapped)]).toEqual([wrapped, text]);
});

test("a gate that was written by hand is known, and a file with no servers or a mistake is refused", () => {
  const byHand = '{"servers":{"a":{"command":"npx","args":["-y","spanward@1","gate","--shadow","--","uvx","a"]}}}';
  expect([wrap(byHand), unwrap(byHand)]).toEqual([byHand, '{"servers":{"a":{"command":"uvx","args":["a"]}}}']);
  expect(() => wrap('{"theme":"dark"}')).toThrow("lists no server");
  expect(() => wrap('{\n"servers": {"a" 1}}')).toThrow("line 2");
});

test.each([
  ["docker", ["run", "-i", "image", "spanward", "gate", "--", "server"]],
  ["env", ["A=1", "spanward", "gate", "--", "server"]],
  ["spanward", ["gate", "server"]],
])("a gate that %s starts in a way of its own is neither doubled nor taken out", (command, args) => {
  const text = JSON.stringify({ servers: { a: { command, args } } });
  expect([wrap(text), unwrap(text)]).toEqual([text, text]);
});

test("a comma after the last argument goes with it", () => {
  const text = '{"servers":{"a":{"args":["gate","--","a",],"command":"spanward"}}}';
  expect(unwrap(text)).toBe('{"servers":{"a":{"args":[],"command":"a"}}}');
});

test("the command shows the change and keeps a backup, and the host's next start has a gate", async () => {
  const args = [packageFile("test/support/gate/sdk-server.js"), "1", "stdio", "general"];
  const original = JSON.stringify({ mcpServers: { general: { command: process.execPath, args } } }, null, 2);
  const file = tempFile("mcp.json", original);
  const config = configFile({ gate: { deny: "erase", export: false } });

  const { stdout } = await spanward(["gate", "wrap", file, "--config", config]);
  expect(stdout).toMatch(/^general:\n {2}- \S+ …\n {2}\+ .* gate --config .* -- \S+ …\nChanged/);
  const backups = readdirSync(dirname(file)).filter((name) => name.endsWith(".bak"));
  expect(backups.map((name) => readFileSync(join(dirname(file), name), "utf8"))).toEqual([original]);

  const wrapped = readFileSync(file, "utf8");
  const client = new Client({ name: "host", version: "1" });
  afterTest(() => client.close());
  await client.connect(new StdioClientTransport(JSON.parse(wrapped).mcpServers.general));
  expect(ruleIn({ result: await client.callTool({ name: "erase" }) })).toBe("denied");

  writeFileSync(file, wrapped.replace("{", '{ "later": 1,'));
  expect((await runCommand(["gate", "wrap", file, "--undo", "--dry-run"])).stdout).toContain("Nothing was changed");
  await runCommand(["gate", "wrap", "--undo", file]);
  expect(readFileSync(file, "utf8")).toBe(original.replace("{", '{ "later": 1,'));
});
