import type { Attributes, Resource, Scope, Sourced } from "./common.ts";

export const Temporality = { unspecified: 0, delta: 1, cumulative: 2 } as const;

export type MetricType = "gauge" | "sum" | "histogram" | "exponentialHistogram" | "summary";

export interface Metric extends Sourced {
  name: string;
  description: string;
  unit: string;
  metadata: Attributes;
  /** Undefined when the sender set no data at all. */
  type: MetricType | undefined;
  temporality: number;
  isMonotonic: boolean;
  points: DataPoint[];
}

/**
 * One shape for all four kinds of point: stages only touch attributes and exemplars. The metric's type says which of
 * the optional fields apply.
 */
export interface DataPoint {
  attributes: Attributes;
  startTimeUnixNano: bigint;
  timeUnixNano: bigint;
  flags: number;
  exemplars: Exemplar[];
  value?: bigint | number;
  count?: bigint;
  sum?: number;
  min?: number;
  max?: number;
  bucketCounts?: bigint[];
  explicitBounds?: number[];
  scale?: number;
  zeroCount?: bigint;
  zeroThreshold?: number;
  positive?: Buckets;
  negative?: Buckets;
  quantileValues?: Quantile[];
}

interface Buckets {
  offset: number;
  bucketCounts: bigint[];
}

interface Quantile {
  quantile: number;
  value: number;
}

export interface Exemplar {
  /** `filtered_attributes` on the wire. */
  attributes: Attributes;
  timeUnixNano: bigint;
  value?: bigint | number;
  traceId: string;
  spanId: string;
}

export const newMetric = (resource: Resource, scope: Scope): Metric => ({
  resource,
  scope,
  name: "",
  description: "",
  unit: "",
  metadata: new Map(),
  type: undefined,
  temporality: Temporality.unspecified,
  isMonotonic: false,
  points: [],
});

export const newDataPoint = (): DataPoint => ({
  attributes: new Map(),
  startTimeUnixNano: 0n,
  timeUnixNano: 0n,
  flags: 0,
  exemplars: [],
});

export const newExemplar = (): Exemplar => ({ attributes: new Map(), timeUnixNano: 0n, traceId: "", spanId: "" });
