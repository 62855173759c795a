// Record batches as a broker stores them.
import { crc32, gzipSync } from "node:zlib";
import protobuf from "protobufjs/minimal.js";

const CODES = { none: 0, gzip: 1 };

function recordBytes(value, offsetDelta) {
  const head = protobuf.Writer.create().uint32(0).sint32(0).sint32(offsetDelta).sint32(-1);
  const rest = Buffer.concat([head.sint32(value?.length ?? -1).finish(), value ?? Buffer.alloc(0), Buffer.of(0)]);
  return Buffer.concat([protobuf.Writer.create().sint32(rest.length).finish(), rest]);
}

/** One stored block, which needs no compressor. For up to 128 KiB. */
export function zstdFrame(content) {
  const head = Buffer.from("28b52ffda000000000000000", "hex");
  head.writeUInt32LE(content.length, 5);
  head.writeUIntLE((content.length << 3) | 1, 9, 3);
  return Buffer.concat([head, content]);
}

const PACKERS = { none: (body) => body, gzip: gzipSync };

/** Stands in for the client library's, which the interop tests use. */
export const crc32c = (bytes) => crc32(bytes);

export function sealed(batch) {
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

export function batchOf(firstOffset, values, { compression = "none", flags = 0 } = {}) {
  const batch = Buffer.concat([Buffer.alloc(61), PACKERS[compression](Buffer.concat(values.map(recordBytes)))]);
  batch.writeBigInt64BE(BigInt(firstOffset));
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeInt8(2, 16);
  batch.writeInt16BE(CODES[compression] | flags, 21);
  batch.writeInt32BE(values.length - 1, 23);
  batch.writeInt32BE(values.length, 57);
  return sealed(batch);
}
