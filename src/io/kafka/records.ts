// Cuts a batch into records that fit a broker's limit.
import { withItems, type Batch, type Item } from "../../base/model/batch.ts";
import { decodeOwn, encodeJson, encodeProto } from "../../base/otlp/codec.ts";
import { halves, pieceOf, piecesWithin } from "../../base/otlp/pieces.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { groupKeyOf } from "../../sdk/attributes/log-calls.ts";
import { ExportError } from "../../sdk/components/exporter.ts";

/** Upper bounds on Kafka's own bytes around a batch, and around a record with its key. */
const BATCH_OVERHEAD = 128;
const RECORD_OVERHEAD = 64;

export type RecordEncoding = "otlp_proto" | "otlp_json";

export interface OutgoingRecord {
  /** A hex trace id, the key of a session whose runs are not traces, or empty for none. */
  readonly key: string;
  readonly value: Buffer;
  readonly batch: Batch;
}

export const bytesOf = (records: readonly OutgoingRecord[]): number =>
  records.reduce((total, { value }) => total + value.length + RECORD_OVERHEAD, BATCH_OVERHEAD);

const keyOf = (item: Item): string => ("events" in item ? groupKeyOf(item) : "traceId" in item ? item.traceId : "");

export function recordsOf(batch: Batch, byTrace: boolean, encoding: RecordEncoding, maxBytes: number) {
  const groups = groupBy<Item, string>(batch.items, (item) => (byTrace ? keyOf(item) : ""));
  return [...groups].flatMap(([key, items]) => fit(key, withItems(batch, items), encoding, maxBytes));
}

/** Records under one key, each of which fits into a batch of `maxBytes`. */
function fit(key: string, batch: Batch, encoding: RecordEncoding, maxBytes: number): OutgoingRecord[] {
  const record = { key, value: encode(batch, encoding), batch };
  if (bytesOf([record]) <= maxBytes) return [record];
  const parts = halves(batch) ?? [shortened(record, maxBytes)];
  return parts.flatMap((part) => fit(key, part, encoding, maxBytes));
}

/** Halves a record that a broker has refused. Its values are cut only once it is down to one item. */
export function smaller(record: OutgoingRecord, encoding: RecordEncoding): OutgoingRecord[] {
  const parts = halves(record.batch) ?? [shortened(record, bytesOf([record]) >> 1)];
  return parts.map((batch) => ({ key: record.key, value: encode(batch, encoding), batch }));
}

/** The first records that fit into one batch, and at least one. */
export function firstBatch(records: readonly OutgoingRecord[], maxBytes: number): OutgoingRecord[] {
  let bytes = BATCH_OVERHEAD;
  const end = records.findIndex(({ value }) => (bytes += value.length + RECORD_OVERHEAD) > maxBytes);
  return records.slice(0, end === -1 ? records.length : Math.max(1, end));
}

function encode(batch: Batch, encoding: RecordEncoding): Buffer {
  if (encoding === "otlp_json") return Buffer.from(encodeJson(batch));
  const body = encodeProto(batch);
  return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
}

/** A single item, with its longest values cut as for any other destination. */
function shortened(record: OutgoingRecord, maxBytes: number): Batch {
  const whole = pieceOf(record.batch);
  const targetBytes = Math.floor(
    (whole.body.length * (maxBytes - BATCH_OVERHEAD - RECORD_OVERHEAD)) / record.value.length,
  );
  const [piece = whole] = piecesWithin(record.batch, whole, targetBytes);
  if (piece.body.length > targetBytes) throw new ExportError("bad_batch", "too large for a Kafka record");
  return decodeOwn(record.batch.signal, piece.body);
}
