import type { Attributes, Value } from "../../base/model/common.ts";

/**
 * What one of our attributes may hold. Every type but `name` is closed, so its value is safe whoever wrote it. A
 * `name` is short, identifier-shaped text, and only counts as ours when one of the running components wrote it.
 */
export type AttributeType =
  "boolean" | "int" | "double" | "span_id" | "trace_id" | "hash" | "time" | "name" | readonly string[];

/** One attribute under `spanward.`. The reference docs and the allowlist of `redact` are both built from these. */
export interface AttributeSpec {
  readonly key: string;
  /** `hash` is 16 or 64 hex digits, `time` is an ISO 8601 string, and a list of words is an enum. */
  readonly shape: AttributeType;
  /** An array of that type. */
  readonly list?: boolean;
  /** The name of our span event, where the attribute sits on one. Such keys may be bare, as in `source_field`. */
  readonly event?: string;
  readonly description: string;
}

/** Makes a function that declares the attributes under one prefix. */
export const specsUnder =
  (prefix: string) =>
  (name: string, shape: AttributeType, description: string, list?: "list"): AttributeSpec => ({
    key: prefix + name,
    shape,
    description,
    ...(list && { list: true }),
  });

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

/** The most items that are read of a list. */
const MAX_ITEMS = 16;

/**
 * Makes the function that reads back what `writerOf` wrote. A value that is not of its type is read as absent, and so
 * is text that does not match the pattern given for its type.
 */
export function readerOf<Fields>(
  specs: Record<keyof Fields, AttributeSpec>,
  patterns: Partial<Record<AttributeType & string, RegExp>> = {},
): (attributes: Attributes) => Partial<Fields> {
  function read(type: AttributeType, value: Value | undefined): Value | undefined {
    if (type === "boolean") return typeof value === "boolean" ? value : undefined;
    if (type === "int" || type === "double")
      return typeof value === "number" || typeof value === "bigint" ? Number(value) : undefined;
    if (typeof value !== "string") return undefined;
    return (typeof type === "string" ? patterns[type]?.test(value) !== false : type.includes(value))
      ? value
      : undefined;
  }
  const readList = (type: AttributeType, value: Value | undefined): Value | undefined =>
    Array.isArray(value) ? value.slice(0, MAX_ITEMS).flatMap((item) => read(type, item) ?? []) : undefined;
  const fields = Object.entries<AttributeSpec>(specs);
  return (attributes) => {
    const record: Record<string, Value> = {};
    for (const [field, { key, shape, list }] of fields) {
      const value = (list ? readList : read)(shape, attributes.get(key));
      if (value !== undefined) record[field] = value;
    }
    return record as Partial<Fields>;
  };
}
