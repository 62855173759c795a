import protobuf from "protobufjs/minimal.js";
import { COMPRESSIONS, inflate } from "./inflate.ts";
import type { IncomingRecord } from "./intake.ts";
import type { Library } from "./library.ts";
import type { ReceiverSettings } from "./settings.ts";

/** Where the fields of a record batch start. Its length counts from `body`. */
const AT = {
  length: 8,
  body: 12,
  format: 16,
  checksum: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  time: 27,
  count: 57,
  records: 61,
};
const FORMAT = 2;
const COMPRESSION_BITS = 7;
const IS_CONTROL = 32;
const MAX_RECORDS = 250_000;
/** What a record takes in memory beside its bytes. */
const RECORD_BYTES = 200;
/** One answer is inflated to about this many times `max_fetch_size`. The rest is fetched again. */
const MAX_GROWTH = 4;

export interface Reading {
  readonly records: IncomingRecord[];
  /** The offset to fetch next. It can be past the last record, since transaction markers take offsets too. */
  next: number;
  /** When the first record was written. */
  writtenAtMs: number | undefined;
}

type Codecs = Pick<Library, "compressionsAlgorithms" | "crc32c">;
type Limits = Pick<ReceiverSettings, "max_fetch_size" | "max_inflated_batch_size">;

/** Reads the record batches of one fetch answer, for all its partitions, in bounded memory. */
export class BatchReader {
  readonly #codecs: Codecs;
  readonly #maxBatchBytes: number;
  #roomBytes: number;

  constructor(codecs: Codecs, limits: Limits) {
    this.#codecs = codecs;
    this.#maxBatchBytes = limits.max_inflated_batch_size;
    this.#roomBytes = limits.max_fetch_size * MAX_GROWTH;
  }

  /** A batch that cannot be read comes as one record that says why, and ends the reading: its length may be wrong too. */
  read(batches: Buffer, from: number): Reading {
    const reading: Reading = { records: [], next: from, writtenAtMs: undefined };
    for (const batch of wholeBatches(batches)) {
      if (this.#roomBytes <= 0) break;
      const firstOffset = Number(batch.readBigInt64BE(0));
      const records = this.#recordsOf(batch, firstOffset);
      if (typeof records === "string") {
        // Where its end is in doubt, the broker is asked for one offset after another until it gives the next batch.
        const offset = Math.max(reading.next, lastOffsetIfSure(batch, firstOffset) ?? firstOffset);
        reading.records.push({ offset, value: batch, unreadable: `the batch from offset ${firstOffset} ${records}` });
        reading.next = offset + 1;
        // Finding the fault may have cost as much as the largest batch.
        this.#roomBytes -= this.#maxBatchBytes;
        break;
      }
      // A batch comes whole, even when the offset that was asked for is inside it.
      for (const record of records) if (record.offset >= from) reading.records.push(record);
      reading.next = Math.max(reading.next, firstOffset + batch.readInt32BE(AT.lastOffsetDelta) + 1);
      reading.writtenAtMs ??= Number(batch.readBigInt64BE(AT.time));
    }
    return reading;
  }

  /** Text says what is wrong with the batch. */
  #recordsOf(batch: Buffer, firstOffset: number): IncomingRecord[] | string {
    if ((batch[AT.format] ?? FORMAT) < FORMAT) return "is in the format from before Kafka 0.11";
    if (batch.length < AT.records || batch[AT.format] !== FORMAT) return "is damaged";
    const checksum = this.#codecs.crc32c(batch.subarray(AT.attributes));
    if (checksum !== batch.readUInt32BE(AT.checksum)) return "is damaged: its checksum is wrong";
    const [attributes, count] = [batch.readInt16BE(AT.attributes), batch.readInt32BE(AT.count)];
    if (attributes & IS_CONTROL) return [];
    const compression = COMPRESSIONS[attributes & COMPRESSION_BITS];
    if (!compression) return "has an unknown compression";
    if (count > MAX_RECORDS) return `has over ${MAX_RECORDS} records`;
    try {
      const body = inflate(
        compression,
        batch.subarray(AT.records),
        this.#maxBatchBytes,
        this.#codecs.compressionsAlgorithms,
      );
      if (!body) return `inflates past max_inflated_batch_size (${this.#maxBatchBytes} bytes)`;
      const records = recordsIn(body, count, firstOffset);
      this.#roomBytes -= body.length + records.length * RECORD_BYTES;
      return records;
    } catch {
      return "is damaged";
    }
  }
}

/** The header says twice how many records there are, and a damaged one is believed only where both agree. */
function lastOffsetIfSure(batch: Buffer, firstOffset: number): number | undefined {
  if (batch.length < AT.records || batch[AT.format] !== FORMAT) return undefined;
  const delta = batch.readInt32BE(AT.lastOffsetDelta);
  return delta >= 0 && delta === batch.readInt32BE(AT.count) - 1 ? firstOffset + delta : undefined;
}

function* wholeBatches(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at + AT.body <= bytes.length;) {
    const end = at + AT.body + bytes.readUInt32BE(at + AT.length);
    if (end > bytes.length) return;
    yield bytes.subarray(at, end);
    at = end;
  }
}

/** Those that have a value. A record's numbers are protobuf's `sint`, and a length of -1 means null. */
function recordsIn(body: Buffer, count: number, firstOffset: number): IncomingRecord[] {
  const reader = protobuf.Reader.create(body);
  const records: IncomingRecord[] = [];
  for (let index = 0; index < count; index++) {
    const length = reader.sint32();
    const end = reader.pos + length;
    // Past the attributes and the time.
    const offset = firstOffset + reader.skip(1).skip().sint32();
    const keyBytes = Math.max(0, reader.sint32());
    const valueBytes = reader.skip(keyBytes).sint32();
    if (end > body.length || reader.pos + Math.max(0, valueBytes) > end) throw new RangeError("a record is cut short");
    if (valueBytes >= 0) records.push({ offset, value: body.subarray(reader.pos, reader.pos + valueBytes) });
    reader.pos = end;
  }
  return records;
}
