import { isJsonObject } from "./json.ts";

/** Release 0.1 stored records as lists of their fields, with null for a missing one. This gives the record back. */
export function fromRow(names: string, row: unknown): Record<string, unknown> {
  const values: unknown[] = Array.isArray(row) ? row : [];
  return Object.fromEntries(
    names.split(" ").flatMap((name, at) => ((values[at] ?? null) === null ? [] : [[name, values[at]]])),
  );
}

export const asRecord = (value: unknown): Record<string, unknown> => (isJsonObject(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
