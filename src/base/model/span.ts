import type { Attributed, Attributes, Resource, Scope, Sourced } from "./common.ts";

export const SpanKind = { unspecified: 0, internal: 1, server: 2, client: 3, producer: 4, consumer: 5 } as const;
export const StatusCode = { unset: 0, ok: 1, error: 2 } as const;

/** Ids are lower-case hex. A root has the empty string as its parent. */
export interface Span extends Sourced, Attributed {
  traceId: string;
  spanId: string;
  parentSpanId: string;
  traceState: string;
  flags: number;
  name: string;
  kind: number;
  startTimeUnixNano: bigint;
  endTimeUnixNano: bigint;
  events: SpanEvent[];
  droppedEventsCount: number;
  links: SpanLink[];
  droppedLinksCount: number;
  statusCode: number;
  statusMessage: string;
}

export interface SpanEvent extends Attributed {
  timeUnixNano: bigint;
  name: string;
}

export interface SpanLink extends Attributed {
  traceId: string;
  spanId: string;
  traceState: string;
  flags: number;
}

export const newSpan = (resource: Resource, scope: Scope): Span => ({
  resource,
  scope,
  traceId: "",
  spanId: "",
  parentSpanId: "",
  traceState: "",
  flags: 0,
  name: "",
  kind: SpanKind.unspecified,
  startTimeUnixNano: 0n,
  endTimeUnixNano: 0n,
  attributes: new Map(),
  droppedAttributesCount: 0,
  events: [],
  droppedEventsCount: 0,
  links: [],
  droppedLinksCount: 0,
  statusCode: StatusCode.unset,
  statusMessage: "",
});

export const newEvent = (name = "", timeUnixNano = 0n, attributes: Attributes = new Map()): SpanEvent => ({
  timeUnixNano,
  name,
  attributes,
  droppedAttributesCount: 0,
});

export const newLink = (): SpanLink => ({
  traceId: "",
  spanId: "",
  traceState: "",
  flags: 0,
  attributes: new Map(),
  droppedAttributesCount: 0,
});

export const RUN_ID = "spanward.run.id";

/** The id of the span's run. That is its trace id, unless `spanward.run.id` names another trace as the root of the run. */
export function runIdOf({ attributes, traceId }: Pick<Span, "attributes" | "traceId">): string {
  const id = attributes.get(RUN_ID);
  return typeof id === "string" && /^[0-9a-f]{32}$/.test(id) ? id : traceId;
}

/** Whether the span is the root of its run. A run of several traces has only one. */
export const isRoot = (span: Span): boolean => span.parentSpanId === "" && runIdOf(span) === span.traceId;

/** A span's time in milliseconds, exact to the microsecond. */
export const toMs = (unixNano: bigint): number => Number(unixNano / 1000n) / 1000;
