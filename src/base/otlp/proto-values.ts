// AnyValue and KeyValue in protobuf. They are most of every request, so they do not go through the tables.
import type { Attributes, Value } from "../model/common.ts";
import type { Decoding } from "./decoding.ts";
import type { ProtoReader } from "./proto-reader.ts";
import { readKey } from "./key-cache.ts";
import { tagOf } from "./message.ts";
import type { ProtoWriter } from "./proto-writer.ts";
import { bytes, int64, Wire } from "./scalars.ts";

const STRING = tagOf(1, Wire.delimited);
const BOOL = tagOf(2, Wire.varint);
const INT = tagOf(3, Wire.varint);
const DOUBLE = tagOf(4, Wire.fixed64);
const ARRAY = tagOf(5, Wire.delimited);
const MAP = tagOf(6, Wire.delimited);
const BYTES = tagOf(7, Wire.delimited);
const KEY = tagOf(1, Wire.delimited);
const VALUE = tagOf(2, Wire.delimited);
const ELEMENT = tagOf(1, Wire.delimited);

/** Tags and lengths that stand between the start of an attribute and its text. */
const FRAMING_BYTES = 6;

export function readAttribute(input: ProtoReader, into: Attributes, decoding: Decoding, depth: number): void {
  const outerLimit = input.enter();
  let key = "";
  let value: Value = null;
  decoding.addValues(1);
  while (input.pos < input.len) {
    const tag = input.varint();
    // The keys of a map inside a value are content, which is not cached.
    if (tag === KEY) key = depth === 0 ? readKey(input) : input.text("utf8");
    else if (tag === VALUE) value = readValue(input, decoding, depth);
    else input.skipField(tag);
  }
  input.len = outerLimit;
  into.set(key, value);
}

export function readValue(input: ProtoReader, decoding: Decoding, depth: number): Value {
  const outerLimit = input.enter();
  let value: Value = null;
  while (input.pos < input.len) {
    const tag = input.varint();
    if (tag === STRING) value = input.text("utf8");
    else if (tag === INT) value = int64.read(input);
    else if (tag === BOOL) value = input.bool();
    else if (tag === DOUBLE) value = input.double();
    else if (tag === BYTES) value = bytes.read(input);
    else if (tag === ARRAY) value = readContainer(input, [], decoding, depth);
    else if (tag === MAP) value = readContainer(input, new Map(), decoding, depth);
    else input.skipField(tag);
  }
  input.len = outerLimit;
  return value;
}

function readContainer(input: ProtoReader, into: Value[] | Attributes, decoding: Decoding, depth: number): Value {
  decoding.enterContainer(depth);
  const outerLimit = input.enter();
  while (input.pos < input.len) {
    const tag = input.varint();
    if (tag !== ELEMENT) {
      input.skipField(tag);
    } else if (Array.isArray(into)) {
      decoding.addValues(1);
      into.push(readValue(input, decoding, depth + 1));
    } else {
      readAttribute(input, into, decoding, depth + 1);
    }
  }
  input.len = outerLimit;
  return into;
}

export function writeAttributes(output: ProtoWriter, tag: number, attributes: Attributes): void {
  attributes.forEach((value, key) => {
    const mark = output.varint(tag).open(key.length + likelyBytes(value) + FRAMING_BYTES);
    output.varint(KEY).string(key);
    writeValue(output, VALUE, value);
    output.close(mark);
  });
}

const likelyBytes = (value: Value): number => (typeof value === "string" ? value.length : 0);

export function writeValue(output: ProtoWriter, tag: number, value: Value): void {
  const mark = output.varint(tag).open(likelyBytes(value) + 2);
  if (typeof value === "string") output.varint(STRING).string(value);
  else if (typeof value === "bigint") output.varint(INT).varint64(value);
  else if (typeof value === "boolean") output.varint(BOOL).varint(Number(value));
  else if (typeof value === "number") output.varint(DOUBLE).double(value);
  else if (Array.isArray(value) || value instanceof Map) writeContainer(output, value);
  else if (value !== null) output.varint(BYTES).bytes(value);
  output.close(mark);
}

function writeContainer(output: ProtoWriter, container: Value[] | Attributes): void {
  const mark = output.varint(Array.isArray(container) ? ARRAY : MAP).open();
  if (Array.isArray(container)) for (const element of container) writeValue(output, ELEMENT, element);
  else writeAttributes(output, ELEMENT, container);
  output.close(mark);
}
