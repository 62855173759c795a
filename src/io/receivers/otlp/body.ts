import { createUnzip } from "node:zlib";
import { errorCode } from "../../../base/util/errors.ts";
import type { Ticket } from "../../../sdk/components/receiver.ts";
import { Rejection, tooLarge } from "./replies.ts";

/** Reads the header that names a request's compression. */
export function isCompressed(algorithm = ""): boolean {
  const name = algorithm.toLowerCase();
  if (["", "identity", "none"].includes(name)) return false;
  if (["gzip", "x-gzip", "deflate", "zlib"].includes(name)) return true;
  throw new Rejection("unknown_compression", "This compression is not supported. Use gzip, deflate or none.");
}

const BUFFER_OVERHEAD_BYTES = 256;

/** Each chunk is charged an overhead, since a body that comes a byte at a time takes far more memory than its length. */
export const reserveChunk = (ticket: Ticket, chunk: Buffer): void =>
  ticket.reserve(chunk.length + BUFFER_OVERHEAD_BYTES);

const INFLATE_STEP_BYTES = 64 * 1024;

/** Inflates in steps, so that it stops at the limit or when the memory budget is spent. */
export async function inflate(compressed: Buffer, maxBytes: number, ticket: Ticket): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  const inflater = createUnzip({ chunkSize: INFLATE_STEP_BYTES }).end(compressed);
  try {
    for await (const chunk of inflater as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge(maxBytes);
      reserveChunk(ticket, chunk);
      chunks.push(chunk);
    }
  } catch (error) {
    if (!errorCode(error).startsWith("Z_")) throw error;
    throw new Rejection("malformed", "The body is cut off, or is not compressed as its header says.");
  }
  return Buffer.concat(chunks, size);
}
