import { z } from "zod";
import type { LogRecord } from "../../src/base/model/log.ts";
import type { Span } from "../../src/base/model/span.ts";
import { SECRET_ATTRIBUTES } from "../../src/privacy/secrets/stage.ts";
import { derivedSpanId } from "../../src/sdk/attributes/log-calls.ts";
import { defineConnector } from "../../src/sdk/components/connector.ts";
import { spanOf, spansFrom } from "./records.ts";

/** A span that only carries the scrubber's count to the span under which the record was written. */
function carrierOf(record: LogRecord): Span | undefined {
  const marks = [...record.attributes].filter(([key]) => SECRET_ATTRIBUTES.some((spec) => spec.key === key));
  if (marks.length === 0 || !record.traceId || !record.spanId) return undefined;
  const span = spanOf(record, "secret");
  span.spanId = derivedSpanId(record.spanId, span.endTimeUnixNano, "secret");
  for (const [key, value] of marks) span.attributes.set(key, value);
  return span;
}

export const logSecrets = defineConnector({
  type: "log_secrets",
  description: "Tells a run that a secret was scrubbed from one of its log records. Feed it after `scrub_secrets`.",
  signals: ["logs"],
  produces: ["traces"],
  carriesNoContent: true,
  config: z.strictObject({}),
  create: () => ({ convert: (batch) => spansFrom(batch, carrierOf) }),
});
