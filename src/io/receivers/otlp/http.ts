import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { SIGNALS, type Signal } from "../../../base/model/batch.ts";
import type { Encoding } from "../../../base/otlp/request.ts";
import { listen } from "../../../platform/net/listen.ts";
import { MEDIA_TYPES } from "../../../platform/net/otlp.ts";
import { httpServer } from "../../../platform/net/tls.ts";
import type { ReceiverContext, Ticket } from "../../../sdk/components/receiver.ts";
import { mediaType, revealHeaders } from "../../../sdk/settings/headers.ts";
import { inflate, isCompressed, reserveChunk } from "./body.ts";
import type { HttpServerSettings } from "./config.ts";
import { corsHeaders } from "./cors.ts";
import { Rejection, tooLarge, tooSlow, toRejection } from "./replies.ts";
import { Requests, type RunningServer } from "./requests.ts";

const ENCODINGS = new Map<string, Encoding>([
  [MEDIA_TYPES.proto, "proto"],
  ["application/protobuf", "proto"],
  [MEDIA_TYPES.json, "json"],
]);
const TIMEOUT_CHECK_MS = 1000;

function signalAt(url: string, settings: HttpServerSettings): Signal {
  const path = url.split("?", 1)[0]!;
  const signal =
    SIGNALS.find((candidate) => settings[`${candidate}_url_path`] === path) ??
    // Vendors' SDKs put a prefix of their own in front, such as Langfuse's /api/public/otel.
    SIGNALS.find((candidate) => !settings[`${candidate}_url_path`] && path.endsWith(`/v1/${candidate}`));
  if (signal) return signal;
  const paths = SIGNALS.map((candidate) => settings[`${candidate}_url_path`] ?? `/v1/${candidate}`);
  throw new Rejection("not_served", `Nothing is served at this path. OTLP goes to ${paths.join(", ")}.`);
}

/** After a failure the rest of the body is read and thrown away, since many senders see no reply until they finish. */
function readBody(request: IncomingMessage, settings: HttpServerSettings, ticket: Ticket): Promise<Buffer> {
  const maxBytes = settings.max_request_body_size;
  if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge(maxBytes);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const timer = settings.read_timeout ? setTimeout(() => fail(tooSlow()), settings.read_timeout) : undefined;
    function fail(error: unknown) {
      clearTimeout(timer);
      request.off("data", keep).off("end", finish);
      chunks.length = 0;
      reject(error);
    }
    function keep(chunk: Buffer) {
      try {
        size += chunk.length;
        if (size > maxBytes) throw tooLarge(maxBytes);
        reserveChunk(ticket, chunk);
        chunks.push(chunk);
      } catch (error) {
        fail(error);
      }
    }
    function finish() {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks.splice(0), size));
    }
    request.on("data", keep).on("end", finish);
    request.on("error", () => fail(new Rejection("malformed", "The connection closed before the body was complete.")));
  });
}

function rejectionHeaders({ codes, retryAfterMs }: Rejection): OutgoingHttpHeaders {
  if (retryAfterMs !== undefined) return { "retry-after": String(Math.ceil(retryAfterMs / 1000) || 1) };
  if (codes.http === 401) return { "www-authenticate": "Bearer" };
  if (codes.http === 405) return { allow: "POST" };
  return codes.http === 408 ? { connection: "close" } : {};
}

export async function serveHttp(settings: HttpServerSettings, context: ReceiverContext): Promise<RunningServer> {
  const requests = new Requests(context, "http", settings.auth);
  const addCorsHeaders = settings.cors && corsHeaders(settings.cors);
  const fixedHeaders = revealHeaders(settings.response_headers);
  let keepAlive = settings.keepalive.enabled ?? settings.keep_alives_enabled;

  async function receive(request: IncomingMessage, encoding: Encoding | undefined): Promise<Buffer> {
    const signal = signalAt(request.url ?? "", settings);
    if (request.method !== "POST") throw new Rejection("wrong_method", "OTLP is sent with POST.");
    if (!encoding) {
      throw new Rejection("unknown_media_type", `Content-Type must be ${MEDIA_TYPES.proto} or ${MEDIA_TYPES.json}.`);
    }
    const compressed = isCompressed(request.headers["content-encoding"]);
    return requests.receive({ signal, encoding, authorization: request.headers.authorization }, async (ticket) => {
      const sent = await readBody(request, settings, ticket);
      return compressed ? inflate(sent, settings.max_request_body_size, ticket) : sent;
    });
  }

  function handle(request: IncomingMessage, response: ServerResponse): void {
    requests.opened(new Promise((resolve) => response.once("close", resolve)));
    addCorsHeaders?.(request, response);
    if (addCorsHeaders && request.method === "OPTIONS") return void response.writeHead(204, fixedHeaders).end();
    const encoding = ENCODINGS.get(mediaType(request.headers["content-type"]));
    const replyEncoding = encoding ?? "json";
    function reply(status: number, body: Buffer, headers?: OutgoingHttpHeaders) {
      if (!keepAlive) response.setHeader("connection", "close");
      const content = { "content-type": MEDIA_TYPES[replyEncoding], "content-length": body.length };
      response.writeHead(status, { ...fixedHeaders, ...headers, ...content }).end(body);
    }
    receive(request, encoding).then(
      (body) => reply(200, body),
      (error) => {
        const rejection = toRejection(error, context.logger);
        reply(rejection.codes.http, rejection.encode(replyEncoding), rejectionHeaders(rejection));
      },
    );
  }

  // Node's own request timeout ends a sender that keeps trickling after it was turned away.
  const requestTimeout = settings.read_timeout && settings.read_timeout + TIMEOUT_CHECK_MS;
  const options = {
    requestTimeout,
    headersTimeout: Math.min(settings.read_header_timeout, requestTimeout || Infinity),
    keepAliveTimeout: settings.keepalive.idle_timeout ?? settings.idle_timeout,
    connectionsCheckingInterval: TIMEOUT_CHECK_MS,
  };
  const listener = await listen(`Receiver ${context.id} (HTTP)`, settings.endpoint, () =>
    httpServer(settings.tls, context, handle, options),
  );
  return {
    address: listener.address,
    async stop() {
      keepAlive = false;
      listener.stopAccepting();
      await requests.drain();
      listener.close();
    },
  };
}
