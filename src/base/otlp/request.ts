import type { Batch } from "../model/batch.ts";

export type Encoding = "proto" | "json";

/** A request was not taken, and nothing of it was kept. The message is safe to send: it quotes none of the body. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  /** Only `overloaded` is worth a retry. */
  readonly reason: "malformed" | "too_large" | "overloaded";
  readonly retryAfterMs: number | undefined;

  constructor(reason: Refusal["reason"], message: string, retryAfterMs?: number) {
    super(message);
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}

/** OTLP's partial success. Zero and an empty message mean that all went well. */
export interface Receipt {
  readonly rejected: number;
  readonly message: string;
}

export interface Decoded extends Receipt {
  readonly batch: Batch;
  /** A rough size of the decoded objects, apart from their text. */
  readonly overheadBytes: number;
}
