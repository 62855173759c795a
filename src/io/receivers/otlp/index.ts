import { checkAuth } from "../../../platform/net/settings.ts";
import { checkTls } from "../../../platform/net/tls.ts";
import { under } from "../../../sdk/components/definition.ts";
import { defineReceiver } from "../../../sdk/components/receiver.ts";
import { otlpReceiverConfig } from "./config.ts";
import { serveHttp } from "./http.ts";
import type { RunningServer } from "./requests.ts";

export const otlpReceiver = defineReceiver({
  type: "otlp",
  description: "Takes traces, logs and metrics as OTLP, over gRPC and HTTP.",
  config: otlpReceiverConfig,
  check: ({ protocols }, view) =>
    Object.entries(protocols).flatMap(([name, settings]) =>
      under(["protocols", name], [...checkTls(settings?.tls, view), ...checkAuth(settings?.auth, view)]),
    ),
  create({ protocols }, context) {
    const servers = new Map<string, RunningServer>();
    return {
      async start() {
        if (protocols.grpc) {
          const { serveGrpc } = await import("./grpc.ts");
          servers.set("grpc", await serveGrpc(protocols.grpc, context));
        }
        if (protocols.http) servers.set("http", await serveHttp(protocols.http, context));
      },
      addresses: () => Object.fromEntries([...servers].map(([transport, { address }]) => [transport, address])),
      async shutdown() {
        const stopping = [...servers.values()].map((server) => server.stop());
        servers.clear();
        await Promise.all(stopping);
      },
    };
  },
});
