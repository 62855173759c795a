// AnyValue and KeyValue in protobuf. They are most of every request, so they do not go through the tables.
import type { Attributes, Value } from "../model/common.ts";
import { lengthOf } from "../text/code-at.ts";
import { interned } from "../text/interned.ts";
import type { Decoding } from "./decoding.ts";
import type { Input } from "./input.ts";
import { tagOf } from "./message.ts";
import type { Output } from "./output.ts";
import { recentKeys, recentTexts } from "./recent.ts";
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

export function readAttribute(input: Input, into: Attributes, decoding: Decoding, depth: number): void {
  const outerLimit = input.enter();
  let key = "";
  let value: Value = null;
  decoding.addValues(1);
  while (input.pos < input.len) {
    const tag = input.varint();
    if (tag === KEY) key = recentKeys.read(input);
    else if (tag === VALUE) value = readValue(input, decoding, depth);
    else input.skipField(tag);
  }
  input.len = outerLimit;
  into.set(key, value);
}

export function readValue(input: Input, decoding: Decoding, depth: number): Value {
  const outerLimit = input.enter();
  let value: Value = null;
  while (input.pos < input.len) {
    const tag = input.varint();
    if (tag === STRING) value = recentTexts.read(input);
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

function readContainer(input: Input, into: Value[] | Attributes, decoding: Decoding, depth: number): Value {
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

export function writeAttributes(output: Output, tag: number, attributes: Attributes): void {
  attributes.forEach((value, key) => {
    const mark = output.varint(tag).open(lengthOf(key) + likelyBytes(value) + FRAMING_BYTES);
    writeKey(output, key);
    writeValue(output, VALUE, value);
    output.close(mark);
  });
}

const likelyBytes = (value: Value): number => (typeof value === "string" ? lengthOf(value) : 0);

export function writeValue(output: Output, tag: number, value: Value): void {
  const mark = output.varint(tag).open(likelyBytes(value) + 2);
  if (typeof value === "string") output.varint(STRING).string(value);
  else if (typeof value === "bigint") output.varint(INT).varint64(value);
  else if (typeof value === "boolean") output.varint(BOOL).varint(Number(value));
  else if (typeof value === "number") output.varint(DOUBLE).double(value);
  else if (Array.isArray(value) || value instanceof Map) writeContainer(output, value);
  else if (value !== null) output.varint(BYTES).bytes(value);
  output.close(mark);
}

function writeContainer(output: Output, container: Value[] | Attributes): void {
  const mark = output.varint(Array.isArray(container) ? ARRAY : MAP).open();
  if (Array.isArray(container)) for (const element of container) writeValue(output, ELEMENT, element);
  else writeAttributes(output, ELEMENT, container);
  output.close(mark);
}

const MAX_KNOWN_KEYS = 4096;
const MAX_KNOWN_KEY_LENGTH = 100;
/** The key fields that were written before: the number of bytes, then the bytes four at a time. */
const knownKeys = new Map<string, number[]>();

function writeKey(output: Output, key: string): void {
  const known = knownKeys.get(key);
  if (!known) return writeNewKey(output, key);
  output.reserve(4 * known.length);
  const { words, pos } = output;
  for (let index = 1; index < known.length; index++) words.setInt32(pos + 4 * index - 4, known[index]!, true);
  output.pos += known[0]!;
}

function writeNewKey(output: Output, key: string): void {
  const start = output.pos;
  output.varint(KEY).string(key);
  if (key.length > MAX_KNOWN_KEY_LENGTH) return;
  output.reserve(4);
  const known = [output.pos - start];
  for (let at = start; at < output.pos; at += 4) known.push(output.words.getInt32(at, true));
  if (knownKeys.size >= MAX_KNOWN_KEYS) knownKeys.clear();
  knownKeys.set(interned(key), known);
}
