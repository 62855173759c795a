import { LRUCache } from "lru-cache";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { GatedCall } from "./gated-call.ts";
import type { Objection } from "./objection.ts";

interface Failures {
  readonly kind: keyof typeof ADVICE;
  readonly count: number;
  readonly retries: number;
  readonly untilMs: number;
}

const ADVICE = {
  transport: "The server could not be reached. Wait before you try again, or tell the user.",
  protocol: "The server rejected the request. List the tools again, and correct the name or the arguments.",
  execution: "The tool failed. Change the arguments, or tell the user.",
  refresh_token_once: "The server rejected the credential (401). Ask the user to sign in again.",
  request_scope: "The credential lacks permission (403). Do not try another one: ask the user to have it granted.",
};

/** Counts failures by layer. Each count belongs to one credential, so a new one starts afresh. */
export class RetryCaps {
  readonly #failures = new LRUCache<string, Failures>({ max: 4096 });

  check(gated: GatedCall): Objection | undefined {
    if (this.#failures.size === 0) return undefined;
    const spent = this.#keysOf(gated)
      .map((key) => this.#current(gated, key))
      .find((failures) => failures && failures.count > failures.retries);
    if (!spent) return undefined;
    const times = spent.count === 1 ? "once" : `${spent.count} times`;
    return { reason: "retry_cap", advice: `It has already failed ${times}. ${ADVICE[spent.kind]}` };
  }

  note(gated: GatedCall, { failed, nextAction, rule, state }: LayerVerdict): void {
    const { retries: caps, window } = gated.gate.config.settings;
    if (failed === undefined) {
      if (state === "cancelled" || this.#failures.size === 0) return;
      for (const key of this.#keysOf(gated)) this.#failures.delete(key);
      return;
    }
    if (failed === "undetermined" || failed === "outcome") return;
    const isUnauthorized = nextAction === "refresh_token_once";
    const retries = failed === "authorization" ? Number(isUnauthorized) : caps[failed];
    if (retries === undefined) return;
    const kind = failed === "authorization" ? (isUnauthorized ? nextAction : "request_scope") : failed;
    const [ofTool, ofCall] = this.#keysOf(gated);
    // A plain 403 may be about one record. A bad token or a missing scope is about every call of the tool.
    const key = isUnauthorized || rule === "insufficient_scope" ? ofTool : ofCall;
    const earlier = this.#current(gated, key);
    const count = earlier?.kind === kind ? earlier.count + 1 : 1;
    const untilMs = gated.gate.clock() + (failed === "authorization" ? window : caps.reset_after);
    this.#failures.set(key, { kind, count, retries, untilMs });
  }

  #current({ gate }: GatedCall, key: string): Failures | undefined {
    const failures = this.#failures.get(key);
    return failures && failures.untilMs > gate.clock() ? failures : undefined;
  }

  #keysOf(gated: GatedCall): [ofTool: string, ofCall: string] {
    const { gate, run, credential = "", call } = gated;
    const ofTool = gate.hash(`${run.traceId} ${credential}\n${call.name}`);
    return [ofTool, ofTool + gated.signature()];
  }
}
