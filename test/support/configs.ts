// Configs, and parts of them, for a collector between a test and its sinks.
import { SIGNALS } from "../../src/base/model/batch.ts";

/** An `otlp` receiver on loopback ports that the system chooses. */
export const ANY_PORTS = { protocols: { grpc: { endpoint: "127.0.0.1:0" }, http: { endpoint: "127.0.0.1:0" } } };

/** As `ANY_PORTS`, for a test that sends no gRPC, whose library is slow to load. */
const ANY_HTTP_PORT = { protocols: { http: ANY_PORTS.protocols.http } };

/** The environment that puts a shipped config's receiver on loopback ports that the system chooses. */
export const ON_ANY_PORTS = { SPANWARD_GRPC_ENDPOINT: "127.0.0.1:0", SPANWARD_HTTP_ENDPOINT: "127.0.0.1:0" };

export const QUICK_RETRIES = { retry_on_failure: { initial_interval: "20ms", max_interval: "50ms" } };

export const httpTo = (sink, settings = {}) => ({ endpoint: sink.url, ...QUICK_RETRIES, ...settings });

/** Every signal goes to every exporter. The processors are for traces. */
export function relayConfig(exporters, { processors = {}, service = {}, ...rest } = {}) {
  const pipelineFor = (signal) => ({
    receivers: ["otlp"],
    processors: signal === "traces" ? Object.keys(processors) : [],
    exporters: Object.keys(exporters),
  });
  const pipelines = Object.fromEntries(SIGNALS.map((signal) => [signal, pipelineFor(signal)]));
  return { receivers: { otlp: ANY_HTTP_PORT }, processors, exporters, service: { ...service, pipelines }, ...rest };
}

/** The default pipelines on ports that the system chooses. `settle` is how long a trace waits for late spans. */
export const defaultConfig = (settle = "10ms") => ({
  receivers: { otlp: ANY_HTTP_PORT },
  processors: { group_by_trace: { settle } },
  extensions: { dashboard: { endpoint: "127.0.0.1:0" } },
});
