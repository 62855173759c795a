// Turns fetched records into one submission to the pipelines.
import type { Batch, Item, Signal } from "../../base/model/batch.ts";
import { decodeRequest } from "../../base/otlp/codec.ts";
import { Refusal, type Decoded } from "../../base/otlp/request.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { groupKeyOf } from "../../sdk/attributes/log-calls.ts";
import type { Replay } from "./checkpoint.ts";
import { PartitionLease, type Ownership } from "./lease.ts";
import type { RecordEncoding } from "./records.ts";

export interface IncomingRecord {
  readonly offset: number;
  readonly value: Buffer;
  /** Why, where it stands for a whole batch that could not be read. */
  readonly unreadable?: string;
}

export interface Intake {
  readonly decoded: Decoded;
  readonly leases: Map<string, PartitionLease>;
  readonly unreadable: [record: IncomingRecord, because: string][];
}

export interface Source {
  readonly signal: Signal;
  readonly encoding: RecordEncoding;
}

/** Leaves out what an earlier owner of the partition has delivered or parked. */
export function intakeOf(
  records: readonly IncomingRecord[],
  format: Source,
  replay: Replay,
  partition: Ownership,
): Intake {
  const items: Item[] = [];
  const decoded = { batch: { signal: format.signal, items } as Batch, rejected: 0, message: "", overheadBytes: 0 };
  const intake: Intake = { decoded, leases: new Map(), unreadable: [] };
  for (const record of records) {
    const { offset } = record;
    if (record.unreadable) replay.passUnreadable(offset);
    const isNew = offset >= replay.end;
    const one = record.unreadable ?? decode(record, format);
    if (typeof one === "string") {
      // An earlier owner may have read a batch before it was damaged.
      if (isNew || record.unreadable) intake.unreadable.push([record, one]);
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
      if (intake.leases.has(traceId)) continue;
      intake.leases.set(
        traceId,
        new PartitionLease(partition, { offset, index, hasEarlierParts: replay.hasEarlierParts(traceId) }),
      );
    }
  }
  return intake;
}

/** Text says why nothing could be read. */
function decode({ value }: IncomingRecord, { signal, encoding }: Source): Decoded | string {
  try {
    const decoded = decodeRequest(signal, value, encoding === "otlp_json" ? "json" : "proto");
    return decoded.batch.items.length === 0 && decoded.message ? decoded.message : decoded;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
