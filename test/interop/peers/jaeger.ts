import { NO_SELF_METRICS } from "./configs.ts";
import { installJaeger } from "./install.ts";
import { freeAddresses, startCollectorProgram } from "./process.ts";

const MAX_TRACES = 10_000;

// On import, so that a first build does not count against a test's time limit.
const binary = installJaeger();

/** Runs Jaeger with its memory store, taking OTLP at `grpc` and `http`. The caller stops it. */
export async function startJaeger() {
  const [grpc, http, queryGrpc, queryHttp] = await freeAddresses(4);
  const config = {
    receivers: { otlp: { protocols: { grpc: { endpoint: grpc }, http: { endpoint: http } } } },
    exporters: { jaeger_storage_exporter: { trace_storage: "memory" } },
    extensions: {
      jaeger_storage: { backends: { memory: { memory: { max_traces: MAX_TRACES } } } },
      jaeger_query: {
        storage: { traces: "memory" },
        grpc: { endpoint: queryGrpc },
        http: { endpoint: queryHttp },
        // Otherwise Jaeger traces its own queries and sends them to the default OTLP port.
        enable_tracing: false,
      },
    },
    service: {
      telemetry: NO_SELF_METRICS,
      extensions: ["jaeger_storage", "jaeger_query"],
      pipelines: { traces: { receivers: ["otlp"], exporters: ["jaeger_storage_exporter"] } },
    },
  };
  const program = await startCollectorProgram(binary, config);

  async function ask(path: string) {
    const response = await fetch(`http://${queryHttp}/api/${path}`);
    if (!response.ok) throw new Error(`Jaeger answered ${response.status}: ${await response.text()}`);
    return (await response.json()).data;
  }

  /** The search that Jaeger's own page makes, for every service and all time. `tag` is written `key=value`. */
  async function findTraces(tag?: string) {
    const found = new Map();
    for (const service of await ask("services")) {
      const query = new URLSearchParams({ service, start: "1", end: `${2 ** 52}`, limit: `${MAX_TRACES}` });
      if (tag) query.set("tag", tag.replace("=", ":"));
      for (const trace of await ask(`traces?${query}`)) found.set(trace.traceID, trace);
    }
    return [...found.values()];
  }

  return { ...program, grpc, http, url: `http://${queryHttp}`, findTraces };
}
