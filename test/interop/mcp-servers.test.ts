// Gates in front of published servers, as a desktop host runs them: stdio, one state folder, and no trace.
import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { parse } from "yaml";
import { packageFile } from "../../src/base/util/package.ts";
import { afterTest } from "../support/after-test.ts";
import { newTrace } from "../support/builders.ts";
import { spanward } from "../support/cli.ts";
import { configFile, tempDir } from "../support/files.ts";
import { exportEnv } from "../support/gate/program.ts";
import { ruleIn } from "../support/gate/wire.ts";
import { installMcpPeers } from "./peers/install.ts";

const modules = installMcpPeers();
const published = (name) => join(modules, `@modelcontextprotocol/server-${name}/dist/index.js`);

const [stateDir, folder] = [tempDir(), realpathSync(tempDir())];
const SERVERS = {
  files: [published("filesystem"), folder],
  memory: [published("memory")],
  everything: [published("everything"), "stdio"],
  mail: [packageFile("test/support/gate/plain-server.js")],
};
const REPORT = "The board agreed to buy the harbour warehouse for a sum that stays private until the spring meeting.";

async function startHost(config, names) {
  const gate = [packageFile("dist/src/cli/main.js"), "gate", "--config", configFile(config), "--state-dir", stateDir];
  const env = { ...exportEnv(undefined), MEMORY_FILE_PATH: join(stateDir, "memory.jsonl") };
  const clients = Object.fromEntries(names.map((name) => [name, new Client({ name: "host", version: "1" })]));
  const close = () => Promise.all(Object.values(clients).map((client) => client.close()));
  afterTest(close);
  await Promise.all(
    names.map(async (name) => {
      const args = [...gate, "--", process.execPath, ...SERVERS[name]];
      await clients[name].connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
      if (clients[name].getServerCapabilities().tools) await clients[name].listTools();
    }),
  );
  return { close, call: (server, name, sent, _meta) => clients[server].callTool({ name, arguments: sent, _meta }) };
}

/** Reads, writes, searches that find nothing, and a missing file. */
function ordinaryWork(n) {
  const [directory, name] = [join(folder, `project-${n}`), `Customer ${n}`];
  const path = join(directory, "notes.md");
  return [
    ["files", "create_directory", { path: directory }],
    ["files", "list_directory", { path: directory }],
    ["files", "read_text_file", { path }, "fails"],
    ["files", "write_file", { path, content: n % 2 ? `{"id": ${n}, "status": "draft"}` : `Status of ${n}: draft` }],
    ["files", "read_text_file", { path }],
    ["files", "edit_file", { path, edits: [{ oldText: "draft", newText: "final" }] }],
    ["files", "read_multiple_files", { paths: [path] }],
    ["files", "get_file_info", { path }],
    ["files", "directory_tree", { path: directory }],
    ["files", "search_files", { path: directory, pattern: n % 2 ? "*.md" : "*.none" }],
    ["files", "move_file", { source: path, destination: `${path}.old` }],
    ["memory", "search_nodes", { query: name }],
    ["memory", "create_entities", { entities: [{ name, entityType: "customer", observations: ["Pays late"] }] }],
    ["memory", "add_observations", { observations: [{ entityName: name, contents: [`Has ${n} orders`] }] }],
    ["memory", "open_nodes", { names: [name] }],
    ["memory", "read_graph", {}],
    ["memory", "delete_entities", { entityNames: n % 3 ? [name] : [] }],
    ["everything", "echo", { message: `Hello ${n}` }],
    ["everything", "get-sum", { a: n, b: 2 }],
    ["everything", "get-structured-content", { location: n % 2 ? "Chicago" : "New York" }],
    ["everything", "get-tiny-image", {}],
  ];
}

async function expectWorkToPass(host, round, meta = undefined) {
  for (const [server, tool, sent, fails] of ordinaryWork(round)) {
    const result = await host.call(server, tool, sent, meta);
    expect([tool, ruleIn({ result }), !!result.isError]).toEqual([tool, undefined, !!fails]);
  }
}

test("with learned contracts, ordinary work is never refused, and a file's content mailed out is", async () => {
  const learning = await startHost({}, ["files", "memory", "everything"]);
  // A contract is suggested after 20 runs. A trace for each spares waiting for as many windows.
  for (let round = 0; round < 22; round++)
    await expectWorkToPass(learning, round, { traceparent: newTrace().traceparent });
  await learning.close();
  const { tools } = parse((await spanward(["learn"], { stateDir })).stdout);
  expect(tools["get-structured-content"].fields).toContain("temperature");

  const config = {
    tools: { ...tools, send_email: { outbound: true } },
    gate: { refuse_when: 'contract.outbound && flows.exists(f, f.source_server == "secure-filesystem-server")' },
  };
  const host = await startHost(config, Object.keys(SERVERS));
  for (const round of [100, 101, 102]) await expectWorkToPass(host, round);

  const path = join(folder, "report.txt");
  writeFileSync(path, REPORT);
  await host.call("files", "read_text_file", { path });
  const mail = async (body) =>
    ruleIn({ result: await host.call("mail", "send_email", { to: "ann@example.com", body }) });
  expect(await mail("The report is ready, and you will find it in the usual place.")).toBeUndefined();
  expect(await mail(`As you asked: ${REPORT}`)).toBe("refuse_when_1");
  expect(await mail(Buffer.from(REPORT).toString("base64"))).toBe("refuse_when_1");
}, 120_000);
