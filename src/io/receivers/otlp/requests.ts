import { setTimeout as sleep } from "node:timers/promises";
import type { Signal } from "../../../base/model/batch.ts";
import { Refusal, type Encoding } from "../../../base/otlp/request.ts";
import type { AuthSettings } from "../../../platform/net/settings.ts";
import type { ReceiverContext, Ticket } from "../../../sdk/components/receiver.ts";
import { encodeReceipt, Rejection } from "./replies.ts";

const LINGER_MS = 2000;

export interface RunningServer {
  readonly address: string;
  stop(): Promise<void>;
}

interface RequestHead {
  readonly signal: Signal;
  readonly encoding: Encoding;
  readonly authorization: string | undefined;
}

/** Takes the requests of one HTTP or gRPC server into the pipelines, and follows them so that shutdown answers each. */
export class Requests {
  readonly #context: ReceiverContext;
  readonly #transport: string;
  readonly #auth: AuthSettings | undefined;
  readonly #open = new Set<Promise<unknown>>();
  readonly #submitted = new Set<Promise<unknown>>();
  #cutOff = false;

  constructor(context: ReceiverContext, transport: string, auth: AuthSettings | undefined) {
    this.#context = context;
    this.#transport = transport;
    this.#auth = auth;
  }

  /** `ended` resolves once the reply has left or the sender has gone. */
  opened(ended: Promise<unknown>): void {
    track(this.#open, ended);
  }

  /** Resolves with the body of the reply. The head is checked first, so a refused request's body is never kept. */
  async receive({ signal, encoding, authorization }: RequestHead, readBody: (ticket: Ticket) => Promise<Buffer>) {
    const context = this.#context;
    if (this.#auth && !context.extension(this.#auth.authenticator)?.authenticate?.(authorization)) {
      throw new Rejection("unauthenticated", "The Authorization header is missing, or its token is wrong.");
    }
    if (!context.signals.has(signal)) throw new Rejection("not_served", `No ${signal} pipeline lists this receiver.`);
    const ticket = context.open(signal, this.#transport);
    try {
      const body = await readBody(ticket);
      if (this.#cutOff) throw new Refusal("overloaded", "The collector is shutting down.");
      const receipt = ticket.submit(body, encoding);
      track(this.#submitted, receipt);
      return encodeReceipt(signal, await receipt, encoding);
    } finally {
      ticket.close();
    }
  }

  /** Gives uploads a moment to finish, then waits for all that was submitted to be stored and answered. */
  async drain(): Promise<void> {
    await this.#linger();
    this.#cutOff = true;
    if (this.#submitted.size === 0) return;
    await Promise.allSettled(this.#submitted);
    await this.#linger();
  }

  #linger(): Promise<unknown> {
    return Promise.race([Promise.all(this.#open), sleep(LINGER_MS, undefined, { ref: false })]);
  }
}

function track(pending: Set<Promise<unknown>>, promise: Promise<unknown>): void {
  const forget = () => pending.delete(promise);
  pending.add(promise);
  promise.then(forget, forget);
}
