import { setImmediate as nextTurn } from "node:timers/promises";
import { isJsonObject, parseJson, stringifyJson, type JsonObject } from "../base/json/json.ts";
import { printable } from "../base/text/printable.ts";
import { errorCode } from "../base/util/errors.ts";
import { revealHeaders } from "../sdk/settings/headers.ts";
import { readUpTo } from "../base/util/read-up-to.ts";
import type { GatedCall } from "./gated-call.ts";
import type { ReviewerSettings } from "./settings.ts";

/** Past this many open requests, an opinion that no call waits for is not asked for. */
const MAX_IN_FLIGHT = 32;
const MAX_REPLY_BYTES = 2 ** 16;

interface Review {
  readonly objects: boolean;
  readonly reason: string;
}

function questionAbout({ call, contract, run }: GatedCall, phase: string): JsonObject {
  const { name: tool, server, arguments: sent = null } = call;
  const { read_only = false, irreversible = false, outbound = false } = contract;
  const about = { trace_id: run.traceId, span_id: call.spanId, tool, server: contract.server ?? server ?? null };
  return { phase, ...about, contract: { read_only, irreversible, outbound }, arguments: sent };
}

function noReview({ gate }: GatedCall, problem: string): undefined {
  gate.logger.warn("the reviewer gave no opinion", { problem });
}

function record({ opinions }: GatedCall, phase: string, review: Promise<Review | undefined>): void {
  opinions.push(review.then((given) => [`reviewer ${phase}`, given?.objects ?? null]));
}

/** The user's endpoint that judges calls. Each of its answers is added to the call's opinions. */
export class Reviewer {
  readonly settings: ReviewerSettings;
  readonly #requests = new Set<AbortController>();

  constructor(settings: ReviewerSettings) {
    this.settings = settings;
  }

  /** Asks before a call that waits for the answer. Undefined when it gives no usable one in time. */
  ask(gated: GatedCall): Promise<Review | undefined> {
    const review = this.#post(gated, questionAbout(gated, "before"));
    record(gated, "before", review);
    return review;
  }

  /** Asks for an opinion that is only recorded, once the call has moved on. */
  askInBackground(gated: GatedCall, phase: "before" | "after", ofResult: JsonObject = {}): void {
    const question = { ...questionAbout(gated, phase), ...ofResult };
    const review = nextTurn().then(() =>
      this.#requests.size < MAX_IN_FLIGHT
        ? this.#post(gated, question)
        : noReview(gated, "too many opinions are awaited"),
    );
    record(gated, phase, review);
  }

  cancelAll(): void {
    for (const request of this.#requests) request.abort();
  }

  async #post(gated: GatedCall, question: JsonObject): Promise<Review | undefined> {
    const { url, headers, timeout } = this.settings;
    const request = new AbortController();
    const timer = setTimeout(() => request.abort(), timeout);
    this.#requests.add(request);
    try {
      const response = await fetch(url.reveal(), {
        method: "POST",
        headers: { ...revealHeaders(headers), "content-type": "application/json" },
        body: gated.gate.scrub(stringifyJson(question), gated.credentials),
        redirect: "error",
        signal: request.signal,
      });
      if (!response.ok || !response.body) return noReview(gated, `HTTP ${response.status}`);
      const body = await readUpTo(response.body, MAX_REPLY_BYTES);
      const reply = body && parseJson(new TextDecoder().decode(body));
      const { verdict, reason }: JsonObject = isJsonObject(reply) ? reply : {};
      const word = typeof verdict === "string" ? verdict.trim().toLowerCase() : "";
      if (word !== "allow" && word !== "block")
        return noReview(gated, 'the reply has no "verdict" of "allow" or "block"');
      return { objects: word === "block", reason: typeof reason === "string" ? printable(reason, 500) : "" };
    } catch (error) {
      return noReview(gated, request.signal.aborted ? "timeout" : errorCode((error as Error).cause ?? error));
    } finally {
      clearTimeout(timer);
      request.abort();
      this.#requests.delete(request);
    }
  }
}
