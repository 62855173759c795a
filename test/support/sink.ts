import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import * as grpc from "@grpc/grpc-js";
import { SIGNALS, type Signal } from "../../src/base/model/batch.ts";
import { decodeRequest } from "../../src/base/otlp/codec.ts";
import { encodeReceipt } from "../../src/io/receivers/otlp/replies.ts";
import { GRPC_METHODS, MEDIA_TYPES } from "../../src/platform/net/otlp.ts";
import { encodeStatus, STATUS_TRAILER } from "../../src/platform/net/rpc-status.ts";
import { afterTest } from "./after-test.ts";
import { eventually } from "./eventually.ts";

export interface SinkRequest {
  transport: "http" | "grpc";
  signal: Signal;
  path: string;
  headers: Record<string, any>;
  /** After decompression. */
  body: Buffer;
  items: any[];
  /** Whether it was answered with success. */
  accepted: boolean;
}

export interface Answer {
  /** An HTTP status. Over gRPC it stands for the matching code. 200 by default. */
  status?: number;
  grpcCode?: number;
  retryAfterMs?: number;
  /** Reported as partial success. */
  rejected?: number;
  /** HTTP only. */
  headers?: Record<string, string>;
  /** In place of the OTLP reply, or as the gRPC error's message. */
  body?: string | Buffer;
}

export interface SinkOptions {
  /** Return a promise that never settles to leave a request unanswered. */
  answer?: (request: SinkRequest) => Answer | void | Promise<Answer | void>;
  /** With `ca`, clients need a certificate from it. */
  tls?: { cert: string; key: string; ca?: string };
  httpPort?: number;
  grpcPort?: number;
}

const GRPC_CODES = { 200: 0, 400: 3, 401: 16, 403: 7, 404: 12, 413: 8, 429: 14, 500: 13, 502: 14, 503: 14, 504: 14 };

/**
 * An OTLP destination on loopback, over HTTP (`url`) and gRPC (`grpcEndpoint`, with the usual 4 MiB limit).
 * Assign `answer` at any time to change how it replies.
 */
export async function startSink({ answer, tls, httpPort = 0, grpcPort = 0 }: SinkOptions = {}) {
  const requests: SinkRequest[] = [];
  const accepted = (signal: Signal) =>
    requests.filter((request) => request.accepted && request.signal === signal).flatMap(({ items }) => items);

  async function record(seen: Omit<SinkRequest, "items" | "accepted">, encoding: "proto" | "json") {
    const request = { ...seen, items: decodeRequest(seen.signal, seen.body, encoding).batch.items, accepted: false };
    requests.push(request);
    const given = (await sink.answer?.(request)) || {};
    const { status = 200, rejected = 0, grpcCode = GRPC_CODES[status] ?? 2 } = given;
    request.accepted = seen.transport === "grpc" ? grpcCode === 0 : status < 300;
    const receipt = encodeReceipt(seen.signal, { rejected, message: rejected ? "rejected" : "" }, encoding);
    return { ...given, status, grpcCode, body: given.body ?? receipt };
  }

  async function onHttp(request: http.IncomingMessage, response: http.ServerResponse) {
    const { url: path = "", headers } = request;
    const sent = await buffer(request).catch(() => undefined);
    if (!sent) return;
    const body = headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent;
    const encoding = headers["content-type"] === MEDIA_TYPES.json ? "json" : "proto";
    const signal = SIGNALS.find((name) => path.includes(name)) ?? "traces";
    const reply = await record({ transport: "http", signal, path, headers, body }, encoding);
    if (reply.retryAfterMs !== undefined) response.setHeader("retry-after", Math.ceil(reply.retryAfterMs / 1000));
    response.writeHead(reply.status, { "content-type": MEDIA_TYPES[encoding], ...reply.headers }).end(reply.body);
  }

  const httpServer = tls ? https.createServer({ ...tls, requestCert: !!tls.ca }, onHttp) : http.createServer(onHttp);
  await once(httpServer.listen(httpPort, "127.0.0.1"), "listening");
  httpPort = (httpServer.address() as any).port;

  const grpcServer = new grpc.Server();
  const asIs = (bytes: Buffer) => bytes;
  for (const signal of SIGNALS) {
    const path = GRPC_METHODS[signal];
    const onCall = async (call: any, respond: any) => {
      const headers = { ...call.metadata.getMap(), ":authority": call.getHost() };
      const reply = await record({ transport: "grpc", signal, path, headers, body: call.request }, "proto");
      if (reply.grpcCode === 0) return respond(null, Buffer.from(reply.body));
      const metadata = new grpc.Metadata();
      metadata.set(STATUS_TRAILER, encodeStatus(reply.grpcCode, "refused", reply.retryAfterMs));
      respond({ code: reply.grpcCode, details: String(reply.body), metadata });
    };
    grpcServer.register(path, onCall, asIs, asIs, "unary");
  }
  const credentials = tls
    ? grpc.ServerCredentials.createSsl(
        tls.ca ? Buffer.from(tls.ca) : null,
        [{ cert_chain: Buffer.from(tls.cert), private_key: Buffer.from(tls.key) }],
        !!tls.ca,
      )
    : grpc.ServerCredentials.createInsecure();
  grpcPort = await new Promise<number>((resolve, reject) =>
    grpcServer.bindAsync(`127.0.0.1:${grpcPort}`, credentials, (error, port) =>
      error ? reject(error) : resolve(port),
    ),
  );

  const sink = {
    answer,
    httpPort,
    grpcPort,
    url: `${tls ? "https" : "http"}://127.0.0.1:${httpPort}`,
    grpcEndpoint: `127.0.0.1:${grpcPort}`,
    /** Every request, refused ones too. */
    requests,
    /** The items of the requests that were answered with success. */
    spans: () => accepted("traces"),
    logs: () => accepted("logs"),
    metrics: () => accepted("metrics"),
    async waitFor(count: number, signal: Signal = "traces") {
      await eventually(() => accepted(signal).length >= count, `${count} items of ${signal} at the sink`);
      return accepted(signal);
    },
    async close() {
      grpcServer.forceShutdown();
      httpServer.closeAllConnections();
      await new Promise((resolve) => httpServer.close(resolve));
    },
  };
  return sink;
}

/** The answer of a destination that is down. */
export const down = () => ({ status: 503 });

/** A sink that is closed after the test. */
export async function sinkForTest(options: SinkOptions = {}) {
  const sink = await startSink(options);
  afterTest(sink.close);
  return sink;
}

export type Sink = Awaited<ReturnType<typeof startSink>>;
