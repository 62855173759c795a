import type { Signal } from "../../base/model/batch.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { halves, pieceOf, type Piece } from "../../base/otlp/pieces.ts";
import { errorCode } from "../../base/util/errors.ts";
import { ExportError, type Exporter } from "../../sdk/components/exporter.ts";

/** A destination that refuses this many parts in a row is refusing everything, so the search for a bad item ends. */
const MAX_REFUSALS_IN_A_ROW = 64;

/** Where the items of one piece ended up. */
export interface Attempt {
  delivered: number;
  /** By the destination's partial success. OTLP forbids sending them again. */
  rejected: number;
  unsupported: number;
  /** `isBad` when the fault is the item's, and not the destination's. */
  readonly refused: [piece: Piece, because: string, isBad?: boolean][];
  /** Still to be sent, because of `failure`. */
  readonly left: Piece[];
  failure: ExportError | undefined;
}

/**
 * Sends a piece once. When it is refused as malformed or too large, its halves are sent, down to the item at fault.
 * `takesSignal` says that the destination is known to: its "not found" is then a proxy's, during an outage.
 */
export async function attempt(
  exporter: Exporter,
  signal: Signal,
  whole: Piece,
  abort: AbortSignal,
  takesSignal: boolean,
): Promise<Attempt> {
  const result: Attempt = { delivered: 0, rejected: 0, unsupported: 0, refused: [], left: [whole], failure: undefined };
  let refusalsInARow = 0;
  for (let piece = result.left.shift(); piece; piece = result.left.shift()) {
    const { body, items } = piece;
    try {
      const receipt = await exporter.send({ signal, body, batch: () => decodeOwn(signal, body), abort });
      const rejected = Math.min(items, Math.max(0, receipt?.rejected ?? 0));
      result.delivered += items - rejected;
      result.rejected += rejected;
      refusalsInARow = 0;
    } catch (thrown) {
      const error = thrown instanceof ExportError ? thrown : new ExportError("retry", errorCode(thrown));
      if (error.kind === "retry") {
        result.left.unshift(piece);
        result.failure = error;
        break;
      }
      const parts = error.kind === "bad_batch" ? halves(decodeOwn(signal, body)) : undefined;
      if (error.kind === "unsupported_signal" && !takesSignal) result.unsupported += items;
      else if (parts) result.left.unshift(...parts.map(pieceOf));
      else result.refused.push([piece, error.message, error.kind === "bad_batch"]);
      if (++refusalsInARow < MAX_REFUSALS_IN_A_ROW) continue;
      for (const rest of result.left.splice(0)) result.refused.push([rest, error.message]);
    }
  }
  return result;
}
