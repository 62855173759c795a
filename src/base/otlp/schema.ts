// The OTLP messages as tables, read by the protobuf and JSON codecs alike.
import type { Signal } from "../model/batch.ts";
import { newResource, newScope } from "../model/common.ts";
import { newLogRecord } from "../model/log.ts";
import { newDataPoint, newExemplar, newMetric, type MetricType } from "../model/metric.ts";
import { newEvent, newLink, newSpan } from "../model/span.ts";
import type { RequestEnvelope, ResourceEnvelope, ScopeEnvelope } from "./envelopes.ts";
import { checkSpanIds, clearBadReference } from "./ids.ts";
import { message, type Layout, type Message, type Row } from "./message.ts";
import * as scalars from "./scalars.ts";

const one = (scalar: scalars.Scalar): Layout => ({ kind: "scalar", scalar });
const many = (scalar: scalars.Scalar): Layout => ({ kind: "scalars", scalar });
const child = (of: Message): Layout => ({ kind: "message", message: of });
const list = (of: Message): Layout => ({ kind: "messages", message: of });

const text = one(scalars.string);
const id = one(scalars.id);
const uint32 = one(scalars.uint32);
const fixed32 = one(scalars.fixed32);
const fixed64 = one(scalars.fixed64);
const double = one(scalars.double);
const maybeDouble: Layout = { kind: "scalar", scalar: scalars.double, present: (value) => typeof value === "number" };
const maybeInt: Layout = { kind: "scalar", scalar: scalars.sfixed64, present: (value) => typeof value === "bigint" };
const attributes: Layout = { kind: "attributes" };

const attributed = (number: number): Row[] => [
  [number, "attributes", attributes],
  [number + 1, "droppedAttributesCount", uint32],
];

// Items get their real resource and scope when their envelope is complete.
const NO_RESOURCE = newResource();
const NO_SCOPE = newScope();

const entityRef = message(
  [
    [1, "schemaUrl", text],
    [2, "type", text],
    [3, "idKeys", many(scalars.string)],
    [4, "descriptionKeys", many(scalars.string)],
  ],
  { create: () => ({ schemaUrl: "", type: "", idKeys: [], descriptionKeys: [] }) },
);

const resource = message([...attributed(1), [3, "entityRefs", list(entityRef)]], { create: newResource });
const scope = message([[1, "name", text], [2, "version", text], ...attributed(3)], { create: newScope });

const event = message([[1, "timeUnixNano", fixed64], [2, "name", text], ...attributed(3)], { create: newEvent });

const link = message(
  [[1, "traceId", id], [2, "spanId", id], [3, "traceState", text], ...attributed(4), [6, "flags", fixed32]],
  { create: newLink, check: clearBadReference },
);

const spanKind = scalars.enumeration("SPAN_KIND_", "UNSPECIFIED INTERNAL SERVER CLIENT PRODUCER CONSUMER".split(" "));

const status = message([
  [2, "message", text, "statusMessage"],
  [3, "code", one(scalars.enumeration("STATUS_CODE_", ["UNSET", "OK", "ERROR"])), "statusCode"],
]);

const span = message(
  [
    [1, "traceId", id],
    [2, "spanId", id],
    [3, "traceState", text],
    [4, "parentSpanId", id],
    [5, "name", text],
    [6, "kind", one(spanKind)],
    [7, "startTimeUnixNano", fixed64],
    [8, "endTimeUnixNano", fixed64],
    ...attributed(9),
    [11, "events", list(event)],
    [12, "droppedEventsCount", uint32],
    [13, "links", list(link)],
    [14, "droppedLinksCount", uint32],
    [15, "status", { kind: "inline", message: status }],
    [16, "flags", fixed32],
  ],
  { create: () => newSpan(NO_RESOURCE, NO_SCOPE), check: checkSpanIds, itemName: "span" },
);

const severity = scalars.enumeration("SEVERITY_NUMBER_", [
  "UNSPECIFIED",
  ...["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"].flatMap((name) => ["", 2, 3, 4].map((step) => name + step)),
]);

const logRecord = message(
  [
    [1, "timeUnixNano", fixed64],
    [2, "severityNumber", one(severity)],
    [3, "severityText", text],
    [5, "body", { kind: "value" }],
    ...attributed(6),
    [8, "flags", fixed32],
    [9, "traceId", id],
    [10, "spanId", id],
    [11, "observedTimeUnixNano", fixed64],
    [12, "eventName", text],
  ],
  { create: () => newLogRecord(NO_RESOURCE, NO_SCOPE), check: clearBadReference, itemName: "log record" },
);

