// For a receiver that reads from a log, such as Kafka. If this process is lost, another reads the same data again. So the
// receiver may commit an offset only once the data before it has reached the destinations, and not merely our disk.
import type { Span } from "../../base/model/span.ts";

/** A receiver's claim on the spans of one trace in one submission. Where they came from is the receiver's business. */
export interface Lease {
  /** All that was sent before this time has been submitted. A held trace that is due later stays held. */
  readonly watermarkMs: number;
  /** Once true, its held spans are dropped unjudged, as they are after a restart. */
  readonly isRevoked: boolean;
  /** The one lease under which the spans of both can be read again, if there is one. */
  merge(other: Lease): Lease | undefined;
  /** Whether parts of this trace were judged elsewhere, given what the hold that releases it knows. */
  lacksParts(spans: readonly Span[], hold: { isRemembered: boolean; maxWaitMs: number }): boolean;
}

/** Spans that a hold has under a lease. */
export interface HeldLease {
  readonly lease: Lease;
  readonly traceId: string;
  /** Earlier parts of the trace have left this hold. */
  readonly isRemembered: boolean;
  /** They are being judged, and will have left shortly. */
  readonly isReleasing: boolean;
}

export interface Checkpointing {
  held(): HeldLease[];
  /** Returns a test of whether all that is queued now has since been delivered, dropped, or parked as a bad item. */
  watchQueues(): () => boolean;
  /** Whether releasing held traces would end a refusal. If so, a receiver that is behind must move its watermark on. */
  releasingMakesRoom(): boolean;
  /** Keeps input that cannot be read, for `spanward queue`. `because` is not encrypted, so it quotes none of it. */
  park(body: Uint8Array, because: string): Promise<void>;
}
