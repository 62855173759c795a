import type { Attributed, Resource, Scope, Sourced, Value } from "./common.ts";

export interface LogRecord extends Sourced, Attributed {
  timeUnixNano: bigint;
  observedTimeUnixNano: bigint;
  severityNumber: number;
  severityText: string;
  eventName: string;
  body: Value;
  flags: number;
  traceId: string;
  spanId: string;
}

export const newLogRecord = (resource: Resource, scope: Scope): LogRecord => ({
  resource,
  scope,
  timeUnixNano: 0n,
  observedTimeUnixNano: 0n,
  severityNumber: 0,
  severityText: "",
  eventName: "",
  body: null,
  attributes: new Map(),
  droppedAttributesCount: 0,
  flags: 0,
  traceId: "",
  spanId: "",
});
