import type { Signal } from "../../../base/model/batch.ts";
import { Refusal, type Encoding, type Receipt } from "../../../base/otlp/request.ts";
import { errorCode } from "../../../base/util/errors.ts";
import { REJECTED_FIELDS } from "../../../platform/net/otlp.ts";
import { encodeFields, encodeStatus } from "../../../platform/net/rpc-status.ts";
import type { Logger } from "../../../sdk/components/context.ts";

/** Each reason to turn a request away, as an HTTP status and a gRPC code. */
const CODES = {
  malformed: { http: 400, grpc: 3 },
  unauthenticated: { http: 401, grpc: 16 },
  not_served: { http: 404, grpc: 12 },
  wrong_method: { http: 405, grpc: 12 },
  too_slow: { http: 408, grpc: 4 },
  too_large: { http: 413, grpc: 8 },
  unknown_media_type: { http: 415, grpc: 12 },
  unknown_compression: { http: 400, grpc: 12 },
  overloaded: { http: 503, grpc: 14 },
};
const DEFAULT_RETRY_MS = 1000;

/** The answer to a request that was not taken. Its message quotes nothing that the sender wrote. */
export class Rejection extends Error {
  override readonly name = "Rejection";
  readonly codes: { readonly http: number; readonly grpc: number };
  readonly retryAfterMs: number | undefined;

  constructor(reason: keyof typeof CODES, message: string, retryAfterMs = DEFAULT_RETRY_MS) {
    super(message);
    this.codes = CODES[reason];
    // RetryInfo on any other answer would tell a gRPC sender to repeat a request that can never pass.
    this.retryAfterMs = reason === "overloaded" ? retryAfterMs : undefined;
  }

  /** As a `google.rpc.Status`. */
  encode(encoding: Encoding): Buffer {
    if (encoding === "proto") return encodeStatus(this.codes.grpc, this.message, this.retryAfterMs);
    return Buffer.from(JSON.stringify({ code: this.codes.grpc, message: this.message }));
  }
}

export const tooLarge = (maxBytes: number) =>
  new Rejection("too_large", `The request is larger than the limit of ${maxBytes} bytes. Send smaller batches.`);

export const tooSlow = () => new Rejection("too_slow", "The request did not arrive within read_timeout.");

export function toRejection(error: unknown, logger: Logger): Rejection {
  if (error instanceof Refusal) return new Rejection(error.reason, error.message, error.retryAfterMs);
  if (error instanceof Rejection) {
    // Senders seldom show why an export failed, and the runtime never saw this request.
    logger.warn("turned a request away", { reason: error.message });
    return error;
  }
  logger.error("a request failed unexpectedly", { code: errorCode(error) });
  // Retryable, so that the sender keeps its data.
  return new Rejection("overloaded", "The request could not be stored. Try again.");
}

export function encodeReceipt(signal: Signal, { rejected, message }: Receipt, encoding: Encoding): Buffer {
  const complete = rejected === 0 && message === "";
  if (encoding === "proto") return encodeFields(complete ? undefined : encodeFields(rejected, message));
  const partialSuccess = { [REJECTED_FIELDS[signal]]: String(rejected), errorMessage: message };
  return Buffer.from(JSON.stringify(complete ? {} : { partialSuccess }));
}
