// Cuts batches into requests that a destination will take.
import { countItems, withItems, type Batch, type Item, type Signal } from "../model/batch.ts";
import { decodeOwn, encodeProto } from "./codec.ts";
import { limitAttributes } from "./limit-attributes.ts";

const SMALLEST_VALUE_LIMIT = 64;

/** An encoded export request, and how many of OTLP's items it holds. */
export interface Piece {
  readonly body: Uint8Array;
  readonly items: number;
}

export const pieceOf = (batch: Batch): Piece => ({ body: encodeProto(batch), items: countItems(batch) });

/** Splits a batch in two. Undefined for a single span, log record or data point. */
export function halves(batch: Batch): Batch[] | undefined {
  const cut = <T>(all: T[]): T[][] => [all.slice(0, all.length >> 1), all.slice(all.length >> 1)];
  if (batch.items.length > 1) return cut<Item>(batch.items).map((items) => withItems(batch, items));
  const [metric] = batch.signal === "metrics" ? batch.items : [];
  if (!metric || metric.points.length < 2) return undefined;
  return cut(metric.points).map((points) => withItems(batch, [{ ...metric, points }]));
}

/** Pieces of at most `maxBytes`. The batch is left as it is. */
export function piecesWithin(batch: Batch, whole: Piece, maxBytes: number): Piece[] {
  if (whole.body.length <= maxBytes) return [whole];
  const parts = halves(batch);
  if (!parts) return [shrink(batch.signal, whole, maxBytes)];
  return parts.flatMap((part) => piecesWithin(part, pieceOf(part), maxBytes));
}

/**
 * Cuts the middle out of the longest values of an item that is too large by itself. If that is not enough, the item is
 * returned unchanged.
 */
function shrink(signal: Signal, item: Piece, maxBytes: number): Piece {
  for (let limit = maxBytes >> 1; limit >= SMALLEST_VALUE_LIMIT; limit >>= 2) {
    const smaller = pieceOf(limitAttributes(decodeOwn(signal, item.body), limit));
    if (smaller.body.length <= maxBytes) return smaller;
  }
  return item;
}
