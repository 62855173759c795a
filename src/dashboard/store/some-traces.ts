import protobuf from "protobufjs/minimal.js";
import type { Span } from "../../base/model/span.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";

/** The tags that lead from a request to a span: `resource_spans`, `scope_spans` and `spans`. */
const PATH = [10, 18, 18];
/** We write a span's trace id first, behind its tag and length. */
const TRACE_ID_AT = [2, 18] as const;

/** These traces' spans out of a request that we encoded. The others are not decoded. */
export function spansOfTraces(request: Buffer, traceIds: ReadonlySet<string>): Span[] {
  const narrowed = narrow(request, traceIds, PATH);
  return narrowed ? (decodeOwn("traces", narrowed).items as Span[]) : [];
}

/** The message, less the parts along `path` that hold no wanted span. Undefined when none does. */
function narrow(message: Buffer, wanted: ReadonlySet<string>, path: readonly number[]): Buffer | undefined {
  if (path.length === 0) return wanted.has(message.toString("hex", ...TRACE_ID_AT)) ? message : undefined;
  const [next, ...deeper] = path;
  const reader = protobuf.Reader.create(message);
  const kept: Uint8Array[] = [];
  let isWanted = false;
  while (reader.pos < reader.len) {
    const start = reader.pos;
    const tag = reader.uint32();
    if (tag !== next) {
      kept.push(message.subarray(start, reader.skipType(tag & 7).pos));
      continue;
    }
    const part = narrow(reader.bytes() as Buffer, wanted, deeper);
    if (!part) continue;
    kept.push(protobuf.Writer.create().uint32(tag).bytes(part).finish());
    isWanted = true;
  }
  return isWanted ? Buffer.concat(kept) : undefined;
}
