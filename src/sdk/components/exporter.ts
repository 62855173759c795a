import type { Batch, Signal } from "../../base/model/batch.ts";
import type { Receipt } from "../../base/otlp/request.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Context } from "./context.ts";
import type { Definition, Lifecycle } from "./definition.ts";
import type { Extension } from "./extension.ts";

export interface ExportRequest {
  readonly signal: Signal;
  /** An OTLP export request in protobuf, already cut to the destination's size limit. */
  readonly body: Uint8Array;
  /** The same data, decoded on demand. The exporter owns the result. */
  readonly batch: () => Batch;
  /** Fires when the runtime stops waiting, at shutdown. */
  readonly abort: AbortSignal;
}

/**
 * - `retry`: it may work later. Any other thrown error counts as this.
 * - `throttled`: too fast, or perhaps too large. It is retried, and split if it keeps failing.
 * - `bad_batch`: malformed or too large. The runtime splits the batch to find the item at fault.
 * - `refused`: final for now, such as an expired key. The batch is parked.
 * - `unsupported_signal`: the destination takes no data of this signal. Only the newest of it is kept.
 */
export type FailureKind = "retry" | "throttled" | "bad_batch" | "refused" | "unsupported_signal";

/** The message is logged and stored, so it names a status or a code and never repeats the destination's reply. */
export class ExportError extends Error {
  override readonly name = "ExportError";
  readonly kind: FailureKind;
  readonly retryAfterMs: number | undefined;

  constructor(kind: FailureKind, message: string, retryAfterMs?: number) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }

  static from(thrown: unknown): ExportError {
    return thrown instanceof ExportError ? thrown : new ExportError("retry", errorCode(thrown));
  }

  get isRetryable(): boolean {
    return this.kind === "retry" || this.kind === "throttled";
  }
}

/** Queueing, batching, retries and size limits belong to the runtime. An exporter makes one attempt. */
export interface Exporter extends Lifecycle {
  /** Resolves once the destination has the data, with its partial success if it reported one. */
  send(request: ExportRequest): Promise<Pick<Receipt, "rejected"> | undefined | void>;
}

export interface ExporterContext extends Context {
  extension(id: string): Extension | undefined;
}

/** Every exporter also takes the delivery keys (`sending_queue` and the rest), which its own schema leaves out. */
export interface ExporterDefinition<Config = unknown> extends Definition<Config> {
  /** It writes on this machine: one request at a time, in order, and no request is too large. */
  readonly local?: boolean;
  /** The processor types that all data must have passed, each with the reason. */
  readonly needs?: Readonly<Record<string, string>>;
  /** Whether it passes on nothing of the data but counts, so that it needs no scrubbing. */
  carriesNoContent?(config: Config): boolean;
  create(config: Config, context: ExporterContext): Exporter;
}

export const defineExporter = <Config>(definition: ExporterDefinition<Config>): ExporterDefinition<Config> =>
  definition;
