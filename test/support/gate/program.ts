// `spanward gate` as a real process.
import { afterTest } from "../after-test.ts";
import { start } from "../cli.ts";
import { eventually } from "../eventually.ts";
import { configFile, tempDir } from "../files.ts";

export const exportEnv = (url) => (url ? { OTEL_EXPORTER_OTLP_ENDPOINT: url } : { OTEL_TRACES_EXPORTER: "none" });

export async function startHttpGate(upstream, { config = {}, exportTo = undefined, stateDir = tempDir() } = {}) {
  const args = ["gate", "--config", configFile(config), "--upstream", upstream, "--listen", "127.0.0.1:0"];
  const gate = start(args, { env: exportEnv(exportTo), stateDir });
  const stop = () => (gate.child.kill(), gate.exited);
  afterTest(stop);
  await eventually(() => gate.stderr.includes('"ready"') || gate.child.exitCode !== null);
  const [, address] = /"listen":"(.*?)"/.exec(gate.stderr) ?? [];
  if (!address) throw new Error(gate.stderr);
  return Object.assign(gate, { url: `http://${address}/mcp`, stop });
}
