import { isJsonObject, parseJson, stringifyJson, type JsonObject } from "../base/json/json.ts";
import { printable } from "../base/text/printable.ts";
import { errorCode } from "../base/util/errors.ts";
import type { Logger } from "../sdk/components/context.ts";
import { revealHeaders } from "../sdk/settings/headers.ts";
import { readUpTo } from "../base/util/read-up-to.ts";
import type { Gate } from "./gate.ts";
import type { Candidate } from "./proposal.ts";
import type { ReviewerSettings } from "./settings.ts";

/** Of opinions that no call waits for. */
const MAX_IN_FLIGHT = 32;
const MAX_REPLY_BYTES = 2 ** 16;

export interface Opinion {
  readonly objects: boolean;
  readonly reason: string;
}

export function questionAbout({ call, contract, run }: Candidate, phase: string): JsonObject {
  const { name: tool, server, arguments: sent = null } = call;
  const { read_only = false, irreversible = false, outbound = false } = contract;
  const about = { trace_id: run.traceId, span_id: call.spanId, tool, server: contract.server ?? server ?? null };
  return { phase, ...about, contract: { read_only, irreversible, outbound }, arguments: sent };
}

/** The user's endpoint that judges calls. */
export class Reviewer {
  readonly settings: ReviewerSettings;
  readonly #scrub: Gate["scrub"];
  readonly #logger: Logger;
  readonly #requests = new Set<AbortController>();

  constructor(settings: ReviewerSettings, scrub: Gate["scrub"], logger: Logger) {
    this.settings = settings;
    this.#scrub = scrub;
    this.#logger = logger;
  }

  /** For an opinion that is only recorded. It starts once the call has moved on. */
  async askAside(question: JsonObject, credentials: readonly string[]): Promise<Opinion | undefined> {
    await new Promise((resolve) => setImmediate(resolve));
    return this.#requests.size < MAX_IN_FLIGHT
      ? this.ask(question, credentials)
      : this.#fail("too many opinions are awaited");
  }

  /** Undefined when it gives no usable answer in time. */
  async ask(question: JsonObject, credentials: readonly string[]): Promise<Opinion | undefined> {
    const { url, headers, timeout } = this.settings;
    const request = new AbortController();
    const timer = setTimeout(() => request.abort(), timeout);
    this.#requests.add(request);
    try {
      const response = await fetch(url.reveal(), {
        method: "POST",
        headers: { ...revealHeaders(headers), "content-type": "application/json" },
        body: this.#scrub(stringifyJson(question), credentials),
        redirect: "error",
        signal: request.signal,
      });
      if (!response.ok || !response.body) return this.#fail(`HTTP ${response.status}`);
      const body = await readUpTo(response.body, MAX_REPLY_BYTES);
      const reply = body && parseJson(new TextDecoder().decode(body));
      const { verdict, reason }: JsonObject = isJsonObject(reply) ? reply : {};
      const word = typeof verdict === "string" ? verdict.trim().toLowerCase() : "";
      if (word !== "allow" && word !== "block") return this.#fail('the reply has no "verdict" of "allow" or "block"');
      return { objects: word === "block", reason: typeof reason === "string" ? printable(reason, 500) : "" };
    } catch (error) {
      return this.#fail(request.signal.aborted ? "timeout" : errorCode((error as Error).cause ?? error));
    } finally {
      clearTimeout(timer);
      request.abort();
      this.#requests.delete(request);
    }
  }

  cancelAll(): void {
    for (const request of this.#requests) request.abort();
  }

  #fail(problem: string): undefined {
    this.#logger.warn("the reviewer gave no opinion", { problem });
    return undefined;
  }
}
