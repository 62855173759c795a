import protobuf from "protobufjs/minimal.js";
import { COMPRESSIONS, HAS_ZSTD, inflate } from "./inflate.ts";
import type { IncomingRecord } from "./intake.ts";
import type { Library } from "./library.ts";
import type { ReceiverSettings } from "./settings.ts";

/** Where the fields of a record batch start. Its length counts from `body`. */
const AT = { length: 8, body: 12, format: 16, attributes: 21, lastOffsetDelta: 23, time: 27, count: 57, records: 61 };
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
  /** The batch at `next` is sound, but this Node cannot inflate it. */
  needsZstd: boolean;
}

type Limits = Pick<ReceiverSettings, "max_fetch_size" | "max_inflated_batch_size">;

/** Reads the record batches of one fetch answer, for all its partitions, in bounded memory. */
export class BatchReader {
  readonly #algorithms: Library["compressionsAlgorithms"];
  readonly #maxBatchBytes: number;
  #roomBytes: number;

  constructor(algorithms: Library["compressionsAlgorithms"], limits: Limits) {
    this.#algorithms = algorithms;
    this.#maxBatchBytes = limits.max_inflated_batch_size;
    this.#roomBytes = limits.max_fetch_size * MAX_GROWTH;
  }

  /** A batch that cannot be read comes as one record, at its last offset, that says why. */
  read(batches: Buffer, from: number): Reading {
    const reading: Reading = { records: [], next: from, writtenAtMs: undefined, needsZstd: false };
    for (const batch of wholeBatches(batches)) {
      const firstOffset = Number(batch.readBigInt64BE(0));
      if (batch[AT.format] !== FORMAT) {
        const unreadable = "it is in the format from before Kafka 0.11";
        if (firstOffset >= from) reading.records.push({ offset: firstOffset, value: batch, unreadable });
        reading.next = Math.max(reading.next, firstOffset + 1);
        continue;
      }
      reading.needsZstd = compressionOf(batch) === "zstd" && !HAS_ZSTD;
      if (reading.needsZstd || this.#roomBytes <= 0) break;
      const lastOffset = firstOffset + batch.readInt32BE(AT.lastOffsetDelta);
      reading.next = Math.max(reading.next, lastOffset + 1);
      reading.writtenAtMs ??= Number(batch.readBigInt64BE(AT.time));
      if (batch.readInt16BE(AT.attributes) & IS_CONTROL) continue;
      let records = this.#recordsOf(batch, firstOffset);
      if (typeof records === "string") {
        records = [{ offset: lastOffset, value: batch, unreadable: `the batch from offset ${firstOffset} ${records}` }];
        // Finding that out may have cost as much as the largest batch.
        this.#roomBytes -= this.#maxBatchBytes;
      }
      // A batch comes whole, even when the offset that was asked for is inside it.
      for (const record of records) if (record.offset >= from) reading.records.push(record);
    }
    return reading;
  }

  /** Text says what is wrong with the batch. */
  #recordsOf(batch: Buffer, firstOffset: number): IncomingRecord[] | string {
    const [compression, count] = [compressionOf(batch), batch.readInt32BE(AT.count)];
    if (!compression) return "has an unknown compression";
    if (count > MAX_RECORDS) return `has over ${MAX_RECORDS} records`;
    try {
      const body = inflate(compression, batch.subarray(AT.records), this.#maxBatchBytes, this.#algorithms);
      if (!body) return `inflates past max_inflated_batch_size (${this.#maxBatchBytes} bytes)`;
      const records = recordsIn(body, count, firstOffset);
      this.#roomBytes -= body.length + records.length * RECORD_BYTES;
      return records;
    } catch {
      return "is damaged";
    }
  }
}

const compressionOf = (batch: Buffer) => COMPRESSIONS[batch.readInt16BE(AT.attributes) & COMPRESSION_BITS];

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
