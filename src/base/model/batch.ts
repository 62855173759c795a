import type { Attributes } from "./common.ts";
import type { LogRecord } from "./log.ts";
import type { Metric } from "./metric.ts";
import type { Span } from "./span.ts";

export const SIGNALS = ["traces", "logs", "metrics"] as const;
export type Signal = (typeof SIGNALS)[number];

export type Item = Span | LogRecord | Metric;

export type Batch =
  { signal: "traces"; items: Span[] } | { signal: "logs"; items: LogRecord[] } | { signal: "metrics"; items: Metric[] };

/** A batch of the same signal with other items, which must be of that signal. */
export const withItems = (batch: Batch, items: Item[]): Batch => ({ signal: batch.signal, items }) as Batch;

/** Spans, log records or data points: the units that OTLP counts. */
export function countItems(batch: Batch): number {
  if (batch.signal !== "metrics") return batch.items.length;
  return batch.items.reduce((total, metric) => total + metric.points.length, 0);
}

/**
 * The attribute maps of an item and of its events, links, points and exemplars. Those of its resource and scope are
 * left out, since other items share them.
 */
export function attributeMapsOf(item: Item): Attributes[] {
  const maps: Attributes[] = [];
  if ("points" in item) {
    maps.push(item.metadata);
    for (const point of item.points) {
      maps.push(point.attributes);
      for (const exemplar of point.exemplars) maps.push(exemplar.attributes);
    }
    return maps;
  }
  maps.push(item.attributes);
  if ("events" in item) {
    for (const event of item.events) maps.push(event.attributes);
    for (const link of item.links) maps.push(link.attributes);
  }
  return maps;
}
