import type { ProtoReader } from "./proto-reader.ts";
import type { ProtoWriter } from "./proto-writer.ts";

export const Wire = { varint: 0, fixed64: 1, delimited: 2, fixed32: 5 } as const;

/** One protobuf scalar type in both encodings. */
export interface Scalar<T = unknown> {
  readonly wire: number;
  /** For error messages. */
  readonly expected: string;
  /** The value that is left out on the wire. */
  readonly zero: T;
  read(input: ProtoReader): T;
  write(output: ProtoWriter, value: T): void;
  /** Undefined when the JSON value is not of this type. */
  fromJson(json: unknown): T | undefined;
  toJson(value: T): unknown;
}

const same = <T>(value: T): T => value;

function integerFromJson(json: unknown, min: bigint, max: bigint): bigint | undefined {
  let value: bigint;
  if (typeof json === "string" && /^-?\d{1,20}$/.test(json)) value = BigInt(json);
  else if (typeof json === "number" && Number.isInteger(json)) value = BigInt(json);
  else return undefined;
  return value >= min && value <= max ? value : undefined;
}

function integer32(wire: number, min: bigint, wireFormat: Pick<Scalar<number>, "read" | "write">): Scalar<number> {
  return {
    wire,
    expected: "a 32-bit integer",
    zero: 0,
    ...wireFormat,
    fromJson(json) {
      const value = integerFromJson(json, min, min + 2n ** 32n - 1n);
      return value === undefined ? undefined : Number(value);
    },
    toJson: same,
  };
}

function integer64(wire: number, min: bigint, read: (input: ProtoReader) => bigint): Scalar<bigint> {
  const max = min + 2n ** 64n - 1n;
  return {
    wire,
    expected: min < 0n ? "a 64-bit integer" : "a 64-bit integer that is not negative",
    zero: 0n,
    read,
    write: (output, value) => (wire === Wire.varint ? output.varint64(value) : output.fixed64(value)),
    fromJson: (json) => integerFromJson(json, min, max),
    toJson: String,
  };
}

export const uint32 = integer32(Wire.varint, 0n, {
  read: (input) => input.uint32(),
  write: (output, value) => void output.varint(value),
});
export const sint32 = integer32(Wire.varint, -(2n ** 31n), {
  read: (input) => input.sint32(),
  write: (output, value) => void output.varint((value << 1) ^ (value >> 31)),
});
export const fixed32 = integer32(Wire.fixed32, 0n, {
  read: (input) => input.fixed32(),
  write: (output, value) => output.fixed32(value),
});
const int32 = integer32(Wire.varint, -(2n ** 31n), {
  read: (input) => input.int32(),
  write(output, value) {
    if (value < 0) output.varint64(BigInt(value));
    else output.varint(value);
  },
});

export const int64 = integer64(Wire.varint, -(2n ** 63n), (input) => BigInt.asIntN(64, input.varint64()));
export const uint64 = integer64(Wire.varint, 0n, (input) => input.varint64());
export const fixed64 = integer64(Wire.fixed64, 0n, (input) => input.dataView.getBigUint64(input.take(8), true));
export const sfixed64 = integer64(Wire.fixed64, -(2n ** 63n), (input) =>
  input.dataView.getBigInt64(input.take(8), true),
);

/** JSON should carry the number, but some SDKs send the name. */
export const enumeration = (prefix: string, names: readonly string[]): Scalar<number> => ({
  ...int32,
  expected: "an enum number",
  fromJson(json) {
    const index = typeof json === "string" ? names.findIndex((name) => json === prefix + name) : -1;
    return index === -1 ? int32.fromJson(json) : index;
  },
});

export const string: Scalar<string> = {
  wire: Wire.delimited,
  expected: "a string",
  zero: "",
  read: (input) => input.text("utf8"),
  write: (output, value) => output.string(value),
  fromJson: (json) => (typeof json === "string" ? json.toWellFormed() : undefined),
  toJson: (value) => value.toWellFormed(),
};

export const bool: Scalar<boolean> = {
  wire: Wire.varint,
  expected: "true or false",
  zero: false,
  read: (input) => input.bool(),
  write: (output, value) => void output.varint(Number(value)),
  fromJson: (json) => (typeof json === "boolean" ? json : undefined),
  toJson: same,
};

const DOUBLE_TEXT = /^(?:NaN|-?Infinity|-?\d{1,400}(?:\.\d{1,400})?(?:[eE][+-]?\d{1,4})?)$/;

export const double: Scalar<number> = {
  wire: Wire.fixed64,
  expected: "a number",
  zero: 0,
  read: (input) => input.double(),
  write: (output, value) => output.double(value),
  fromJson(json) {
    if (typeof json === "string") return DOUBLE_TEXT.test(json) ? Number(json) : undefined;
    return typeof json === "number" ? json : undefined;
  },
  // These are written as strings, since JSON.stringify would turn NaN and the infinities into null, and -0 into 0.
  toJson: (value) => (Object.is(value, -0) ? "-0" : Number.isFinite(value) ? value : String(value)),
};

export const bytes: Scalar<Uint8Array> = {
  wire: Wire.delimited,
  expected: "base64",
  zero: new Uint8Array(),
  // A copy, so that one small value does not keep the whole request alive.
  read: (input) => new Uint8Array(input.bytes()),
  write: (output, value) => output.bytes(value),
  fromJson: (json) =>
    typeof json === "string" && !/[^\w+/=-]/.test(json) ? new Uint8Array(Buffer.from(json, "base64")) : undefined,
  toJson: (value) => Buffer.from(value).toString("base64"),
};

const BASE64_ID = /^(?:[\w+/-]{22}==|[\w+/-]{11}=)$/;
/** Stands for an id that cannot be read. No valid id has its length, so the checks in `ids.ts` refuse it. */
const NOT_AN_ID = "-";

/** Trace and span ids: bytes in protobuf, and hex in JSON and in the model. */
export const id: Scalar<string> = {
  wire: Wire.delimited,
  expected: "a hex string",
  zero: "",
  read: (input) => input.text("hex"),
  write: (output, value) => output.hex(value),
  fromJson(json) {
    if (typeof json !== "string") return undefined;
    if (!/[^\da-f]/i.test(json)) return json.toLowerCase();
    // A stock protobuf JSON encoder writes base64. Its padding tells it apart from hex.
    return BASE64_ID.test(json) ? Buffer.from(json, "base64").toString("hex") : NOT_AN_ID;
  },
  toJson: same,
};
