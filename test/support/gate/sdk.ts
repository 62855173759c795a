// Real MCP clients and servers, with or without a real gate between them.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { afterEach } from "@jest/globals";
import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { packageFile } from "../../../src/base/util/package.ts";
import { configFile, start, tempFile } from "../cli.ts";
import { tempDir } from "../pipeline.ts";
import { eventually } from "../sink.ts";

const MAIN = packageFile("dist/src/cli/main.js");
const SERVER = packageFile("test/support/gate/sdk-server.js");

export const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

export function newTrace() {
  const traceId = randomBytes(16).toString("hex");
  return { traceId, traceparent: `00-${traceId}-${randomBytes(8).toString("hex")}-01` };
}

export const exportEnv = (url) => (url ? { OTEL_EXPORTER_OTLP_ENDPOINT: url } : { OTEL_TRACES_EXPORTER: "none" });

export async function startHttpGate(upstream, { config = {}, exportTo = undefined, stateDir = tempDir() } = {}) {
  const args = ["gate", "--config", configFile(config), "--upstream", upstream, "--listen", "127.0.0.1:0"];
  const gate = start(args, { env: exportEnv(exportTo), stateDir });
  const stop = () => (gate.child.kill(), gate.exited);
  cleanUps.push(stop);
  await eventually(() => gate.stderr.includes('"ready"') || gate.child.exitCode !== null);
  const [, address] = /"listen":"(.*?)"/.exec(gate.stderr) ?? [];
  if (!address) throw new Error(gate.stderr);
  return Object.assign(gate, { url: `http://${address}/mcp`, stop });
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
  const logFile = tempFile("handlers", "");
  const serverArgs = [SERVER, String(server), transport, name, logFile];
  const sdk = kind === "1" ? { Client, StdioClientTransport, StreamableHTTPClientTransport } : { ...v2, ...v2Stdio };
  let link;
  if (transport === "stdio") {
    const { config = {}, stateDir = tempDir(), exportTo } = gate ?? {};
    const gateArgs = [MAIN, "gate", "--config", configFile(config), "--state-dir", stateDir, "--", process.execPath];
    const args = gate ? [...gateArgs, ...serverArgs] : serverArgs;
    link = new sdk.StdioClientTransport({
      command: process.execPath,
      args,
      env: exportEnv(exportTo),
      stderr: "ignore",
    });
  } else {
    const child = spawn(process.execPath, serverArgs, { stdio: ["ignore", "pipe", "inherit"] });
    cleanUps.push(() => child.kill());
    const url = `http://127.0.0.1:${Number(await once(child.stdout, "data"))}/mcp`;
    link = new sdk.StreamableHTTPClientTransport(new URL(gate ? (await startHttpGate(url, gate)).url : url));
  }
  const client = new sdk.Client(
    { name: "test-agent", version: "4.5.6" },
    {
      capabilities: onElicit ? { elicitation: {} } : {},
      ...(kind === "2 modern" && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  );
  if (onElicit) client.setRequestHandler(kind === "1" ? ElicitRequestSchema : "elicitation/create", onElicit);
  cleanUps.push(() => client.close());
  await client.connect(link);
  return {
    client,
    handlersRun: () => readFileSync(logFile, "utf8").split("\n").filter(Boolean),
    call(tool, sent = {}, { traceparent = undefined, ...options } = {}) {
      const params = { name: tool, arguments: sent, ...(traceparent && { _meta: { traceparent } }) };
      return kind === "1" ? client.callTool(params, undefined, options) : client.callTool(params, options);
    },
  };
}
