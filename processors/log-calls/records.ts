// Reading a log record, whatever its dialect.
import { stringifyJson, valueToJson } from "../../src/base/json/json.ts";
import type { Batch } from "../../src/base/model/batch.ts";
import { stringAt, type Value } from "../../src/base/model/common.ts";
import type { LogRecord } from "../../src/base/model/log.ts";
import { newSpan, SpanKind, type Span } from "../../src/base/model/span.ts";
import { copyBatch } from "../../src/base/otlp/codec.ts";
import { asPlainText, valueAt } from "../../src/calls/dialects/sources.ts";
import { LOG_KIND, type LogKind } from "../../src/sdk/attributes/log-calls.ts";

const NANOS_PER_MS = 1_000_000n;

/** Senders put an event's name in any of these three places. */
export const eventNamesOf = ({ eventName, attributes, body }: LogRecord): string[] =>
  [eventName, attributes.get("event.name"), body].filter((name) => typeof name === "string");

/** The first of these sources that holds a value: in the record's attributes, a structured body, or the resource. */
export function read(
  { attributes, body, resource }: LogRecord,
  sources: string | readonly string[] = [],
): Value | undefined {
  const places = body instanceof Map ? [attributes, body, resource.attributes] : [attributes, resource.attributes];
  for (const source of [sources].flat()) {
    for (const place of places) {
      const value = valueAt(place, source);
      if (value !== undefined) return value;
    }
  }
  return undefined;
}

/** A structured value is given as JSON. */
export function textAt(record: LogRecord, sources?: string | readonly string[]): string | undefined {
  const value = read(record, sources);
  return value === undefined ? undefined : (asPlainText(value) ?? stringifyJson(valueToJson(value)));
}

/** Codex leaves the record's own time empty. A collector on the way may have set the observed one anew. */
function timeOf({ timeUnixNano, observedTimeUnixNano, attributes }: LogRecord): bigint {
  const writtenMs = Date.parse(stringAt(attributes, "event.timestamp") ?? "");
  const written = writtenMs > 0 ? BigInt(writtenMs) * NANOS_PER_MS : 0n;
  return timeUnixNano || written || observedTimeUnixNano;
}

/** A span that ends when the record was written, beneath the span that the record names. */
export function spanOf(record: LogRecord, kind: LogKind, durationMs = 0): Span {
  const end = timeOf(record);
  const duration =
    durationMs > 0 && durationMs < Number(end / NANOS_PER_MS) ? BigInt(Math.round(durationMs * 1e6)) : 0n;
  return {
    ...newSpan(record.resource, record.scope),
    traceId: record.traceId,
    parentSpanId: record.spanId,
    name: kind,
    kind: SpanKind.internal,
    startTimeUnixNano: end - duration,
    endTimeUnixNano: end,
    attributes: new Map([[LOG_KIND, kind]]),
  };
}

/** The spans that `spanFor` makes of a batch of log records. They are copied, so they share no resource with it. */
export function spansFrom(batch: Batch, spanFor: (record: LogRecord) => Span | undefined): Batch | undefined {
  const items = batch.signal === "logs" ? batch.items.flatMap((record) => spanFor(record) ?? []) : [];
  return items.length > 0 ? copyBatch({ signal: "traces", items }) : undefined;
}
