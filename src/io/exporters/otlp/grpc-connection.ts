import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext, type SecureContextOptions } from "node:tls";
import * as grpc from "@grpc/grpc-js";
import type { Signal } from "../../../base/model/batch.ts";
import { UserError } from "../../../base/util/errors.ts";
import { addressOfUrl, formatAddress } from "../../../platform/net/address.ts";
import { GRPC_METHODS } from "../../../platform/net/otlp.ts";
import { credentialsOf, proxyFromEnvironment } from "../../../platform/net/proxy.ts";
import { retryDelayMs, STATUS_TRAILER } from "../../../platform/net/rpc-status.ts";
import type { ExporterContext, ExportError, ExportRequest } from "../../../sdk/components/exporter.ts";
import { compresses, MAX_RESPONSE_BYTES, requestHeaders, USER_AGENT, type OtlpConnection } from "./destination.ts";
import { connectionFailure, grpcFailure, oversizedReply } from "./failures.ts";
import type { GrpcExporterConfig } from "./grpc.ts";
import { rejectedIn } from "./partial-success.ts";

// The runtime does the backing off. gRPC's own, up to two minutes, would keep a recovered destination waiting.
const RECONNECT_MS = { "grpc.initial_reconnect_backoff_ms": 100, "grpc.max_reconnect_backoff_ms": 1000 };

/** How grpc-js words the failures that it makes up itself, when no server has answered. */
const NO_ANSWER = /^(\w+: )?(No connection established|Name resolution|Connection dropped|Received RST_STREAM|Write )/;

// grpc-js writes every failed reconnection to the console. Ours are reported once, by the runtime.
if (!process.env.GRPC_VERBOSITY) grpc.setLogVerbosity(grpc.logVerbosity.NONE);

// grpc-js would send an IP address as the TLS server name, which the standard forbids and Node warns about.
const NO_SERVER_NAME = "ip.invalid";

const certifiedName = ({ tls, endpoint }: GrpcExporterConfig): string => tls.server_name_override || endpoint.host;

function credentials(settings: GrpcExporterConfig, secure: SecureContextOptions): grpc.ChannelCredentials {
  const { tls, endpoint } = settings;
  // As in the Collector, an authority to trust or an https:// endpoint outweighs `insecure`.
  if (tls.insecure && !secure.ca && !endpoint.https) return grpc.credentials.createInsecure();
  return grpc.credentials.createFromSecureContext(createSecureContext(secure), {
    rejectUnauthorized: !tls.insecure_skip_verify,
    checkServerIdentity: (_sent, certificate) => checkServerIdentity(certifiedName(settings), certificate),
  });
}

function channelOptions(settings: GrpcExporterConfig): grpc.ChannelOptions {
  const { keepalive } = settings;
  const name = certifiedName(settings);
  return {
    ...RECONNECT_MS,
    "grpc.primary_user_agent": (settings.user_agent ?? settings.headers.get("user-agent"))?.reveal() || USER_AGENT,
    "grpc.default_authority": settings.authority ?? formatAddress(settings.endpoint),
    "grpc.default_compression_algorithm": grpc.compressionAlgorithms[compresses(settings) ? "gzip" : "identity"],
    "grpc.max_receive_message_length": MAX_RESPONSE_BYTES,
    "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ [settings.balancer_name]: {} }] }),
    "grpc.service_config_disable_resolution": 1,
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_channelz": 0,
    "grpc.enable_http_proxy": 0,
    "grpc.ssl_target_name_override": isIP(name) ? NO_SERVER_NAME : name,
    ...(keepalive && {
      "grpc.keepalive_time_ms": keepalive.time,
      "grpc.keepalive_timeout_ms": keepalive.timeout,
      "grpc.keepalive_permit_without_calls": Number(keepalive.permit_without_stream),
    }),
  };
}

/** What to dial: the destination, or the proxy with the options that make grpc-js tunnel through it. */
function route({ endpoint }: GrpcExporterConfig): [target: string, grpc.ChannelOptions] {
  const destination = `dns:${formatAddress(endpoint)}`;
  const written = proxyFromEnvironment("HTTPS_PROXY", endpoint);
  if (!written) return [destination, {}];
  const proxy = URL.parse(written);
  if (proxy?.protocol !== "http:") throw new UserError("HTTPS_PROXY must be an http:// URL for gRPC to use it.");
  const login = credentialsOf(proxy);
  return [
    `dns:${formatAddress(addressOfUrl(proxy))}`,
    { "grpc.http_connect_target": destination, ...(login && { "grpc.http_connect_creds": login }) },
  ];
}

function toExportError({ code, details, metadata }: grpc.ServiceError, signal: Signal): ExportError {
  const name = grpc.status[code] ?? "UNKNOWN";
  if (NO_ANSWER.test(details)) return connectionFailure(details, name);
  if (code === grpc.status.DEADLINE_EXCEEDED) return connectionFailure("timeout", name);
  // A server that refuses our request may use the same words, but its answer comes with headers.
  if (details.startsWith("Received message") && metadata.get("content-type").length === 0) return oversizedReply();
  const [status] = metadata.get(STATUS_TRAILER);
  return grpcFailure(name, details, signal, status === undefined ? undefined : retryDelayMs(Buffer.from(status)));
}

export function connectGrpc(
  settings: GrpcExporterConfig,
  secure: SecureContextOptions,
  context: ExporterContext,
): OtlpConnection {
  const [target, tunnel] = route(settings);
  const client = new grpc.Client(target, credentials(settings, secure), { ...channelOptions(settings), ...tunnel });

  function call({ signal, body, abort }: ExportRequest): Promise<Buffer> {
    abort.throwIfAborted();
    return new Promise((resolve, reject) => {
      const pending = client.makeUnaryRequest(
        GRPC_METHODS[signal],
        (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
        (bytes) => bytes,
        body,
        metadataOf(requestHeaders(settings, context)),
        { deadline: Date.now() + (settings.timeout || Infinity) },
        (error, reply) => {
          abort.removeEventListener("abort", cancel);
          if (error) reject(toExportError(error, signal));
          else resolve(reply!);
        },
      );
      const cancel = () => pending.cancel();
      abort.addEventListener("abort", cancel);
    });
  }

  return {
    send: async (request) => ({ rejected: await rejectedIn(await call(request), request.signal, "proto") }),
    close: () => client.close(),
  };
}

function metadataOf(headers: Record<string, string>): grpc.Metadata {
  const metadata = new grpc.Metadata();
  for (const [name, value] of Object.entries(headers)) {
    metadata.set(name, name.endsWith("-bin") ? Buffer.from(value) : value);
  }
  return metadata;
}
