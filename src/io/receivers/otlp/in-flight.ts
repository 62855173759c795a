import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../../../base/otlp/request.ts";

const LINGER_MS = 2000;

export interface RunningServer {
  readonly address: string;
  stop(): Promise<void>;
}

/** Follows a server's requests, so that shutdown answers every one that it has taken. */
export class InFlight {
  readonly #open = new Set<Promise<unknown>>();
  readonly #submitted = new Set<Promise<unknown>>();
  #cutOff = false;

  /** `ended` resolves once the reply has left or the sender has gone. */
  opened(ended: Promise<unknown>): void {
    track(this.#open, ended);
  }

  submit<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#cutOff) throw new Refusal("overloaded", "The collector is shutting down.");
    const result = work();
    track(this.#submitted, result);
    return result;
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
