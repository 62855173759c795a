// Real MCP clients and servers, with or without a real gate between them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { afterAll } from "@jest/globals";
import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { packageFile } from "../../../src/base/util/package.ts";
import { afterTest } from "../after-test.ts";
import { MAIN } from "../cli.ts";
import { configFile, tempDir, tempFile } from "../files.ts";
import { exportEnv, startHttpGate } from "./program.ts";

const SERVER = packageFile("test/support/gate/sdk-server.js");

const httpServers = new Map();
afterAll(() => httpServers.forEach(({ child }) => child.kill()));

/** One process serves all of a file's tests. */
function httpServer(args) {
  if (!httpServers.has(args.join())) {
    const logFile = tempFile("handlers", "");
    const child = spawn(process.execPath, [...args, logFile], { stdio: ["ignore", "pipe", "inherit"] });
    httpServers.set(args.join(), { child, logFile, port: once(child.stdout, "data").then(Number) });
  }
  return httpServers.get(args.join());
}

/** `client` is `1`, `2 legacy` or `2 modern`, and `server` is 1 or 2. With no `gate`, they talk directly. */
export async function connect({
  client: kind,
  server,
  transport,
  name = "general",
  gate = undefined,
  onElicit = undefined,
}) {
  const serverArgs = [SERVER, String(server), transport, name];
  const { logFile = tempFile("handlers", ""), port } = transport === "http" ? httpServer(serverArgs) : {};
  const ranBefore = readFileSync(logFile, "utf8").length;
  const sdk = kind === "1" ? { Client, StdioClientTransport, StreamableHTTPClientTransport } : { ...v2, ...v2Stdio };
  let link, httpGate;
  if (transport === "stdio") {
    const { config = {}, stateDir = tempDir(), exportTo } = gate ?? {};
    const gateArgs = [MAIN, "gate", "--config", configFile(config), "--state-dir", stateDir, "--", process.execPath];
    const args = [...(gate ? gateArgs : []), ...serverArgs, logFile];
    link = new sdk.StdioClientTransport({
      command: process.execPath,
      args,
      env: exportEnv(exportTo),
      stderr: "ignore",
    });
  } else {
    const url = `http://127.0.0.1:${await port}/mcp`;
    httpGate = gate && (await startHttpGate(url, gate));
    link = new sdk.StreamableHTTPClientTransport(new URL(httpGate?.url ?? url));
  }
  const client = new sdk.Client(
    { name: "test-agent", version: "4.5.6" },
    {
      capabilities: onElicit ? { elicitation: {} } : {},
      ...(kind === "2 modern" && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  );
  if (onElicit) client.setRequestHandler(kind === "1" ? ElicitRequestSchema : "elicitation/create", onElicit);
  afterTest(() => client.close());
  await client.connect(link);
  return {
    client,
    close: () => client.close().then(() => httpGate?.stop()),
    handlersRun: () => readFileSync(logFile, "utf8").slice(ranBefore).split("\n").filter(Boolean),
    call(tool, sent = {}, { traceparent = undefined, ...options } = {}) {
      const params = { name: tool, arguments: sent, ...(traceparent && { _meta: { traceparent } }) };
      return kind === "1" ? client.callTool(params, undefined, options) : client.callTool(params, options);
    },
  };
}
