// The gate's requests to a Streamable HTTP server.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { credentialsOf } from "../../platform/net/proxy.ts";
import type { Logger } from "../../sdk/components/context.ts";

export interface Upstream {
  readonly url: URL;
  readonly dispatcher: Dispatcher;
  readonly maxBytes: number;
  readonly hash: (text: string) => string;
  readonly logger: Logger;
}

export interface UpstreamResponse {
  readonly statusCode: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Readable;
}

const MAX_REDIRECTS = 5;
const HOP_HEADERS =
  /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|host|content-length)$/;
const DECODERS = new Map<string, typeof createUnzip | typeof createBrotliDecompress>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

export const endToEnd = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name)));

export const queryOf = (upstream: URL, request: IncomingMessage): string =>
  [upstream.search.slice(1), /\?(.*)/.exec(request.url ?? "")?.[1]].filter(Boolean).join("&");

export function loginOf(upstream: URL): IncomingHttpHeaders {
  const login = credentialsOf(upstream);
  return login ? { authorization: `Basic ${Buffer.from(login).toString("base64")}` } : {};
}

/** Some servers compress though they were asked not to. */
function decoded(answer: UpstreamResponse): UpstreamResponse {
  const { "content-encoding": encoding = "", ...headers } = answer.headers;
  const decoder = DECODERS.get(String(encoding).toLowerCase());
  // An error in either stream reaches the reader of the last.
  return decoder ? { ...answer, headers, body: pipeline(answer.body, decoder(), () => {}) } : answer;
}

/** Follows a redirect that keeps the method and the origin: the client's credentials must reach no other host. */
export async function send(
  { url, dispatcher }: Upstream,
  request: IncomingMessage,
  body: string | undefined,
  signal: AbortSignal,
): Promise<UpstreamResponse> {
  const { origin } = url;
  const headers = { ...loginOf(url), ...endToEnd(request.headers), "accept-encoding": "identity" };
  const query = queryOf(url, request);
  let path = url.pathname + (query && `?${query}`);
  for (let redirects = 0; ; redirects++) {
    const answer = await dispatcher.request({ origin, path, method: request.method ?? "GET", headers, body, signal });
    const { location } = answer.headers;
    const isRedirect = [307, 308].includes(answer.statusCode) && typeof location === "string";
    const next = isRedirect ? URL.parse(location, origin + path) : null;
    if (next?.origin !== origin || redirects === MAX_REDIRECTS) return decoded(answer);
    await answer.body.dump();
    path = next.pathname + next.search;
  }
}
