// For a receiver that reads from a log. Its data is safe at a destination, not on our disk, because another process
// reads it again if this one is lost. So the receiver only lends it, and may take back what is still held.

/** One ordered stream of data. */
export interface Lender {
  /** All that was sent before this time has been submitted. A held trace that is due later stays held. */
  readonly heardUntilMs: number;
  /** What was sent before this time was read elsewhere, so a long run that began before it has lost its memory. */
  readonly tookOverAtMs: number;
  /** Once true, its held spans are dropped unjudged, as they are after a restart. */
  readonly isRecalled: boolean;
}

/** The spans of one trace in one submission. */
export interface Loan {
  readonly lender: Lender;
  /** Grows along the stream. */
  readonly position: number;
  /** Earlier parts of the trace were judged elsewhere. */
  readonly hasEarlierParts: boolean;
}

/** Where a lender's data is at one moment. */
export interface Standing {
  /** By trace id, the earliest loan that is still held. */
  readonly held: ReadonlyMap<string, Loan>;
  /** Those of the held traces of which earlier parts have left. */
  readonly continued: ReadonlySet<string>;
  /** Some of what is held is being judged, and will have left shortly. */
  readonly isReleasing: boolean;
  /** Whether the destinations have since delivered or dropped all the rest, or parked it as a bad item. */
  isDelivered(): boolean;
}

export interface Lending {
  standingOf(lender: Lender): Standing;
  /** Ask after a refusal. If so, a lender that is behind must move `heardUntilMs` on, or it would wait forever. */
  releasingMakesRoom(): boolean;
  /** Keeps input that cannot be read, for `spanward queue`. `because` is not encrypted, so it quotes none of it. */
  park(body: Uint8Array, because: string): Promise<void>;
}
