import type { CelFields } from "../../src/base/cel/environment.ts";
import type { Sourced } from "../../src/base/model/common.ts";
import type { LogRecord } from "../../src/base/model/log.ts";
import type { Metric } from "../../src/base/model/metric.ts";
import { isRoot, SpanKind, StatusCode, type Span } from "../../src/base/model/span.ts";

const SHARED = { resource: "map<string, dyn>", scope: "string" } as const;

export const SPAN_VARIABLES = {
  ...SHARED,
  attributes: "map<string, dyn>",
  name: "string",
  kind: "string",
  status: "string",
  duration_ms: "double",
  is_root: "bool",
} as const satisfies CelFields;

export const LOG_VARIABLES = {
  ...SHARED,
  attributes: "map<string, dyn>",
  event_name: "string",
  severity_number: "int",
  severity_text: "string",
  body: "dyn",
} as const satisfies CelFields;

export const METRIC_VARIABLES = { ...SHARED, name: "string", unit: "string" } as const satisfies CelFields;

type Values<Variables> = Record<keyof Variables, unknown>;

// Both enums count from 0 in the order of their keys.
const KINDS = Object.keys(SpanKind);
const STATUSES = Object.keys(StatusCode);

const sourceOf = ({ resource, scope }: Sourced) => ({ resource: resource.attributes, scope: scope.name });

export const spanValues = (span: Span): Values<typeof SPAN_VARIABLES> => ({
  attributes: span.attributes,
  name: span.name,
  kind: KINDS[span.kind] ?? "unspecified",
  status: STATUSES[span.statusCode] ?? "unset",
  duration_ms: Number(span.endTimeUnixNano - span.startTimeUnixNano) / 1e6,
  is_root: isRoot(span),
  ...sourceOf(span),
});

export const logValues = (record: LogRecord): Values<typeof LOG_VARIABLES> => ({
  attributes: record.attributes,
  event_name: record.eventName,
  severity_number: BigInt(record.severityNumber),
  severity_text: record.severityText,
  body: record.body,
  ...sourceOf(record),
});

export const metricValues = (metric: Metric): Values<typeof METRIC_VARIABLES> => ({
  name: metric.name,
  unit: metric.unit,
  ...sourceOf(metric),
});