const exemplar = message(
  [
    [2, "timeUnixNano", fixed64],
    [3, "asDouble", maybeDouble, "value"],
    [4, "spanId", id],
    [5, "traceId", id],
    [6, "asInt", maybeInt, "value"],
    [7, "filteredAttributes", attributes, "attributes"],
  ],
  { create: newExemplar, check: clearBadReference },
);

const point = (rows: Row[]): Message =>
  message([[2, "startTimeUnixNano", fixed64], [3, "timeUnixNano", fixed64], ...rows], {
    create: newDataPoint,
    itemName: "data point",
  });

const numberPoint = point([
  [4, "asDouble", maybeDouble, "value"],
  [5, "exemplars", list(exemplar)],
  [6, "asInt", maybeInt, "value"],
  [7, "attributes", attributes],
  [8, "flags", uint32],
]);

const histogramPoint = point([
  [4, "count", fixed64],
  [5, "sum", maybeDouble],
  [6, "bucketCounts", many(scalars.fixed64)],
  [7, "explicitBounds", many(scalars.double)],
  [8, "exemplars", list(exemplar)],
  [9, "attributes", attributes],
  [10, "flags", uint32],
  [11, "min", maybeDouble],
  [12, "max", maybeDouble],
]);

const buckets = message(
  [
    [1, "offset", one(scalars.sint32)],
    [2, "bucketCounts", many(scalars.uint64)],
  ],
  { create: () => ({ offset: 0, bucketCounts: [] }) },
);

const exponentialPoint = point([
  [1, "attributes", attributes],
  [4, "count", fixed64],
  [5, "sum", maybeDouble],
  [6, "scale", one(scalars.sint32)],
  [7, "zeroCount", fixed64],
  [8, "positive", child(buckets)],
  [9, "negative", child(buckets)],
  [10, "flags", uint32],
  [11, "exemplars", list(exemplar)],
  [12, "min", maybeDouble],
  [13, "max", maybeDouble],
  [14, "zeroThreshold", double],
]);

const quantile = message(
  [
    [1, "quantile", double],
    [2, "value", double],
  ],
  { create: () => ({ quantile: 0, value: 0 }) },
);

const summaryPoint = point([
  [4, "count", fixed64],
  [5, "sum", double],
  [6, "quantileValues", list(quantile)],
  [7, "attributes", attributes],
  [8, "flags", uint32],
]);

const temporality: Row = [
  2,
  "aggregationTemporality",
  one(scalars.enumeration("AGGREGATION_TEMPORALITY_", ["UNSPECIFIED", "DELTA", "CUMULATIVE"])),
  "temporality",
];

const data = (number: number, variant: MetricType, points: Message, ...rows: Row[]): Row => [
  number,
  variant,
  { kind: "inline", variant, message: message([[1, "dataPoints", list(points), "points"], ...rows]) },
];

const metric = message(
  [
    [1, "name", text],
    [2, "description", text],
    [3, "unit", text],
    data(5, "gauge", numberPoint),
    data(7, "sum", numberPoint, temporality, [3, "isMonotonic", one(scalars.bool)]),
    data(9, "histogram", histogramPoint, temporality),
    data(10, "exponentialHistogram", exponentialPoint, temporality),
    data(11, "summary", summaryPoint),
    [12, "metadata", attributes],
  ],
  { create: () => newMetric(NO_RESOURCE, NO_SCOPE), itemName: "metric" },
);

function request(noun: string, itemsName: string, item: Message): Message {
  const retired = `instrumentationLibrary${noun}`;
  const warning = `ignored ${retired}, which OTLP has retired: upgrade the SDK so that it sends scope${noun}`;
  const scopes = message<ScopeEnvelope>(
    [
      [1, "scope", child(scope)],
      [2, itemsName, list(item), "items"],
      [3, "schemaUrl", text],
    ],
    { create: () => ({ scope: newScope(), items: [], schemaUrl: "" }) },
  );
  const resources = message<ResourceEnvelope>(
    [
      [1, "resource", child(resource)],
      [2, `scope${noun}`, list(scopes), "scopes"],
      [3, "schemaUrl", text],
      [1000, retired, { kind: "retired", warning }],
    ],
    { create: () => ({ resource: newResource(), scopes: [], schemaUrl: "" }) },
  );
  return message<RequestEnvelope>([[1, `resource${noun}`, list(resources), "resources"]], {
    create: () => ({ resources: [] }),
  });
}

export const REQUESTS: Record<Signal, Message> = {
  traces: request("Spans", "spans", span),
  logs: request("Logs", "logRecords", logRecord),
  metrics: request("Metrics", "metrics", metric),
};
