import type { Signal } from "../../../base/model/batch.ts";
import type { Encoding } from "../../../base/otlp/request.ts";
import { REJECTED_FIELDS } from "../../../platform/net/otlp.ts";

const SERIALIZERS = {
  proto: { traces: "ProtobufTraceSerializer", logs: "ProtobufLogsSerializer", metrics: "ProtobufMetricsSerializer" },
  json: { traces: "JsonTraceSerializer", logs: "JsonLogsSerializer", metrics: "JsonMetricsSerializer" },
} as const;

// Nothing, `{}` and an empty partial success are the usual replies, and need no parser loaded.
const LONGEST_EMPTY_REPLY = 2;

/** How many items a successful reply says were rejected. A reply that cannot be read is still a success. */
export async function rejectedIn(reply: Uint8Array, signal: Signal, encoding: Encoding): Promise<number> {
  if (reply.length <= LONGEST_EMPTY_REPLY) return 0;
  const transformer = await import("@opentelemetry/otlp-transformer");
  try {
    const { partialSuccess } = transformer[SERIALIZERS[encoding][signal]].deserializeResponse(reply);
    const rejected = Number((partialSuccess as Record<string, unknown> | undefined)?.[REJECTED_FIELDS[signal]]);
    return Number.isSafeInteger(rejected) && rejected > 0 ? rejected : 0;
  } catch {
    return 0;
  }
}
