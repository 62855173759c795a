import protobuf from "protobufjs/minimal.js";

/** The gRPC trailer that holds a whole `google.rpc.Status`. */
export const STATUS_TRAILER = "grpc-status-details-bin";

const RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo";
const VARINT = 0;
const LENGTH_PREFIXED = 2;

/** Encodes a small message whose fields are numbered from 1. */
export function encodeFields(...fields: (number | string | Uint8Array | undefined)[]): Buffer {
  const writer = protobuf.Writer.create();
  for (const [index, value] of fields.entries()) {
    if (value === undefined) continue;
    writer.uint32(((index + 1) << 3) | (typeof value === "number" ? VARINT : LENGTH_PREFIXED));
    if (typeof value === "number") writer.int64(value);
    else writer.bytes(Buffer.from(value));
  }
  return Buffer.from(writer.finish());
}

function* valuesOf(message: Uint8Array, field: number, wireType: number): Generator<protobuf.Reader> {
  const reader = protobuf.Reader.create(message);
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag === ((field << 3) | wireType)) yield reader;
    else reader.skipType(tag & 7);
  }
}

const bytesOf = (message: Uint8Array, field: number) =>
  Array.from(valuesOf(message, field, LENGTH_PREFIXED), (reader) => reader.bytes());

const numberOf = (message: Uint8Array, field: number) =>
  Array.from(valuesOf(message, field, VARINT), (reader) => reader.int32()).at(-1) ?? 0;

export function encodeStatus(code: number, message: string, retryAfterMs?: number): Buffer {
  if (retryAfterMs === undefined) return encodeFields(code, message);
  const delay = encodeFields(Math.floor(retryAfterMs / 1000), Math.floor(retryAfterMs % 1000) * 1e6);
  return encodeFields(code, message, encodeFields(RETRY_INFO, encodeFields(delay)));
}

/** The delay in a status's RetryInfo. Undefined where it has none, or cannot be read. */
export function retryDelayMs(status: Uint8Array): number | undefined {
  try {
    const detail = bytesOf(status, 3).find((any) => Buffer.concat(bytesOf(any, 1)).toString() === RETRY_INFO);
    if (!detail) return undefined;
    const delay = Buffer.concat(bytesOf(Buffer.concat(bytesOf(detail, 2)), 1));
    return Math.max(0, numberOf(delay, 1) * 1000 + numberOf(delay, 2) / 1e6);
  } catch {
    return undefined;
  }
}
