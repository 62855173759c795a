import { expect, test } from "@jest/globals";
import { budgetFor } from "../../../processors/memory-limiter/index.ts";
import { loadTestConfig } from "../../support/pipeline.ts";

const messageOf = (config) =>
  loadTestConfig(config).then(
    () => "valid",
    (error) => error.message,
  );

/** A config that uses the component, with `others` as its pipeline's remaining stages. */
function using(section, id, { settings = null, others = ["scrub_secrets"] } = {}) {
  const pipeline = { receivers: ["otlp"], processors: [...others], exporters: ["otlp_http"] };
  const config = {
    receivers: { otlp: null },
    processors: Object.fromEntries(others.map((other) => [other, null])),
    exporters: { otlp_http: { endpoint: "http://127.0.0.1:9" } },
    service: { extensions: [], pipelines: { traces: pipeline } },
  };
  config[section] = { ...config[section], [id]: settings };
  (section === "extensions" ? config.service.extensions : (pipeline[section] ?? pipeline.exporters)).push(id);
  return config;
}

test.each([
  ["receivers", "jaeger", /in front of spanward/],
  ["receivers", "mongodb", /one of: otlp, kafka.*in front of spanward/],
  ["processors", "transform/names", /in front of spanward.*verdicts.*behind/],
  ["processors", "k8sattributes", /in front of spanward.*allow/],
  ["processors", "k8s_attributes", /in front of spanward.*allow/],
  ["processors", "tail_sampling", /behind spanward.*sample/],
  ["processors", "redaction", /Use scrub_secrets and redact/],
  ["processors", "groupbytrace", /Did you mean "group_by_trace"/],
  ["processors", "scrubber", /one of: scrub_secrets/],
  ["exporters", "datadog", /behind spanward/],
  ["exporters", "load_balancing", /in front of several/],
  ["exporters", "logging", /Use debug/],
  ["connectors", "span_metrics", /behind spanward/],
  ["extensions", "oidc", /in front of spanward.*bearertokenauth/],
  ["extensions", "file_storage", /on disk already/],
])("%s.%s is told where to go", async (section, id, advice) => {
  const message = await messageOf(using(section, id));

  expect(message).toMatch(advice);
  expect(message).not.toMatch(/Remove it|\n/);
});

test.each(["transform", "redaction", "scrubber"])("the advice on %s says so if nothing else scrubs", async (id) => {
  expect(await messageOf(using("processors", id, { others: [] }))).toMatch(/\n.*no stage scrubs.*"scrub_secrets:"/);
});

test("a component that no pipeline lists, as the Helm chart leaves them, only draws a warning", async () => {
  const config = using("processors", "batch");
  config.receivers.zipkin = { endpoint: "127.0.0.1:9411" };

  expect((await loadTestConfig(config)).warnings).toEqual([expect.stringMatching(/receivers.zipkin: .*not in use/)]);
  config.processors.redcat = null;
  expect(await messageOf(config)).toContain('Did you mean "redact"?');
});

test("a connector that we lack is refused even where it is only received from", async () => {
  const config = { ...using("processors", "batch"), connectors: { count: null } };
  config.service.pipelines.traces.receivers.push("count");

  expect(await messageOf(config)).toContain("connectors.count: unsupported connector type.");
});

test.each([
  { apiVersion: "v1", kind: "ConfigMap", data: { relay: "receivers: {}" } },
  { mode: "deployment", config: { receivers: {} } },
])("%j is told to unwrap its config, and not to remove it", async (wrapped) => {
  expect(await messageOf(wrapped)).toMatch(/^[^\n]*Give only the config inside it[^\n]*$/);
});

test.each([
  [80, 1024, 595],
  [25, 1024, 256],
  [80, 256, 64],
])("a limit of %d%% in a container of %d MiB is a budget of %d", (percentage, containerMib, budgetMib) => {
  expect(Math.round(budgetFor(percentage, containerMib * 2 ** 20) / 2 ** 20)).toBe(budgetMib);
});

const grpc = { endpoint: "127.0.0.1:9" };
const http = { endpoint: "http://127.0.0.1:9" };

test.each([
  ["exporters", "otlp", { ...grpc, user_agent: "edge/1", tls: { include_insecure_cipher_suites: false } }],
  ["exporters", "otlphttp", { ...http, profiles_endpoint: "http://127.0.0.1:9/p", compression: "lz4" }],
  ["exporters", "otlphttp", { ...http, compression: "x-snappy-framed", keepalive: { idle_conn_timeout: "90s" } }],
  ["exporters", "debug", { use_internal_logger: false, output_paths: ["stdout"] }],
  [
    "receivers",
    "otlp/b",
    { protocols: { http: { endpoint: "127.0.0.1:0", dialer: { timeout: "1s" }, keepalive: null } } },
  ],
  ["processors", "batch", { metadata_keys: ["tenant"], metadata_cardinality_limit: 10 }],
  ["processors", "memory_limiter", { max_gc_interval_when_soft_limited: "1m", garbage_collector: { enabled: false } }],
])("%s.%s loads with %j", async (section, id, settings) => {
  expect(await messageOf(using(section, id, { settings }))).toBe("valid");
});

const prometheus = { host: "127.0.0.1", port: 8888, with_resource_constant_labels: { included: ["k8s.pod.name"] } };

test.each([
  [{ resource: { "k8s.pod.name": "a", "host.name": null }, traces: { level: "none" } }, /^valid$/],
  [{ metrics: { readers: [{ pull: { exporter: { prometheus } } }] } }, /^valid$/],
  [{ logs: { output_paths: ["stderr"], sampling: { enabled: true, tick: "10s" } } }, /^valid$/],
  [{ logs: { output_paths: ["collector.log"] } }, /Use one of: stderr/],
  [{ metrics: { readers: [{ periodic: { interval: 1000 } }] } }, /only pulled/],
])("the telemetry %j gives %s", async (telemetry, message) => {
  expect(await messageOf({ service: { telemetry } })).toMatch(message);
});

test("a pipeline of profiles is told to stay in a Collector", async () => {
  const config = using("processors", "batch");
  config.service.pipelines.profiles = config.service.pipelines.traces;

  expect(await messageOf(config)).toContain("Keep this pipeline in a Collector");
});
