// Random OTLP with every field in use, derived from the reflected schema.
import fc from "fast-check";
import { decodeRequest } from "../../src/base/otlp/codec.ts";
import { reflectedType, reflectEncode } from "./otlp-reflection.ts";

const MAX_VALUE_DEPTH = 3;

const wide = (min, max) => fc.oneof(fc.constantFrom(min, max, 0n, 2n ** 53n + 1n), fc.bigInt({ min, max })).map(String);
const unsigned32 = fc.integer({ min: 0, max: 2 ** 32 - 1 });
const id = (length) => fc.uint8Array({ minLength: length, maxLength: length }).filter((bytes) => bytes.some(Boolean));

const SCALARS = {
  string: fc.oneof(fc.string({ unit: "binary", maxLength: 8 }), fc.string({ maxLength: 150, size: "max" })),
  bytes: fc.uint8Array({ maxLength: 8 }),
  bool: fc.boolean(),
  double: fc.double(),
  int32: fc.nat(30),
  sint32: fc.integer(),
  uint32: unsigned32,
  fixed32: unsigned32,
  int64: wide(-(2n ** 63n), 2n ** 63n - 1n),
  sfixed64: wide(-(2n ** 63n), 2n ** 63n - 1n),
  uint64: wide(0n, 2n ** 64n - 1n),
  fixed64: wide(0n, 2n ** 64n - 1n),
};
const IDS = { traceId: id(16), spanId: id(8), parentSpanId: fc.oneof(id(8), fc.constant(new Uint8Array())) };
/** Envelopes that hold nothing are not passed on. */
const NEVER_EMPTY = /^(?:(?:resource|scope)(?:Spans|Logs|Metrics)|spans|logRecords|metrics)$/;

function fieldArbitrary(field, depth) {
  const one = IDS[field.name] ?? SCALARS[field.type] ?? messageArbitrary(field.resolvedType, depth);
  if (!field.repeated) return one;
  if (field.type === "KeyValue") return fc.uniqueArray(one, { maxLength: 3, selector: ({ key }) => key });
  return fc.array(one, { minLength: NEVER_EMPTY.test(field.name) ? 1 : 0, maxLength: 2 });
}

function messageArbitrary(type, outerDepth) {
  const depth = outerDepth + (type.name === "AnyValue" ? 1 : 0);
  const usable = (field) => depth < MAX_VALUE_DEPTH || !/^(?:array|kvlist)Value$/.test(field.name);
  const asRecord = (fields) =>
    fc.record(Object.fromEntries(fields.map((field) => [field.name, fieldArbitrary(field, depth)])));
  const choices = type.oneofsArray.map(({ fieldsArray }) =>
    fc.oneof(fc.constant({}), ...fieldsArray.filter(usable).map((field) => asRecord([field]))),
  );
  const plain = asRecord(type.fieldsArray.filter((field) => !field.partOf));
  return fc
    .tuple(plain, ...choices)
    .map((parts) => Object.assign({}, ...parts))
    .filter((message) => !("body" in message) || Object.keys(message.body).length > 0);
}

/** An export request in protobuf, written by reflection. */
export const arbitraryRequest = (signal) =>
  messageArbitrary(reflectedType(signal), 0).map((object) => reflectEncode(signal, object));

export const arbitraryBatch = (signal) =>
  arbitraryRequest(signal).map((body) => decodeRequest(signal, body, "proto").batch);
