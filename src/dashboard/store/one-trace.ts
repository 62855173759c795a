import protobuf from "protobufjs/minimal.js";
import type { Span } from "../../model/span.ts";
import { decodeOwn } from "../../otlp/codec.ts";

/** The tags that lead from a request to a span: `resource_spans`, `scope_spans` and `spans`. */
const PATH = [10, 18, 18];

/** One trace's spans out of a request that we encoded. The others are not decoded. */
export const spansOfTrace = (request: Uint8Array, traceId: string): Span[] => {
  const narrowed = narrow(
    Buffer.from(request.buffer, request.byteOffset, request.length),
    Buffer.from(traceId, "hex"),
    PATH,
  );
  // The id may also be that of another span's link.
  return (decodeOwn("traces", narrowed).items as Span[]).filter((span) => span.traceId === traceId);
};

/** The message, less the parts along `path` in which `wanted` does not occur. */
function narrow(message: Buffer, wanted: Buffer, [next, ...deeper]: readonly number[]): Uint8Array {
  if (next === undefined) return message;
  const reader = protobuf.Reader.create(message);
  const kept: Uint8Array[] = [];
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const tag = reader.uint32();
    if (tag !== next) {
      kept.push(message.subarray(start, reader.skipType(tag & 7).pos));
      continue;
    }
    const part = reader.bytes() as Buffer;
    if (part.includes(wanted))
      kept.push(
        protobuf.Writer.create()
          .uint32(tag)
          .bytes(narrow(part, wanted, deeper))
          .finish(),
      );
  }
  return Buffer.concat(kept);
}
