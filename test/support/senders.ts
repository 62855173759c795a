import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import * as grpc from "@grpc/grpc-js";
import { GRPC_METHODS, MEDIA_TYPES } from "../../src/platform/net/otlp.ts";

/** One HTTP request on a connection of its own. Text is sent as JSON and bytes as protobuf, unless `headers` differ. */
export function httpRequest(url: string, body?: string | Uint8Array, { headers = {}, ...options }: any = {}) {
  const contentType = MEDIA_TYPES[typeof body === "string" ? "json" : "proto"];
  return new Promise<{ status: number; headers: any; body: Buffer; text: string }>((resolve, reject) => {
    const request = (url.startsWith("https") ? https : http).request(url, {
      method: body === undefined ? "GET" : "POST",
      headers: { "content-type": contentType, connection: "keep-alive", ...headers },
      agent: false,
      ...options,
    });
    request.on("error", reject).on("response", async (response) => {
      const reply = await buffer(response);
      resolve({ status: response.statusCode!, headers: response.headers, body: reply, text: reply.toString() });
      request.destroy();
    });
    request.end(body);
  });
}

/** One gRPC export on a channel of its own. `code` is the status by name. */
export function grpcExport(address: string, body: Uint8Array, options: any = {}) {
  const { signal = "traces", compression = "identity", headers = {}, tls } = options;
  const pem = (text?: string) => (text ? Buffer.from(text) : null);
  const credentials = tls
    ? grpc.credentials.createSsl(pem(tls.ca), pem(tls.key), pem(tls.cert))
    : grpc.credentials.createInsecure();
  const client = new grpc.Client(address, credentials, {
    "grpc.default_compression_algorithm": grpc.compressionAlgorithms[compression],
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_http_proxy": 0,
  });
  const metadata = grpc.Metadata.fromHttp2Headers(headers);
  return new Promise<{ code: string; details?: string; metadata?: grpc.Metadata; body?: Buffer }>((resolve) => {
    const asIs = (bytes: Buffer) => bytes;
    client.makeUnaryRequest(GRPC_METHODS[signal], asIs, asIs, Buffer.from(body), metadata, (error, reply) => {
      client.close();
      resolve({ code: grpc.status[error?.code ?? 0], details: error?.details, metadata: error?.metadata, body: reply });
    });
  });
}
