import type { Attributes, Value } from "../../src/base/model/common.ts";
import { valueAt } from "../../src/calls/dialects/sources.ts";
import { KEY_TYPES, RENAMED_VALUES } from "../../src/calls/genai/conventions.ts";
import { NORMALIZED_KEY } from "../../src/sdk/attributes/genai.ts";

const asNumber = (value: Value): number =>
  typeof value === "object" || typeof value === "boolean" ? NaN : Number(value);

/** The value as the conventions type that key, or undefined where it cannot be one. */
function asStandard(key: string, value: Value): Value | undefined {
  switch (KEY_TYPES.get(key)) {
    case "int":
    case "count":
      if (typeof value === "bigint") return value;
      return Number.isSafeInteger(asNumber(value)) ? BigInt(Number(value)) : undefined;
    case "double":
      return Number.isFinite(asNumber(value)) ? Number(value) : undefined;
    case "strings":
      return typeof value === "string" ? [value] : value;
    case "string":
      if (typeof value === "object") return undefined;
      return RENAMED_VALUES.get(key)?.get(String(value).toLowerCase()) ?? String(value);
    default:
      return value;
  }
}

/** For each standard key, the sources to copy it from. The first that holds a value is used. */
export type Aliases = readonly { readonly key: string; readonly source: string; readonly attribute: string }[];

export const aliasesOf = (table: Readonly<Record<string, string | readonly string[] | undefined>>): Aliases =>
  Object.entries(table).flatMap(([key, sources = []]) =>
    [sources].flat().map((source) => ({ key, source, attribute: source.replace(/#.*/s, "") })),
  );

/** Adds a standard key, and lists it as added. It overwrites nothing. */
export function add(attributes: Attributes, key: string, value: Value | undefined): void {
  if (value === undefined || value === null || value === "" || attributes.has(key)) return;
  const standard = asStandard(key, value);
  if (standard === undefined) return;
  attributes.set(key, standard);
  const added = attributes.get(NORMALIZED_KEY);
  attributes.set(NORMALIZED_KEY, Array.isArray(added) ? [...added, key] : [key]);
}

export function copy(attributes: Attributes, aliases: Aliases): void {
  for (const { key, source, attribute } of aliases) {
    if (attributes.has(attribute) && !attributes.has(key)) add(attributes, key, valueAt(attributes, source));
  }
}
