import protobuf from "protobufjs/minimal.js";
import { COMPRESSIONS, inflate } from "./inflate.ts";
import type { IncomingRecord } from "./submission.ts";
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

export interface ReadResult {
  readonly records: IncomingRecord[];
  /** The offset to fetch next. It can be past the last record, since transaction markers take offsets too. */
  next: number;
  /** When the first record was written. */
  writtenAtMs: number | undefined;
  /** A misplaced batch left no room for the one after it, so the next fetch should ask for all that it may. */
  readonly needsLargerAnswer?: boolean;
}

/** A record, with its offset counted from the first offset of its batch. */
type BatchRecord = { delta: number; value: Buffer };

/** The offsets around a batch in a fetch answer. The first batch has no previous one, and the last may have no next. */
interface Neighbours {
  readonly from: number;
  readonly previousEnd: number | undefined;
  readonly followingOffset: number | undefined;
  readonly logEnd: number;
}

type Codecs = Pick<Library, "compressionsAlgorithms" | "crc32c">;
type SizeLimits = Pick<ReceiverSettings, "max_fetch_size" | "max_inflated_batch_size">;

/** Reads the record batches of one fetch answer, for all its partitions, in bounded memory. */
export class BatchReader {
  readonly #codecs: Codecs;
  readonly #maxBatchBytes: number;
  #roomBytes: number;

  constructor(codecs: Codecs, limits: SizeLimits) {
    this.#codecs = codecs;
    this.#maxBatchBytes = limits.max_inflated_batch_size;
    this.#roomBytes = limits.max_fetch_size * MAX_GROWTH;
  }

  /**
   * Reads one partition's batches from the offset `from` on. A batch that cannot be read comes as one record that says
   * why, and ends the reading, because its length may be wrong too. `mayAskForMore`: a larger answer can be had.
   */
  read(batches: Buffer, from: number, logEnd: number, mayAskForMore = false): ReadResult {
    const reading: ReadResult = { records: [], next: from, writtenAtMs: undefined };
    const setApart = (batch: Buffer, problem: string): ReadResult => {
      // Where its end is in doubt, the broker is asked for one offset after another until it gives the next batch.
      const lastOffset = statedOffset(batch) + (lastDeltaIfSure(batch) ?? 0);
      const offset = lastOffset < logEnd ? Math.max(reading.next, lastOffset) : reading.next;
      const unreadable = `the batch from offset ${statedOffset(batch)} ${problem}`;
      reading.records.push({ offset, value: batch, unreadable });
      // Finding the fault may have cost as much as the largest batch.
      this.#roomBytes -= this.#maxBatchBytes;
      return { ...reading, next: offset + 1 };
    };
    let previousEnd: number | undefined;
    let misplaced: Buffer | undefined;
    for (const { batch, followingOffset } of wholeBatches(batches)) {
      if (this.#roomBytes <= 0) return reading;
      const records = this.#recordsOf(batch);
      if (typeof records === "string") return setApart(batch, records);
      const firstOffset = firstOffsetOf(batch, { from, previousEnd, followingOffset, logEnd });
      if (firstOffset !== statedOffset(batch)) misplaced = batch;
      if (firstOffset === undefined) break;
      for (const { delta, value } of records) {
        // A batch comes whole, even when the offset that was asked for is inside it.
        if (firstOffset + delta >= from) reading.records.push({ offset: firstOffset + delta, value });
      }
      previousEnd = firstOffset + offsetsIn(batch);
      reading.next = Math.max(reading.next, previousEnd);
      reading.writtenAtMs ??= Number(batch.readBigInt64BE(AT.time));
    }
    if (!misplaced || reading.next > from) return reading;
    // A broker is misled by a wrong first offset too, and starts its answers with that batch again and again.
    if (mayAskForMore) return { ...reading, needsLargerAnswer: true };
    return setApart(misplaced, "is damaged: its first offset is wrong");
  }

  /** The batch's records, or text that says what is wrong with it. */
  #recordsOf(batch: Buffer): BatchRecord[] | string {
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
      const records = recordsIn(body, count);
      this.#roomBytes -= body.length + records.length * RECORD_BYTES;
      return records;
    } catch {
      return "is damaged";
    }
  }
}

const statedOffset = (batch: Buffer): number => Number(batch.readBigInt64BE(0));

const offsetsIn = (batch: Buffer): number => batch.readInt32BE(AT.lastOffsetDelta) + 1;

/**
 * The checksum does not cover a batch's first offset, so that is believed only where it fits its neighbours. Otherwise
 * the batch is placed by them. Undefined when this answer does not show enough of them.
 */
function firstOffsetOf(batch: Buffer, { from, previousEnd, followingOffset, logEnd }: Neighbours): number | undefined {
  const stated = statedOffset(batch);
  if (previousEnd === undefined ? stated <= from : stated === previousEnd) return stated;
  const latest = (followingOffset ?? logEnd) - offsetsIn(batch);
  if (previousEnd === undefined) {
    if (stated <= latest) return stated;
    // With no batch after it, only the last batch of the log can be placed.
    return followingOffset !== undefined || latest <= from ? latest : undefined;
  }
  if (stated < previousEnd || stated > latest) return previousEnd;
  // Compaction leaves gaps. One at the end of an answer is judged in the next answer, which shows what follows it.
  return followingOffset === undefined ? undefined : stated;
}

/** The header says twice how many records there are, and a damaged one is believed only where both agree. */
function lastDeltaIfSure(batch: Buffer): number | undefined {
  if (batch.length < AT.records || batch[AT.format] !== FORMAT) return undefined;
  const count = offsetsIn(batch);
  return count > 0 && count === batch.readInt32BE(AT.count) ? count - 1 : undefined;
}

function* wholeBatches(bytes: Buffer): Generator<{ batch: Buffer; followingOffset: number | undefined }> {
  for (let rest = bytes; rest.length >= AT.body;) {
    const length = AT.body + rest.readUInt32BE(AT.length);
    if (length > rest.length) return;
    const batch = rest.subarray(0, length);
    rest = rest.subarray(length);
    yield { batch, followingOffset: rest.length >= AT.length ? statedOffset(rest) : undefined };
  }
}

/** The records that have a value. A record's numbers are protobuf's `sint`, and a length of -1 means null. */
function recordsIn(body: Buffer, count: number): BatchRecord[] {
  const reader = protobuf.Reader.create(body);
  const records: BatchRecord[] = [];
  for (let index = 0; index < count; index++) {
    const length = reader.sint32();
    const end = reader.pos + length;
    // Past the attributes and the time.
    const delta = reader.skip(1).skip().sint32();
    const keyBytes = Math.max(0, reader.sint32());
    const valueBytes = reader.skip(keyBytes).sint32();
    if (end > body.length || reader.pos + Math.max(0, valueBytes) > end) throw new RangeError("a record is cut short");
    if (valueBytes >= 0) records.push({ delta, value: body.subarray(reader.pos, reader.pos + valueBytes) });
    reader.pos = end;
  }
  return records;
}
