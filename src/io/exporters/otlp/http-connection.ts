import { createSecureContext, type SecureContextOptions } from "node:tls";
import { promisify } from "node:util";
import { constants, gzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { SIGNALS, type Signal } from "../../../base/model/batch.ts";
import { encodeJson } from "../../../base/otlp/codec.ts";
import { errorCode, UserError } from "../../../base/util/errors.ts";
import { readUpTo } from "../../../base/util/read-up-to.ts";
import { addressOfUrl } from "../../../platform/net/address.ts";
import { MEDIA_TYPES } from "../../../platform/net/otlp.ts";
import { credentialsOf, proxyFromEnvironment } from "../../../platform/net/proxy.ts";
import { retryAfterMs } from "../../../platform/net/retrying-sender.ts";
import { ExportError, type ExporterContext, type ExportRequest } from "../../../sdk/components/exporter.ts";
import { mediaType } from "../../../sdk/settings/headers.ts";
import { compresses, MAX_RESPONSE_BYTES, requestHeaders, USER_AGENT, type OtlpConnection } from "./destination.ts";
import { connectionFailure, httpFailure, oversizedReply } from "./failures.ts";
import type { HttpExporterConfig } from "./http.ts";
import { rejectedIn } from "./partial-success.ts";

const compress = promisify(gzip);

interface SignalEndpoint {
  readonly url: URL;
  readonly open: () => Promise<Dispatcher>;
  dispatcher?: Promise<Dispatcher>;
}

function urlFor(signal: Signal, settings: HttpExporterConfig): URL | undefined {
  const exact = settings[`${signal}_endpoint`];
  if (exact) return new URL(exact.reveal());
  if (!settings.endpoint) return undefined;
  const url = new URL(settings.endpoint.reveal());
  // SDKs want the whole URL, so that is what people paste.
  url.pathname = `${url.pathname.replace(/(\/v1\/(traces|logs|metrics))?\/?$/, "")}/v1/${signal}`;
  return url;
}

/** Checks the settings now, and loads undici at the first request, since loading it takes a seventh of a start. */
function dispatcherFor(url: URL, settings: HttpExporterConfig, secure: SecureContextOptions): SignalEndpoint["open"] {
  const tls = {
    secureContext: createSecureContext(secure),
    rejectUnauthorized: !settings.tls.insecure_skip_verify,
    servername: settings.tls.server_name_override,
  };
  // One timer in `send` covers the whole attempt.
  const options = { connections: settings.max_conns_per_host || null, headersTimeout: 0, bodyTimeout: 0 };
  const variable = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const uri = settings.proxy_url?.reveal() ?? proxyFromEnvironment(variable, addressOfUrl(url));
  if (!uri) return async () => new (await import("undici")).Agent({ ...options, connect: tls });
  if (!["http:", "https:", "socks5:"].includes(URL.parse(uri)?.protocol ?? "")) {
    throw new UserError(`${variable} must be an http://, https:// or socks5:// URL.`);
  }
  // Plain HTTP is forwarded and not tunnelled, since most proxies allow CONNECT only to port 443.
  return async () => new (await import("undici")).ProxyAgent({ ...options, uri, requestTls: tls, proxyTunnel: false });
}

async function readReply({ body, headers }: Dispatcher.ResponseData): Promise<Buffer> {
  const reply = await readUpTo(body, MAX_RESPONSE_BYTES);
  if (!reply) throw oversizedReply();
  // A login page, or a back end's web interface, answers 200 to anything and stores nothing.
  if (mediaType(headers["content-type"]) === "text/html" && /<(!doctype|html)/i.test(reply.toString("latin1"))) {
    throw new ExportError("refused", "The destination answered with a web page. Check the endpoint's port and path.");
  }
  return reply;
}

export function connectHttp(
  settings: HttpExporterConfig,
  secure: SecureContextOptions,
  context: ExporterContext,
): OtlpConnection {
  const endpoints = new Map<Signal, SignalEndpoint>();
  for (const signal of SIGNALS) {
    const url = urlFor(signal, settings);
    if (url) endpoints.set(signal, { url, open: dispatcherFor(url, settings, secure) });
  }

  function headersFor(url: URL): Record<string, string> {
    const login = credentialsOf(url);
    return {
      "user-agent": USER_AGENT,
      ...(login && { authorization: `Basic ${Buffer.from(login).toString("base64")}` }),
      ...requestHeaders(settings, context),
      "content-type": MEDIA_TYPES[settings.encoding],
      ...(compresses(settings) && { "content-encoding": "gzip" }),
    };
  }

  async function bodyOf(request: ExportRequest): Promise<Uint8Array | string> {
    const encoded = settings.encoding === "json" ? encodeJson(request.batch()) : request.body;
    const level = Math.min(settings.compression_params.level, constants.Z_BEST_COMPRESSION);
    return compresses(settings) ? compress(encoded, { level }) : encoded;
  }

  async function post(request: ExportRequest, abort: AbortSignal): Promise<{ rejected: number }> {
    const { signal } = request;
    const endpoint = endpoints.get(signal);
    if (!endpoint) throw new ExportError("refused", `Neither endpoint nor ${signal}_endpoint is set.`);
    const { url } = endpoint;
    const dispatcher = await (endpoint.dispatcher ??= endpoint.open());
    const response = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: "POST",
      headers: headersFor(url),
      body: await bodyOf(request),
      reset: settings.disable_keep_alives || !settings.keepalive.enabled,
      signal: abort,
    });
    if (response.statusCode >= 300) {
      await response.body.dump();
      // Every back end takes traces, and so does one whose URL for this very signal was given.
      const mustBeServed = signal === "traces" || settings[`${signal}_endpoint`] !== undefined;
      const waitMs = retryAfterMs(response.headers["retry-after"], context.clock());
      throw httpFailure(response.statusCode, mustBeServed, waitMs);
    }
    const encoding = mediaType(response.headers["content-type"]) === MEDIA_TYPES.json ? "json" : settings.encoding;
    return { rejected: await rejectedIn(await readReply(response), signal, encoding) };
  }

  return {
    async send(request) {
      request.abort.throwIfAborted();
      // Not AbortSignal.any: on Node 20 it leaks a little for each use of a long-lived signal.
      const attempt = new AbortController();
      const cancel = () => attempt.abort();
      const timeOut = () => attempt.abort(new Error("timeout"));
      const timer = settings.timeout ? setTimeout(timeOut, settings.timeout) : undefined;
      request.abort.addEventListener("abort", cancel);
      try {
        return await post(request, attempt.signal);
      } catch (error) {
        if (error instanceof ExportError) throw error;
        throw connectionFailure(`${errorCode(error)} ${String(error)}`, errorCode(error));
      } finally {
        clearTimeout(timer);
        request.abort.removeEventListener("abort", cancel);
      }
    },
    async close() {
      await Promise.allSettled([...endpoints.values()].map(async ({ dispatcher }) => (await dispatcher)?.close()));
    },
  };
}
