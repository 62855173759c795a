import type { Signal } from "../../base/model/batch.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { halves, pieceOf, type Piece } from "../../base/otlp/pieces.ts";
import { ExportError, type Exporter } from "../../sdk/components/exporter.ts";
import type { RequestSize } from "./request-size.ts";

/** A destination that refuses this many parts in a row is refusing everything, so the search for a bad item ends. */
const MAX_REFUSALS_IN_A_ROW = 64;

/** Where the items of one piece ended up. */
export interface SendResult {
  delivered: number;
  /** Items that the destination rejected in a partial success. OTLP forbids sending them again. */
  rejected: number;
  readonly refused: [Piece, ExportError][];
  /** Still to be sent, because of `failure`. */
  readonly left: Piece[];
  failure: ExportError | undefined;
}

/** Sends a piece once. When it is refused as malformed or too large, its halves are sent, down to the item at fault. */
export async function sendPiece(
  exporter: Exporter,
  signal: Signal,
  whole: Piece,
  size: RequestSize,
  abort: AbortSignal,
): Promise<SendResult> {
  const result: SendResult = { delivered: 0, rejected: 0, refused: [], left: [whole], failure: undefined };
  const split = ({ body }: Piece): boolean => {
    const parts = halves(decodeOwn(signal, body));
    result.left.unshift(...(parts ?? []).map(pieceOf));
    return parts !== undefined;
  };
  let refusalsInARow = 0;
  for (let piece = result.left.shift(); piece; piece = result.left.shift()) {
    if (size.isTooLarge(piece) && split(piece)) continue;
    const { body, items } = piece;
    try {
      const receipt = await exporter.send({ signal, body, batch: () => decodeOwn(signal, body), abort });
      const rejected = Math.min(items, Math.max(0, receipt?.rejected ?? 0));
      result.delivered += items - rejected;
      result.rejected += rejected;
      refusalsInARow = 0;
      size.grow();
    } catch (thrown) {
      const error = ExportError.from(thrown);
      if (error.isRetryable) {
        result.left.unshift(piece);
        result.failure = error;
        break;
      }
      if (error.kind !== "bad_batch" || !split(piece)) result.refused.push([piece, error]);
      if (++refusalsInARow < MAX_REFUSALS_IN_A_ROW) continue;
      for (const rest of result.left.splice(0)) result.refused.push([rest, new ExportError("refused", error.message)]);
    }
  }
  return result;
}
