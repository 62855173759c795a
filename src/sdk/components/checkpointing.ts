// For a receiver that reads from a log, such as Kafka. If this process is lost, another reads the same data again. So the
// receiver may commit an offset only once the data before it has reached the destinations, and not merely our disk.

/** One ordered stream of data. */
export interface SourcePartition {
  /** All that was sent before this time has been submitted. A held trace that is due later stays held. */
  readonly watermarkMs: number;
  /** What was sent before this time was read elsewhere, so a long run that began before it has lost its memory. */
  readonly assignedAtMs: number;
  /** Once true, its held spans are dropped unjudged, as they are after a restart. */
  readonly isRevoked: boolean;
}

/** Where the spans of one trace in one submission were read. */
export interface SourceOffset {
  readonly partition: SourcePartition;
  readonly offset: number;
  /** Earlier parts of the trace were judged elsewhere. */
  readonly hasEarlierParts: boolean;
}

/** How far a partition's data has come through the pipelines, at one moment. */
export interface PartitionProgress {
  /** By trace id, the earliest offset that is still held. */
  readonly held: ReadonlyMap<string, SourceOffset>;
  /** Those of the held traces of which earlier parts have left. */
  readonly continued: ReadonlySet<string>;
  /** Some of what is held is being judged, and will have left shortly. */
  readonly isReleasing: boolean;
  /** Whether the destinations have since delivered or dropped all the rest, or parked it as a bad item. */
  isDelivered(): boolean;
}

export interface Checkpointing {
  progressOf(partition: SourcePartition): PartitionProgress;
  /** Ask after a refusal. If so, a partition that is behind must move its watermark on, or it would wait forever. */
  releasingMakesRoom(): boolean;
  /** Keeps input that cannot be read, for `spanward queue`. `because` is not encrypted, so it quotes none of it. */
  park(body: Uint8Array, because: string): Promise<void>;
}
