import type { Dispatcher } from "undici";
import { errorCode } from "../../src/base/util/errors.ts";
import type { Call } from "../../src/calls/model/call.ts";
import type { Context } from "../../src/sdk/components/context.ts";
import type { HttpSettings, VerifySettings } from "../../src/sdk/tools/verify-settings.ts";
import { fileLookup } from "./file.ts";
import { httpVerifier, type HttpVerifier } from "./http.ts";
import { LookupQueue } from "./lookup-queue.ts";
import { FILES, type Lookup, type Observation } from "./verification.ts";

/** Half of Node's four I/O threads, so that a hung mount leaves some for the store. */
const FILE_CONCURRENCY = 2;

interface LookupLimits {
  readonly timeoutMs: number;
  readonly concurrency: number;
}

type DestinationContext = Pick<Context, "tools" | "clock" | "logger" | "resolvePath">;

/** The folders and origins that the `tools` section names, each with its own queue of lookups. */
export class Destinations {
  readonly #context: DestinationContext;
  readonly #limits: LookupLimits;
  readonly #verifiers = new Map<HttpSettings, HttpVerifier>();
  readonly #queues = new Map<string, LookupQueue>();
  #dispatcher: Dispatcher | undefined;

  constructor(context: DestinationContext, limits: LookupLimits) {
    this.#context = context;
    this.#limits = limits;
  }

  async open(): Promise<void> {
    for (const { verify } of this.#context.tools.entries.values()) {
      if (!verify?.http) continue;
      this.#dispatcher ??= new (await import("undici")).Agent({ connectTimeout: this.#limits.timeoutMs });
      this.#verifiers.set(verify.http, httpVerifier(verify.http, this.#dispatcher, this.#context.clock));
    }
  }

  async close(): Promise<void> {
    await this.#dispatcher?.destroy();
  }

  /** Undefined when the call does not name what to look for. */
  lookup({ file, http }: VerifySettings, call: Call): Lookup | undefined {
    if (file) return fileLookup(file, this.#context.resolvePath(file.root), call);
    return http && this.#verifiers.get(http)?.(call);
  }

  run(lookup: Lookup, deadline: Promise<void>): Promise<Observation> {
    const { destination } = lookup;
    if (!this.#queues.has(destination)) {
      const { clock, logger } = this.#context;
      const { timeoutMs } = this.#limits;
      const concurrency = Math.min(this.#limits.concurrency, destination === FILES ? FILE_CONCURRENCY : Infinity);
      const onError = (error: unknown): void =>
        logger.warn("A verifier could not look.", { destination, code: errorCode(error) });
      this.#queues.set(destination, new LookupQueue({ clock, timeoutMs, concurrency, onError }));
    }
    return this.#queues.get(destination)!.run(lookup, deadline);
  }
}
