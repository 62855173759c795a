import type { Attributes, Value } from "../model/common.ts";
import type { Decoding } from "./decoding.ts";
import type { ProtoReader } from "./proto-reader.ts";
import { isWritten, itemsIn, selectVariant, tagOf, type Field, type Message, type ModelObject } from "./message.ts";
import type { ProtoWriter } from "./proto-writer.ts";
import { readAttribute, readValue, writeAttributes, writeValue } from "./proto-values.ts";
import { Wire, type Scalar } from "./scalars.ts";

const LIKELY_ITEM_BYTES = 1000;

/** Reads up to the input's limit. Unknown fields are dropped: bytes that no stage has seen must not travel on. */
export function readFields(input: ProtoReader, message: Message, target: ModelObject, decoding: Decoding): void {
  while (input.pos < input.len) {
    const tag = input.varint();
    const field = message.byTag[tag];
    if (field) readField(input, tag, field, target, decoding);
    else input.skipField(tag);
  }
}

function readField(
  input: ProtoReader,
  tag: number,
  { key, layout }: Field,
  target: ModelObject,
  decoding: Decoding,
): void {
  switch (layout.kind) {
    case "scalar":
      target[key] = layout.scalar.read(input);
      break;
    case "attributes":
      readAttribute(input, target[key] as Attributes, decoding, 0);
      break;
    case "messages":
      readElement(input, layout.message, (target[key] ??= []) as ModelObject[], decoding);
      break;
    case "message":
      readNested(input, layout.message, (target[key] ??= layout.message.create()) as ModelObject, decoding);
      break;
    case "inline":
      selectVariant(target, layout.variant);
      readNested(input, layout.message, target, decoding);
      break;
    case "scalars":
      readScalars(input, tag, layout.scalar, (target[key] ??= []) as unknown[], decoding);
      break;
    case "value":
      target[key] = readValue(input, decoding, 0);
      break;
    case "retired":
      decoding.note(layout.warning);
      input.skipField(tag);
  }
}

function readNested(input: ProtoReader, message: Message, target: ModelObject, decoding: Decoding): void {
  const outerLimit = input.enter();
  readFields(input, message, target, decoding);
  input.len = outerLimit;
}

function readElement(input: ProtoReader, message: Message, into: ModelObject[], decoding: Decoding): void {
  decoding.addRecord();
  const outerLimit = input.enter();
  const end = input.len;
  const element = message.create();
  try {
    readFields(input, message, element, decoding);
    message.check?.(element, decoding);
    into.push(element);
  } catch (error) {
    if (!message.itemName) throw error;
    decoding.reject(itemsIn(element), message.itemName, error);
    input.pos = end;
  }
  input.len = outerLimit;
}

function readScalars(input: ProtoReader, tag: number, scalar: Scalar, into: unknown[], decoding: Decoding): void {
  const isPacked = (tag & 7) !== scalar.wire;
  const outerLimit = isPacked ? input.enter() : input.len;
  for (let more = !isPacked || input.pos < input.len; more; more = isPacked && input.pos < input.len) {
    decoding.addValues(1);
    into.push(scalar.read(input));
  }
  input.len = outerLimit;
}

export function writeFields(output: ProtoWriter, message: Message, source: ModelObject): void {
  for (const { number, key, layout } of message.fields) {
    const value = source[key];
    const tag = tagOf(number, Wire.delimited);
    switch (layout.kind) {
      case "scalar":
        if (isWritten(layout, value)) layout.scalar.write(output.varint(tagOf(number, layout.scalar.wire)), value);
        break;
      case "attributes":
        writeAttributes(output, tag, value as Attributes);
        break;
      case "messages":
        for (const element of (value ?? []) as ModelObject[]) writeNested(output, tag, layout.message, element);
        break;
      case "message":
        if (value) writeNested(output, tag, layout.message, value as ModelObject);
        break;
      case "inline":
        if (layout.variant === source.type) writeNested(output, tag, layout.message, source);
        break;
      case "scalars":
        writeScalars(output, tag, layout.scalar, (value ?? []) as unknown[]);
        break;
      case "value":
        if (value !== null) writeValue(output, tag, value as Value);
        break;
      case "retired":
    }
  }
}

function writeNested(output: ProtoWriter, tag: number, message: Message, source: ModelObject): void {
  const mark = output.varint(tag).open(message.itemName ? LIKELY_ITEM_BYTES : 0);
  writeFields(output, message, source);
  output.close(mark);
}

function writeScalars(output: ProtoWriter, tag: number, scalar: Scalar, values: unknown[]): void {
  if (scalar.wire === Wire.delimited) {
    for (const value of values) scalar.write(output.varint(tag), value);
  } else if (values.length > 0) {
    const mark = output.varint(tag).open();
    for (const value of values) scalar.write(output, value);
    output.close(mark);
  }
}
