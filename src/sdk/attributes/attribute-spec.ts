/**
 * What one of our attributes may hold. Every shape but `name` is closed, so its value is safe whoever wrote it. A
 * `name` is short, identifier-shaped text, and only counts as ours when one of the running components wrote it.
 */
export type Shape =
  "boolean" | "int" | "double" | "span_id" | "trace_id" | "hash" | "time" | "name" | readonly string[];

/** One attribute under `spanward.`. The reference docs and the allowlist of `redact` are both built from these. */
export interface AttributeSpec {
  readonly key: string;
  /** `hash` is 16 or 64 hex digits, `time` is an ISO 8601 string, and a list of words is an enum. */
  readonly shape: Shape;
  /** An array of that shape. */
  readonly list?: boolean;
  /** The name of our span event, where the attribute sits on one. Such keys may be bare, as in `source_field`. */
  readonly event?: string;
  readonly description: string;
}
