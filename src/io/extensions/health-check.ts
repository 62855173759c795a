import type { IncomingMessage, ServerResponse } from "node:http";
import { z } from "zod";
import { listenAddress } from "../../platform/net/address.ts";
import { listen, type Listener } from "../../platform/net/listen.ts";
import { checkTls, httpServer, serverTls } from "../../platform/net/tls.ts";
import { defineExtension } from "../../sdk/components/extension.ts";
import { duration, ignored } from "../../sdk/settings/values.ts";

const QUEUED = "a failing destination is queued for, and a restart would not help it";

const config = z.strictObject({
  endpoint: listenAddress.prefault("localhost:13133").describe("Where to listen."),
  path: z
    .string()
    .startsWith("/", "expected a path that starts with /")
    .default("/")
    .describe("Answers 200 while the pipelines run, else 503. `/live` and `/ready` are served beside it."),
  tls: serverTls.optional().describe("Serve TLS in place of plain text."),
  response_body: z
    .strictObject({
      healthy: z.string().optional().describe("The body of a 200."),
      unhealthy: z.string().optional().describe("The body of a 503."),
    })
    .prefault({})
    .describe("Fixed text to answer with, in place of JSON."),
  check_collector_pipeline: ignored(
    z.strictObject({
      enabled: ignored(z.boolean(), QUEUED),
      interval: ignored(duration, QUEUED),
      exporter_failure_threshold: ignored(z.int(), QUEUED),
    }),
    QUEUED,
  ),
});

export const healthCheck = defineExtension({
  type: "health_check",
  description: "Answers liveness and readiness probes over HTTP.",
  config,
  check: ({ tls }, view) => checkTls(tls, view),
  create({ endpoint, path, tls, response_body }, context) {
    let listener: Listener | undefined;

    function probe(asked: string): { healthy: boolean; reason?: string } | undefined {
      const { running, refusing } = context.status();
      const reason = running ? undefined : "The pipelines are starting or stopping.";
      if (asked === path) return { healthy: running, reason };
      if (asked === "/live") return { healthy: true };
      if (asked === "/ready") return { healthy: running && !refusing, reason: reason ?? refusing };
      // As in the Collector, a path that ends in a slash covers all below it, so probes of /health work by default.
      return path.endsWith("/") && asked.startsWith(path) ? { healthy: running, reason } : undefined;
    }

    function handle(request: IncomingMessage, response: ServerResponse): void {
      const found = probe(request.url?.split("?", 1)[0] ?? "");
      if (!found) return void response.writeHead(404).end();
      const { healthy, reason } = found;
      const fixed = healthy ? response_body.healthy : response_body.unhealthy;
      response.writeHead(healthy ? 200 : 503, { "content-type": fixed ? "text/plain" : "application/json" });
      response.end(fixed ?? JSON.stringify({ status: healthy ? "Server available" : "Server not available", reason }));
    }

    return {
      async start() {
        listener = await listen(`Extension ${context.id}`, endpoint, () => httpServer(tls, context, handle));
      },
      addresses: (): Record<string, string> => (listener ? { http: listener.address } : {}),
      shutdown: () => listener?.close(),
    };
  },
});
