// Decompression that stops at a limit. The library's snappy and lz4 take none, so their output is measured first.
import zlib from "node:zlib";
import protobuf from "protobufjs/minimal.js";
import { errorCode } from "../../base/util/errors.ts";
import type { Library } from "./library.ts";

/** By the number in a batch's attributes. */
export const COMPRESSIONS = ["none", "gzip", "snappy", "lz4", "zstd"] as const;
type Compression = (typeof COMPRESSIONS)[number];

/** Java clients write snappy as blocks behind this and two version numbers. */
const SNAPPY_STREAM = Buffer.from("\x82SNAPPY\0", "latin1");
const SNAPPY_STREAM_HEAD = 16;
const LZ4_MAGIC = 0x184d2204;
const LZ4_HAS = { contentChecksum: 4, contentSize: 8, blockChecksums: 16 };
const LZ4_STORED = 2 ** 31;
const LZ4_MIN_MATCH = 4;

/** Every Node that the library runs on has it. */
const { zstdDecompressSync } = zlib as { zstdDecompressSync?: typeof zlib.gunzipSync };

/** Undefined when the result would be over `maxBytes`. Throws on input that is not of that compression. */
export function inflate(
  compression: Compression,
  packed: Buffer,
  maxBytes: number,
  { snappy, lz4 }: Library["compressionsAlgorithms"],
): Buffer | undefined {
  if (compression === "none") return packed;
  if (compression === "lz4") {
    const { frame, bytes } = measureLz4(packed);
    return bytes > maxBytes ? undefined : lz4.decompressSync(frame);
  }
  if (compression === "snappy") return measureSnappy(packed) > maxBytes ? undefined : snappy.decompressSync(packed);
  try {
    return (compression === "gzip" ? zlib.gunzipSync : zstdDecompressSync!)(packed, { maxOutputLength: maxBytes });
  } catch (error) {
    if (errorCode(error) === "ERR_BUFFER_TOO_LARGE") return undefined;
    throw error;
  }
}

/** A block starts with its size when inflated. */
function measureSnappy(packed: Buffer): number {
  const sizeAt = (at: number): number => protobuf.Reader.create(packed.subarray(at)).uint32();
  if (!packed.subarray(0, SNAPPY_STREAM.length).equals(SNAPPY_STREAM)) return sizeAt(0);
  let bytes = 0;
  for (let at = SNAPPY_STREAM_HEAD; at < packed.length; at += 4 + packed.readUInt32BE(at)) bytes += sizeAt(at + 4);
  return bytes;
}

/** A frame need not state its size, so that is added up from its blocks. */
function measureLz4(packed: Buffer): { frame: Buffer; bytes: number } {
  if (packed.readUInt32LE(0) !== LZ4_MAGIC) throw new Error("not an LZ4 frame");
  const flags = packed.readUInt8(4);
  let at = flags & LZ4_HAS.contentSize ? 15 : 7;
  let bytes = 0;
  for (let head = packed.readUInt32LE(at); head !== 0; head = packed.readUInt32LE(at)) {
    const end = at + 4 + (head % LZ4_STORED);
    bytes += head >= LZ4_STORED ? head - LZ4_STORED : measureLz4Block(packed.subarray(at + 4, end));
    at = flags & LZ4_HAS.blockChecksums ? end + 4 : end;
  }
  return { frame: packed.subarray(0, at + (flags & LZ4_HAS.contentChecksum ? 8 : 4)), bytes };
}

/** Each sequence is a token, some literal bytes and, but for the last, a match with a two-byte distance. */
function measureLz4Block(block: Buffer): number {
  let [at, bytes] = [0, 0];
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let more = nibble === 15; more; more = block[at++] === 255) length += block.readUInt8(at);
    return length;
  };
  while (at < block.length) {
    const token = block[at++]!;
    const literals = lengthFrom(token >> 4);
    at += literals + 2;
    bytes += at > block.length ? literals : literals + LZ4_MIN_MATCH + lengthFrom(token & 15);
  }
  return bytes;
}
