import type { Dispatcher } from "undici";
import { errorCode } from "../../src/base/util/errors.ts";
import type { Call } from "../../src/calls/model/call.ts";
import type { Context } from "../../src/sdk/components/context.ts";
import type { HttpSettings, VerifySettings } from "../../src/sdk/tools/verify-settings.ts";
import { fileLookup } from "./file.ts";
import type { Answer, Lookup } from "./verification.ts";
import { HttpVerifier } from "./http.ts";
import { LookupQueue } from "./lookup-queue.ts";

/** Half of Node's four I/O threads, so that a hung mount leaves some for the store. */
const FILE_CONCURRENCY = 2;
const FILES = "file";

interface Limits {
  readonly timeoutMs: number;
  readonly concurrency: number;
}

export interface QueuedLookup extends Pick<Lookup, "subject"> {
  run(deadline: Promise<void>): Promise<Answer>;
}

type DestinationContext = Pick<Context, "tools" | "clock" | "logger" | "resolvePath">;

/** The folders and origins that the `tools` section names, each with its own queue of lookups. */
export class Destinations {
  readonly #context: DestinationContext;
  readonly #limits: Limits;
  readonly #verifiers = new Map<HttpSettings, HttpVerifier>();
  readonly #queues = new Map<string, LookupQueue>();
  #dispatcher: Dispatcher | undefined;

  constructor(context: DestinationContext, limits: Limits) {
    this.#context = context;
    this.#limits = limits;
  }

  async open(): Promise<void> {
    for (const { verify } of this.#context.tools.entries.values()) {
      if (!verify?.http) continue;
      this.#dispatcher ??= new (await import("undici")).Agent({ connectTimeout: this.#limits.timeoutMs });
      this.#verifiers.set(verify.http, new HttpVerifier(verify.http, this.#dispatcher, this.#context.clock));
    }
  }

  async close(): Promise<void> {
    await this.#dispatcher?.destroy();
  }

  /** Undefined when the call does not name what to look for. */
  lookup({ file, http }: VerifySettings, call: Call): QueuedLookup | undefined {
    const verifier = http && this.#verifiers.get(http);
    const lookup = file ? fileLookup(file, this.#context.resolvePath(file.root), call) : verifier?.lookup(call);
    if (!lookup) return undefined;
    const queue = this.#queue(verifier?.origin ?? FILES);
    return { subject: lookup.subject, run: (deadline) => queue.run(lookup, deadline) };
  }

  #queue(destination: string): LookupQueue {
    let queue = this.#queues.get(destination);
    if (!queue) {
      const { clock, logger } = this.#context;
      const { timeoutMs, concurrency } = this.#limits;
      queue = new LookupQueue({
        clock,
        timeoutMs,
        concurrency: destination === FILES ? Math.min(concurrency, FILE_CONCURRENCY) : concurrency,
        onError: (error) => logger.warn("A verifier could not look.", { destination, code: errorCode(error) }),
      });
      this.#queues.set(destination, queue);
    }
    return queue;
  }
}
