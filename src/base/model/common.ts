/** An OTLP AnyValue. An int is a `bigint`, a double is a `number`, and the empty value is `null`. */
export type Value = string | boolean | bigint | number | Uint8Array | null | Value[] | Attributes;

export type Attributes = Map<string, Value>;

export interface Attributed {
  attributes: Attributes;
  droppedAttributesCount: number;
}

export interface EntityRef {
  schemaUrl: string;
  type: string;
  idKeys: string[];
  descriptionKeys: string[];
}

export interface Resource extends Attributed {
  entityRefs: EntityRef[];
  schemaUrl: string;
}

export interface Scope extends Attributed {
  name: string;
  version: string;
  schemaUrl: string;
}

/** Where an item came from. Items that arrived in one envelope share these two objects. */
export interface Sourced {
  resource: Resource;
  scope: Scope;
}

export const newResource = (attributes: Attributes = new Map()): Resource => ({
  attributes,
  droppedAttributesCount: 0,
  entityRefs: [],
  schemaUrl: "",
});

export const newScope = (name = "", version = ""): Scope => ({
  name,
  version,
  attributes: new Map(),
  droppedAttributesCount: 0,
  schemaUrl: "",
});

/** The attribute's value, if it is a string that is not empty. */
export function stringAt(attributes: Attributes, key: string): string | undefined {
  const value = attributes.get(key);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The attribute's value, if it is a finite number. JavaScript SDKs send whole doubles as ints, so both count. */
export function numberAt(attributes: Attributes, key: string): number | undefined {
  const value = attributes.get(key);
  if (typeof value === "bigint") return Number(value);
  return typeof value === "number" && Number.isFinite(value) ? value : undefined;
}

/** The strings in a list. Empty where there is no list. */
export function stringsAt(attributes: Attributes, key: string): string[] {
  const value = attributes.get(key);
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

/** A deep copy. Stages change lists and maps in place, so no two attributes may share one. */
export function copyValue(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyValue);
  if (value instanceof Map) return new Map(Array.from(value, ([key, member]) => [key, copyValue(member)]));
  return value instanceof Uint8Array ? new Uint8Array(value) : value;
}
