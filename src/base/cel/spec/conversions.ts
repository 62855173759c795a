// The library reads "" as the int 0 and "0x1F" as a double, and lets values leave their type's range.
import { isUtf8 } from "node:buffer";
import { UnsignedInt } from "@marcbachmann/cel-js/evaluator";
import { isInt64, parseDouble, parseInteger } from "../../text/numbers.ts";
import { fail, same, type Overloads } from "./overloads.ts";

export const int64 = (integer: bigint): bigint => (isInt64(integer) ? integer : fail("numeric_overflow"));

const textOf = (bytes: Uint8Array): string => (isUtf8(bytes) ? Buffer.from(bytes).toString() : fail("invalid_utf8"));

export const CONVERSIONS: Overloads = {
  "int(int): int": int64,
  "int(uint): int": ({ value }: UnsignedInt) => int64(value),
  "int(double): int": (value: number) =>
    Math.abs(value) < 2 ** 63 ? BigInt(Math.trunc(value)) : fail("numeric_overflow"),
  "int(string): int": (text: string) => int64(parseInteger(text) ?? fail("int_conversion_error")),

  "uint(uint): uint": same,
  "uint(int): uint": (value: bigint) => new UnsignedInt(value),
  "uint(double): uint": (value: number) =>
    value >= 0 && value < 2 ** 64 ? new UnsignedInt(Math.trunc(value)) : fail("numeric_overflow"),
  "uint(string): uint": (text: string) =>
    new UnsignedInt((/^\d/.test(text) ? parseInteger(text) : undefined) ?? fail("uint_conversion_error")),

  "double(double): double": same,
  "double(int): double": Number,
  "double(uint): double": Number,
  "double(string): double": (text: string) => parseDouble(text) ?? fail("double_conversion_error"),

  "string(string): string": same,
  "string(bool): string": (value: boolean) => String(value),
  "string(int): string": (value: bigint) => String(value),
  "string(uint): string": ({ value }: UnsignedInt) => String(value),
  "string(double): string": (value: number) => (value === Infinity ? "+Inf" : String(value).replace("Infinity", "Inf")),
  "string(bytes): string": textOf,
  "bytes.string(): string": textOf,
};
