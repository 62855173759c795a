import { z } from "zod";
import { listenAddress } from "../../../platform/net/address.ts";
import { authSettings, bufferSizes } from "../../../platform/net/settings.ts";
import { serverTls } from "../../../platform/net/tls.ts";
import { headerSettings } from "../../../sdk/settings/headers.ts";
import { byteSize, ignored, timerDuration } from "../../../sdk/settings/values.ts";

const NO_DIALING = "a receiver opens no connection";

const server = (defaultEndpoint: string) => ({
  endpoint: listenAddress
    .prefault(defaultEndpoint)
    .describe("Where to listen. `0.0.0.0:port` and `:port` mean every interface, and port 0 means any free port."),
  tls: serverTls.optional().describe("Serve TLS in place of plain text."),
  auth: authSettings.optional().describe("Require a token from senders."),
  read_timeout: timerDuration.prefault("30s").describe("How long a sender has to deliver a request. 0s means forever."),
  transport: ignored(z.enum(["tcp", "tcp4", "tcp6"]), "the endpoint decides the IP version"),
  dialer: ignored(z.strictObject({ timeout: ignored(timerDuration, NO_DIALING) }), NO_DIALING),
  include_metadata: ignored(z.boolean(), "no component reads a request's headers"),
});

const keepalive = z.strictObject({
  server_parameters: z
    .strictObject({
      max_connection_idle: timerDuration
        .prefault("5m")
        .describe("Close a connection that has had no call for this long."),
      max_connection_age: timerDuration.optional().describe("Ask senders to reconnect after this long."),
      max_connection_age_grace: timerDuration.optional().describe("How long their calls then have to finish."),
      time: timerDuration.prefault("2h").describe("How often to ping a sender."),
      timeout: timerDuration.prefault("20s").describe("How long to wait for the answer to a ping."),
    })
    .prefault({})
    .describe("The life of a connection."),
  enforcement_policy: ignored(
    z.strictObject({
      min_time: ignored(timerDuration, "pings are not policed"),
      permit_without_stream: ignored(z.boolean(), "pings are not policed"),
    }),
    "pings are not policed",
  ),
});

const grpc = z.strictObject({
  ...server("localhost:4317"),
  max_recv_msg_size_mib: z.int().min(1).max(2047).default(64).describe("The largest request, after decompression."),
  max_concurrent_streams: z.int().min(0).default(100).describe("Calls at once on one connection. 0 means no limit."),
  keepalive: keepalive.prefault({}).describe("Pings and connection lifetimes."),
  ...bufferSizes,
});

const cors = z.strictObject({
  allowed_origins: z.array(z.string()).default([]).describe("Origins that may send. `*` stands for any text."),
  allowed_headers: z.array(z.string()).default([]).describe("Further request headers to allow, or `*` for all."),
  exposed_headers: z.array(z.string()).default([]).describe("Further reply headers that a page may read."),
  max_age: z.int().min(0).optional().describe("How many seconds a browser may cache the permission."),
});

const urlPath = (signal: string) =>
  z
    .string()
    .min(1)
    .transform((path) => (path.startsWith("/") ? path : `/${path}`))
    .optional()
    .describe(`The one path that takes ${signal}. By default, any path that ends in \`/v1/${signal}\`.`);

const http = z.strictObject({
  ...server("localhost:4318"),
  max_request_body_size: byteSize.prefault("64MiB").describe("The largest request, before and after decompression."),
  traces_url_path: urlPath("traces"),
  logs_url_path: urlPath("logs"),
  metrics_url_path: urlPath("metrics"),
  cors: cors.optional().describe("Let web pages send. Off unless set."),
  response_headers: headerSettings.describe("Headers to add to every reply."),
  read_header_timeout: timerDuration.prefault("10s").describe("How long a sender has to deliver its headers."),
  idle_timeout: timerDuration.prefault("2m").describe("Close a connection that has had no request for this long."),
  keep_alives_enabled: z.boolean().default(true).describe("Whether a connection may carry more than one request."),
  keepalive: z
    .strictObject({
      enabled: z.boolean().optional().describe("The newer name of `keep_alives_enabled`."),
      idle_timeout: timerDuration.optional().describe("The newer name of `idle_timeout`."),
    })
    .prefault({}),
  write_timeout: ignored(timerDuration, "a reply is a few bytes"),
  compression_algorithms: ignored(z.array(z.string()), "gzip, deflate and zlib are always taken, and no other"),
});

export const otlpReceiverConfig = z.strictObject({
  protocols: z
    .strictObject({
      grpc: grpc.optional().describe("OTLP over gRPC."),
      http: http.optional().describe("OTLP over HTTP, as protobuf or JSON."),
    })
    .refine((listed) => listed.grpc ?? listed.http, "expected grpc, http or both")
    .prefault({ grpc: {}, http: {} })
    .describe("Only those listed start. Without this key, both do."),
});

export type OtlpReceiverConfig = z.output<typeof otlpReceiverConfig>;
export type GrpcServerSettings = z.output<typeof grpc>;
export type HttpServerSettings = z.output<typeof http>;
export type CorsSettings = z.output<typeof cors>;
