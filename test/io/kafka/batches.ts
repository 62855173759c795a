// Record batches as a broker stores them.
import { gzipSync } from "node:zlib";
import protobuf from "protobufjs/minimal.js";

const CODES = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 };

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

const PACKERS = { none: (body) => body, gzip: gzipSync, zstd: zstdFrame };

/** Its checksum is left at zero. */
export function batchOf(firstOffset, values, { compression = "none", pack = PACKERS[compression], flags = 0 } = {}) {
  const batch = Buffer.concat([Buffer.alloc(61), pack(Buffer.concat(values.map(recordBytes)))]);
  batch.writeBigInt64BE(BigInt(firstOffset));
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeInt8(2, 16);
  batch.writeInt16BE(CODES[compression] | flags, 21);
  batch.writeInt32BE(values.length - 1, 23);
  batch.writeInt32BE(values.length, 57);
  return batch;
}
