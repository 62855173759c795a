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

export type Destinations = ReturnType<typeof destinationsOf>;

/** The folders and origins that the `tools` section names, each with its own queue of lookups. */
export function destinationsOf({ tools, clock, logger, resolvePath }: Context, timeoutMs: number, concurrency: number) {
  const verifiers = new Map<HttpSettings, HttpVerifier>();
  const queues = new Map<string, LookupQueue>();
  let dispatcher: Dispatcher | undefined;

  const newQueue = (destination: string): LookupQueue =>
    new LookupQueue({
      clock,
      timeoutMs,
      concurrency: destination === FILES ? Math.min(concurrency, FILE_CONCURRENCY) : concurrency,
      onError: (error) => logger.warn("A verifier could not look.", { destination, code: errorCode(error) }),
    });

  return {
    async open(): Promise<void> {
      for (const { verify } of tools.entries.values()) {
        if (!verify?.http) continue;
        dispatcher ??= new (await import("undici")).Agent({ connectTimeout: timeoutMs });
        verifiers.set(verify.http, httpVerifier(verify.http, dispatcher, clock));
      }
    },
    close: () => dispatcher?.destroy(),
    /** Undefined when the call does not name what to look for. */
    lookup: ({ file, http }: VerifySettings, call: Call): Lookup | undefined =>
      file ? fileLookup(file, resolvePath(file.root), call) : http && verifiers.get(http)?.(call),
    run(lookup: Lookup, deadline: Promise<void>): Promise<Observation> {
      if (!queues.has(lookup.destination)) queues.set(lookup.destination, newQueue(lookup.destination));
      return queues.get(lookup.destination)!.run(lookup, deadline);
    },
  };
}
