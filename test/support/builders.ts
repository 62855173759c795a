// Spans, logs and metrics from plain values.
import { randomBytes } from "node:crypto";
import { newResource, newScope } from "../../src/base/model/common.ts";
import { newLogRecord } from "../../src/base/model/log.ts";
import { newDataPoint, newMetric } from "../../src/base/model/metric.ts";
import { newEvent, newLink, newSpan } from "../../src/base/model/span.ts";

export const TRACE_ID = "5b8efff798038103d269b633813fc60c";
/** When built spans start, unless a test says otherwise. */
export const START_MS = Date.UTC(2026, 2, 1, 12);

export const nanos = (ms) => BigInt(Math.round(ms * 1000)) * 1000n;
export const spanIdOf = (number) => number.toString(16).padStart(16, "0");
export const traceIdOf = (number) => number.toString(16).padStart(32, "0");

function toValue(value) {
  if (Array.isArray(value)) return value.map(toValue);
  const isPlainObject =
    typeof value === "object" && value !== null && !(value instanceof Map) && !ArrayBuffer.isView(value);
  return isPlainObject ? attributes(value) : value;
}

/** A plain object as an attribute map. As in the model, an int is a bigint and a number is a double. */
export function attributes(object = {}) {
  if (object instanceof Map) return object;
  const entries = Object.entries(object).filter(([, value]) => value !== undefined);
  return new Map(entries.map(([key, value]) => [key, toValue(value)]));
}

const resourceOf = (service, extra) => newResource(attributes({ "service.name": service, ...extra }));

let built = 0;

/**
 * A span from plain values: any field of the model, plus `service`, `resourceAttributes`, `startMs`, `endMs` and
 * `parent` (a span). Spans get fresh ids, and start in the order they were built.
 */
export function span({
  service = "agent",
  resourceAttributes = {},
  parent = undefined,
  startMs = START_MS + built,
  endMs = startMs + 0.5,
  events = [],
  links = [],
  ...fields
} = {}) {
  return {
    ...newSpan(resourceOf(service, resourceAttributes), newScope("test")),
    traceId: parent?.traceId ?? TRACE_ID,
    spanId: spanIdOf(0xa000_0000 + ++built),
    parentSpanId: parent?.spanId ?? "",
    name: "span",
    startTimeUnixNano: nanos(startMs),
    endTimeUnixNano: nanos(endMs),
    events: events.map((event) => ({
      ...newEvent("", nanos(endMs)),
      ...event,
      attributes: attributes(event.attributes),
    })),
    links: links.map((link) => ({ ...newLink(), ...link, attributes: attributes(link.attributes) })),
    ...fields,
    attributes: attributes(fields.attributes),
  };
}

/** A standard `execute_tool` span. Arguments and result are written as JSON text. */
export function toolSpan(tool, { args = undefined, result = undefined, ...fields } = {}) {
  return span({
    name: `execute_tool ${tool}`,
    ...fields,
    attributes: {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.arguments": JSON.stringify(args),
      "gen_ai.tool.call.result": JSON.stringify(result),
      ...fields.attributes,
    },
  });
}

export function logRecord({ service = "agent", resourceAttributes = {}, body = null, ...fields } = {}) {
  return {
    ...newLogRecord(resourceOf(service, resourceAttributes), newScope("test")),
    timeUnixNano: nanos(START_MS),
    ...fields,
    body: toValue(body),
    attributes: attributes(fields.attributes),
  };
}

export function metric({ service = "agent", resourceAttributes = {}, points = [{ value: 1n }], ...fields } = {}) {
  return {
    ...newMetric(resourceOf(service, resourceAttributes), newScope("test")),
    name: "metric",
    type: "gauge",
    points: points.map((point) => ({ ...newDataPoint(), ...point, attributes: attributes(point.attributes) })),
    ...fields,
  };
}

export const traces = (...items) => ({ signal: "traces", items: items.flat() });
export const logs = (...items) => ({ signal: "logs", items: items.flat() });
export const metrics = (...items) => ({ signal: "metrics", items: items.flat() });

/** Spans of traces whose roots never come. */
export const unfinishedSpans = (count, fields = {}) =>
  Array.from({ length: count }, (_, index) =>
    span({ traceId: traceIdOf(1 + (index % 50)), parentSpanId: spanIdOf(1), ...fields }),
  );

export const idsOf = (spans) => spans.map(({ spanId }) => spanId).sort();

/** A trace with random ids, as a caller of the gate names it. */
export function newTrace() {
  const traceId = randomBytes(16).toString("hex");
  return { traceId, traceparent: `00-${traceId}-${randomBytes(8).toString("hex")}-01` };
}
