// What gates store. None of it is content.

export interface Halt {
  /** The trace id. */
  readonly runId: string;
  /** The gate's span of the call that was blocked. */
  readonly spanId: string;
  readonly tool: string;
  readonly rule: string;
  readonly atMs: number;
  readonly expiresMs: number;
}

/** What a person, or a look at the outcome, says of a call. */
export type Label = "right" | "wrong";

/** A write that went out, or an idempotency key that was used. */
export interface Mark {
  readonly tool: string;
  readonly atMs: number;
  /** A keyed hash: of the write's idempotency key, or of the arguments that the key came with. */
  readonly hash?: string;
}

/** Whether a rule or the reviewer objected to a call. Null where it gave no answer. */
export type Opinion = readonly [judge: string, objects: boolean | null];

export interface Opinions {
  readonly traceId: string;
  readonly spanId: string;
  readonly objections: readonly Opinion[];
  /** What the gate itself could tell. */
  readonly outcome?: Label;
}
