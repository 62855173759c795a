// Turns fetched records into one submission to the pipelines.
import type { Batch, Item, Signal } from "../../base/model/batch.ts";
import { decodeRequest } from "../../base/otlp/codec.ts";
import { Refusal, type Decoded } from "../../base/otlp/request.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { groupKeyOf } from "../../sdk/attributes/log-calls.ts";
import type { Replay } from "./checkpoint.ts";
import { PartitionLease, type OwnedPartition } from "./lease.ts";
import type { RecordEncoding } from "./records.ts";

export interface IncomingRecord {
  readonly offset: number;
  readonly value: Buffer;
  /** Set where it stands for a whole batch that could not be read, and says why. */
  readonly unreadable?: string;
}

export interface Submission {
  readonly decoded: Decoded;
  readonly leases: Map<string, PartitionLease>;
  readonly unreadable: [record: IncomingRecord, because: string][];
}

export interface RecordFormat {
  readonly signal: Signal;
  readonly encoding: RecordEncoding;
}

/** Leaves out what an earlier owner of the partition has delivered or parked. */
export function submissionOf(
  records: readonly IncomingRecord[],
  format: RecordFormat,
  replay: Replay,
  partition: OwnedPartition,
): Submission {
  const items: Item[] = [];
  const decoded = { batch: { signal: format.signal, items } as Batch, rejected: 0, message: "", overheadBytes: 0 };
  const submission: Submission = { decoded, leases: new Map(), unreadable: [] };
  for (const record of records) {
    const { offset } = record;
    if (record.unreadable) replay.passUnreadable(offset);
    const isNew = offset >= replay.end;
    const one = record.unreadable ?? decode(record, format);
    if (typeof one === "string") {
      // An earlier owner may have read a batch before it was damaged.
      if (isNew || record.unreadable) submission.unreadable.push([record, one]);
      continue;
    }
    decoded.overheadBytes += one.overheadBytes;
    if (isNew) decoded.rejected += one.rejected;
    if (isNew) decoded.message ||= one.message;
    if (one.batch.signal !== "traces") {
      if (isNew) for (const item of one.batch.items) items.push(item);
      continue;
    }
    for (const [index, [traceId, spans]] of [...groupBy(one.batch.items, groupKeyOf)].entries()) {
      if (!replay.isOwed(traceId, { offset, index })) continue;
      for (const span of spans) items.push(span);
      if (submission.leases.has(traceId)) continue;
      const start = { offset, index, hasEarlierParts: replay.hasEarlierParts(traceId) };
      submission.leases.set(traceId, new PartitionLease(partition, start));
    }
  }
  return submission;
}

/** The record's data, or text that says why nothing could be read. */
function decode({ value }: IncomingRecord, { signal, encoding }: RecordFormat): Decoded | string {
  try {
    const decoded = decodeRequest(signal, value, encoding === "otlp_json" ? "json" : "proto");
    return decoded.batch.items.length === 0 && decoded.message ? decoded.message : decoded;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
