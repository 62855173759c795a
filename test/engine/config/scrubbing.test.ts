import { expect, test } from "@jest/globals";
import { serve } from "../../support/cli.ts";
import { runCommand } from "../../support/command.ts";
import { ANY_PORTS } from "../../support/configs.ts";
import { configFile } from "../../support/files.ts";
import { loadTestConfig } from "../../support/pipeline.ts";

const SETTINGS = {
  otlp: ANY_PORTS,
  otlp_http: { endpoint: "http://127.0.0.1:9" },
  "debug/detailed": { verbosity: "detailed" },
};
const isConnector = (id) => /^(forward|log_calls|log_secrets|tool_health)/.test(id);

/** Each pipeline is written as `validate` prints it: `receivers > stage > stage > exporters`. */
function configOf(lines) {
  const config = { receivers: {}, processors: {}, exporters: {}, connectors: {}, service: { pipelines: {} } };
  for (const [id, line] of Object.entries(lines)) {
    const steps = line.split(" > ");
    const pipeline = { receivers: steps.shift().split(", "), exporters: steps.pop().split(", "), processors: steps };
    config.service.pipelines[id] = pipeline;
    for (const [section, ids] of Object.entries(pipeline)) {
      for (const one of ids) config[isConnector(one) ? "connectors" : section][one] = SETTINGS[one] ?? {};
    }
  }
  return config;
}

const warned = (pipeline, exporters, entry = pipeline) =>
  expect.stringMatching(`pipelines.${pipeline}: no stage scrubs the \\w+ that go to ${exporters}, .* of ${entry}\\.$`);

test.each([
  [{ traces: "otlp > batch > otlp_http, nop, debug/detailed" }, [warned("traces", "otlp_http, debug/detailed")]],
  [{ traces: "otlp > redact > otlp_http", logs: "otlp > otlp_http" }, [warned("logs", "otlp_http")]],
  [
    { traces: "otlp > forward", "traces/a": "forward > redact > otlp_http", "traces/b": "forward > otlp_http" },
    [warned("traces/b", "otlp_http", "traces")],
  ],
  [
    { traces: "otlp > scrub_secrets > forward", "traces/b": "forward, otlp > otlp_http" },
    [warned("traces/b", "otlp_http")],
  ],
  [{ logs: "otlp > log_calls", traces: "log_calls > otlp_http" }, [warned("traces", "otlp_http", "logs")]],
])("%j draws a warning", async (lines, warnings) => {
  expect((await loadTestConfig(configOf(lines))).warnings).toEqual(warnings);
});

test.each([
  { traces: "otlp > scrub_secrets > otlp_http" },
  { traces: "otlp > batch > redact/own > otlp_http" },
  { traces: "otlp > nop, debug" },
  { traces: "otlp > scrub_secrets > forward", "traces/b": "forward > otlp_http" },
  { logs: "otlp > log_calls", traces: "log_calls > scrub_secrets > otlp_http" },
  { logs: "otlp > log_secrets", traces: "log_secrets > otlp_http" },
  {
    traces: "otlp > scrub_secrets > group_by_trace > classify_layers > tool_health",
    metrics: "tool_health > otlp_http",
  },
  {},
])("%j draws none", async (lines) => {
  expect((await loadTestConfig(configOf(lines))).warnings).toEqual([]);
});

test("validate prints the warning, run logs it, and both go on", async () => {
  const config = configOf({ traces: "otlp > otlp_http" });
  const validated = await runCommand(["validate", "-c", configFile(config)]);
  const server = await serve(config);

  expect([validated.code, await server.stop()]).toEqual([0, 0]);
  expect(validated.stderr).toMatch(/^warning: .*no stage scrubs the traces/);
  expect(JSON.parse(server.stderr.split("\n")[0])).toMatchObject({ level: "warn", msg: warned("traces", "otlp_http") });
});
