import type { Piece } from "../../base/otlp/pieces.ts";
import type { ExportError } from "../../sdk/components/exporter.ts";

/** Below this, size is not what keeps a request from arriving. */
const MIN_BYTES = 2 ** 16;
const GROWTH = 1.1;

/**
 * How large a request may be now. A backlog makes large ones, which a slow link, a proxy or a rate limit may never let
 * through, so they shrink while they keep failing and grow back with each that is delivered.
 */
export class RequestSize {
  bytes: number;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.bytes = this.#maxBytes = maxBytes;
  }

  /** Until requests have had to shrink, a piece goes as it was queued. */
  isTooLarge({ body }: Piece): boolean {
    return this.bytes < this.#maxBytes && body.length > this.bytes;
  }

  shrink({ body }: Piece, { kind }: ExportError): void {
    const minBytes = kind === "throttled" ? 0 : MIN_BYTES;
    if (body.length > minBytes) this.bytes = Math.min(this.bytes, Math.max(minBytes, body.length / 2));
  }

  grow(): void {
    this.bytes = Math.min(this.bytes * GROWTH, this.#maxBytes);
  }
}
