import type { Attributes, Value } from "../../base/model/common.ts";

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

/** Makes a function that writes a record's fields, each under its spec. A field that is undefined is removed. */
export function writerOf<Field extends string>(
  specs: Record<Field, AttributeSpec>,
): (attributes: Attributes, record: Partial<Record<Field, Value | undefined>>) => void {
  const fields = Object.entries<AttributeSpec>(specs).map(([field, { key, shape }]) => ({ field, key, shape }));
  return (attributes, record) => {
    for (const { field, key, shape } of fields) {
      const value = record[field as Field];
      if (value === undefined) attributes.delete(key);
      else attributes.set(key, shape === "int" ? BigInt(value as number) : value);
    }
  };
}
