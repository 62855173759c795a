// AnyValue and KeyValue in OTLP/JSON.
import { isJsonObject } from "../json/json.ts";
import type { Attributes, Value } from "../model/common.ts";
import { BadData, type Decoding } from "./decoding.ts";
import type { ModelObject } from "./message.ts";
import { bool, bytes, double, int64, string, type Scalar } from "./scalars.ts";

export function expectObject(json: unknown, name: string): ModelObject {
  if (!isJsonObject(json)) throw new BadData(`${name} must be an object`);
  return json;
}

export function expectArray(json: unknown, name: string): unknown[] {
  if (!Array.isArray(json)) throw new BadData(`${name} must be an array`);
  return json;
}

export function expectScalar<T>(json: unknown, name: string, scalar: Scalar<T>): T {
  const value = scalar.fromJson(json);
  if (value === undefined) throw new BadData(`${name} must be ${scalar.expected}`);
  return value;
}

export function attributesFromJson(json: unknown, into: Attributes, decoding: Decoding, depth: number): Attributes {
  const entries = expectArray(json, "attributes");
  decoding.addValues(entries.length);
  for (const entry of entries) {
    const { key, value } = expectObject(entry, "an attribute");
    into.set(expectScalar(key ?? "", "key", string), valueFromJson(value ?? {}, decoding, depth));
  }
  return into;
}

export function valueFromJson(json: unknown, decoding: Decoding, depth: number): Value {
  const members = expectObject(json, "value");
  for (const name in members) {
    const member = members[name];
    if (member === null) continue;
    switch (name) {
      case "stringValue":
      case "string_value":
        return expectScalar(member, name, string);
      case "intValue":
      case "int_value":
        // The JavaScript SDK sends every whole number here, even one that no int64 can hold.
        return int64.fromJson(member) ?? expectScalar(member, name, double);
      case "boolValue":
      case "bool_value":
        return expectScalar(member, name, bool);
      case "doubleValue":
      case "double_value":
        return expectScalar(member, name, double);
      case "bytesValue":
      case "bytes_value":
        return expectScalar(member, name, bytes);
      case "arrayValue":
      case "array_value": {
        decoding.enterContainer(depth);
        const elements = expectArray(expectObject(member, name).values ?? [], "values");
        decoding.addValues(elements.length);
        return elements.map((element) => valueFromJson(element ?? {}, decoding, depth + 1));
      }
      case "kvlistValue":
      case "kvlist_value":
        decoding.enterContainer(depth);
        return attributesFromJson(expectObject(member, name).values ?? [], new Map(), decoding, depth + 1);
    }
  }
  // JSON.stringify turns NaN into null, so a null `doubleValue` is NaN, unless the sender writes every unset member as
  // null.
  return members.doubleValue === null && !("stringValue" in members) ? NaN : null;
}

export const attributesToJson = (attributes: Attributes): object[] =>
  Array.from(attributes, ([key, value]) => ({ key: string.toJson(key), value: anyValueToJson(value) }));

export function anyValueToJson(value: Value): object {
  if (typeof value === "string") return { stringValue: string.toJson(value) };
  if (typeof value === "bigint") return { intValue: int64.toJson(value) };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "number") return { doubleValue: double.toJson(value) };
  if (value === null) return {};
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValueToJson) } };
  if (value instanceof Map) return { kvlistValue: { values: attributesToJson(value) } };
  return { bytesValue: bytes.toJson(value) };
}
