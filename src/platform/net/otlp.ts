import type { Signal } from "../../base/model/batch.ts";
import type { Encoding } from "../../base/otlp/request.ts";

export const MEDIA_TYPES: Record<Encoding, string> = { proto: "application/x-protobuf", json: "application/json" };

export const GRPC_METHODS: Record<Signal, string> = {
  traces: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
  logs: "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
  metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
};

/** The count in a partial success, as OTLP/JSON spells it. */
export const REJECTED_FIELDS = {
  traces: "rejectedSpans",
  logs: "rejectedLogRecords",
  metrics: "rejectedDataPoints",
} as const satisfies Record<Signal, string>;
