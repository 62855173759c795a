import { z } from "zod";
import { parseAddress } from "../../../platform/net/address.ts";
import { defineExporter } from "../../../sdk/components/exporter.ts";
import { headerValue } from "../../../sdk/settings/headers.ts";
import { ignored, parsedBy, timerDuration } from "../../../sdk/settings/values.ts";
import { checkDestination, connectingExporter, destinationSettings } from "./destination.ts";
import { confirmingNotFound } from "./not-found.ts";

function parseEndpoint(written: string) {
  const [, scheme = "", authority = ""] = /^(https?:\/\/|dns:\/\/\/|dns:\/\/)?(.*?)\/?$/i.exec(written.trim()) ?? [];
  const https = scheme.toLowerCase() === "https://";
  const address = parseAddress(authority) ?? (https ? parseAddress(`${authority}:443`) : undefined);
  return address && { host: address.host || "localhost", port: address.port, https };
}

const endpoint = z.string().transform(parsedBy(parseEndpoint, "expected host:port with no path, such as tempo:4317"));

const config = z.strictObject({
  endpoint: endpoint.describe("`host:port`. TLS is used unless `tls.insecure` is set, even after `http://`."),
  timeout: timerDuration.prefault("5s").describe("How long one attempt may take. 0s means forever."),
  ...destinationSettings,
  keepalive: z
    .strictObject({
      time: timerDuration.prefault("10s").describe("How often to ping the destination."),
      timeout: timerDuration.prefault("10s").describe("How long to wait for the answer."),
      permit_without_stream: z.boolean().default(false).describe("Ping even when no call is open."),
    })
    .optional()
    .describe("Detect dead connections with pings. Off unless set."),
  balancer_name: z
    .enum(["round_robin", "pick_first"])
    .default("round_robin")
    .describe("How to choose among the addresses of the host."),
  authority: z.string().optional().describe("The `:authority` header, where it is not the endpoint."),
  user_agent: headerValue
    .optional()
    .describe("How the `user-agent` header starts. By default, with our name and version."),
  wait_for_ready: ignored(z.boolean(), "data waits in the queue until the destination is ready"),
});
export type GrpcExporterConfig = z.output<typeof config>;

const METADATA_NAME = /^[\w.-]+$/;

export const otlpGrpcExporter = defineExporter({
  type: "otlp_grpc",
  aliases: ["otlp"],
  description: "Sends OTLP over gRPC.",
  config,
  check: (settings, view) => [
    ...checkDestination(settings, [["endpoint", settings.endpoint]], view),
    ...[...settings.headers.keys()]
      .filter((name) => !METADATA_NAME.test(name))
      .map(() => ({
        path: ["headers"],
        problem: "a name is not valid in gRPC",
        fix: "Use only letters, digits, hyphens, underscores and dots.",
      })),
  ],
  create: (settings, context) =>
    connectingExporter(settings, context, async () => {
      const { connectGrpc } = await import("./grpc-connection.ts");
      return (secure) => confirmingNotFound(connectGrpc(settings, secure, context));
    }),
});
