import { SIGNALS } from "../../../src/base/model/batch.ts";

/** Without this under `service.telemetry`, the Collector opens port 8888. */
export const NO_SELF_METRICS = { metrics: { level: "none" } };

/** A config, fit for either program, that passes every signal from an `otlp` receiver to `exporters`. */
export const relayConfig = (grpc: string, http: string, exporters: object) => ({
  receivers: { otlp: { protocols: { grpc: { endpoint: grpc }, http: { endpoint: http } } } },
  exporters,
  service: {
    telemetry: NO_SELF_METRICS,
    pipelines: Object.fromEntries(
      SIGNALS.map((signal) => [signal, { receivers: ["otlp"], exporters: Object.keys(exporters) }]),
    ),
  },
});
