// What the gate's tests share. The MCP libraries are slow to load, and so are in sdk.ts.
import { randomBytes } from "node:crypto";
import { afterEach } from "@jest/globals";
import { configFile, start } from "../cli.ts";
import { tempDir } from "../pipeline.ts";
import { eventually } from "../sink.ts";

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
