import type { Signal } from "../../base/model/batch.ts";
import type { Encoding, Receipt, Decoded } from "../../base/otlp/request.ts";
import type { Context } from "./context.ts";
import type { Definition, Lifecycle, Listening } from "./definition.ts";
import type { Extension } from "./extension.ts";
import type { Checkpointing, Lease } from "./checkpointing.ts";

/** One request's share of the memory budget. */
export interface Ticket {
  /** Call it for bytes as they are buffered or inflated. Throws a `Refusal` when the budget is spent. */
  reserve(bytes: number): void;
  /** Resolves once the data is safe, which is when to acknowledge. Rejects with a `Refusal`. */
  submit(body: Uint8Array, encoding: Encoding): Promise<Receipt>;
  /** In place of `submit`, for data that the receiver can read again. `leases` has one for each trace id of a batch of spans. */
  submitReplayable(decoded: Decoded, leases: ReadonlyMap<string, Lease>): Promise<Receipt>;
  /** Gives the memory back. Call it on every path; a second call does nothing. */
  close(): void;
}

export interface ReceiverContext extends Context {
  /** The signals for which a pipeline lists this receiver. */
  readonly signals: ReadonlySet<Signal>;
  /** Throws a `Refusal` at once while senders are being pushed back. */
  open(signal: Signal, transport: string): Ticket;
  checkpointing(signal: Signal): Checkpointing;
  extension(id: string): Extension | undefined;
}

export interface Receiver extends Lifecycle, Listening {
  /** Why it can take no data now, for a cause of its own. It is shown to anyone who probes our health. */
  obstacle?(): string | undefined;
}

/** On shutdown a receiver stops listening, and answers the requests that it has already submitted. */
export interface ReceiverDefinition<Config = unknown> extends Definition<Config> {
  create(config: Config, context: ReceiverContext): Receiver;
}

export const defineReceiver = <Config>(definition: ReceiverDefinition<Config>): ReceiverDefinition<Config> =>
  definition;
