import type { Attributes, Value } from "../model/common.ts";
import type { Decoding } from "./decoding.ts";
import {
  anyValueToJson,
  attributesFromJson,
  attributesToJson,
  expectArray,
  expectObject,
  expectScalar,
  valueFromJson,
} from "./json-values.ts";
import { isWritten, itemsIn, selectVariant, type Message, type ModelObject } from "./message.ts";
import { double } from "./scalars.ts";

export function fieldsFromJson(json: ModelObject, message: Message, target: ModelObject, decoding: Decoding): void {
  for (const name in json) {
    const field = message.byJsonName.get(name);
    const member = json[name];
    if (!field) continue;
    const { key, layout } = field;
    if (member === null) {
      // JSON.stringify turns NaN into null, and a point with no value at all would be invalid.
      if (name === "asDouble") target[key] ??= NaN;
      continue;
    }
    switch (layout.kind) {
      case "scalar":
        target[key] = expectScalar(member, name, layout.scalar);
        break;
      case "attributes":
        attributesFromJson(member, target[key] as Attributes, decoding, 0);
        break;
      case "messages":
        for (const element of expectArray(member, name)) {
          elementFromJson(element, name, layout.message, (target[key] ??= []) as ModelObject[], decoding);
        }
        break;
      case "message":
        target[key] ??= layout.message.create();
        fieldsFromJson(expectObject(member, name), layout.message, target[key] as ModelObject, decoding);
        break;
      case "inline":
        selectVariant(target, layout.variant);
        fieldsFromJson(expectObject(member, name), layout.message, target, decoding);
        break;
      case "scalars": {
        const elements = expectArray(member, name);
        decoding.addValues(elements.length);
        const missing = layout.scalar === double ? NaN : undefined;
        target[key] = elements.map((element) => expectScalar(element ?? missing, `each of ${name}`, layout.scalar));
        break;
      }
      case "value":
        target[key] = valueFromJson(member, decoding, 0);
        break;
      case "retired":
        decoding.note(layout.warning);
    }
  }
}

function elementFromJson(json: unknown, name: string, message: Message, into: ModelObject[], decoding: Decoding): void {
  decoding.addRecord();
  const element = message.create();
  try {
    fieldsFromJson(expectObject(json, `each of ${name}`), message, element, decoding);
    message.check?.(element, decoding);
    into.push(element);
  } catch (error) {
    if (!message.itemName) throw error;
    decoding.reject(itemsIn(element), message.itemName, error);
  }
}

export function fieldsToJson(message: Message, source: ModelObject): ModelObject {
  const json: ModelObject = {};
  for (const { jsonName, key, layout } of message.fields) {
    const value = source[key];
    const elements = Array.isArray(value) && value.length > 0 ? (value as unknown[]) : undefined;
    switch (layout.kind) {
      case "scalar":
        if (isWritten(layout, value)) json[jsonName] = layout.scalar.toJson(value);
        break;
      case "attributes":
        if ((value as Attributes).size > 0) json[jsonName] = attributesToJson(value as Attributes);
        break;
      case "messages":
        if (elements) json[jsonName] = elements.map((element) => fieldsToJson(layout.message, element as ModelObject));
        break;
      case "message":
        if (value) json[jsonName] = fieldsToJson(layout.message, value as ModelObject);
        break;
      case "inline":
        if (layout.variant === source.type) json[jsonName] = fieldsToJson(layout.message, source);
        break;
      case "scalars":
        if (elements) json[jsonName] = elements.map((element) => layout.scalar.toJson(element));
        break;
      case "value":
        if (value !== null) json[jsonName] = anyValueToJson(value as Value);
        break;
      case "retired":
    }
  }
  return json;
}
