import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isJsonObject, parseJson, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Attributes, Value } from "../../base/model/common.ts";
import { errorCode } from "../../base/util/errors.ts";
import { REQUIRED_SCOPE } from "../../calls/evidence/error-tables.ts";
import { addressOfUrl } from "../../platform/net/address.ts";
import { mediaType } from "../../sdk/settings/headers.ts";
import { readUpTo } from "../../base/util/read-up-to.ts";
import { credentialsIn } from "../credentials.ts";
import { eventRelay, eventText } from "./event-stream.ts";
import { errorMessage, INTERNAL_ERROR } from "./messages.ts";
import type { ClientChannel, OpenRequest, Relay } from "./relay.ts";
import { endToEnd, loginOf, queryOf, send, type UpstreamResponse, type Upstream } from "./upstream.ts";

export interface ExchangeEvents {
  /** Told which session, if any, the server's answer names. */
  readonly onSession?: (id: string | undefined) => void;
  /** Told each id from which the client may resume the stream. */
  readonly onEventId?: (id: string) => void;
}

/** From this revision on, a broken stream cancels its request. */
const FIRST_WITHOUT_RESUMING = "2026-07-28";
const CHALLENGE_ERRORS = /\berror="?(invalid_request|invalid_token|insufficient_scope)\b/;
const EVENT_STREAM = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };

/** The scheme, the error and the scope. A description or a URL may name a person or hold a token. */
function sanitizedChallenge(challenge: string): string {
  const [error, scope] = [CHALLENGE_ERRORS.exec(challenge)?.[1], REQUIRED_SCOPE.exec(challenge)?.[1]];
  const scheme = /^(?:bearer|dpop|basic)\b/i.exec(challenge)?.[0] ?? "_OTHER";
  return `${scheme} ${[error && `error="${error}"`, scope && `scope="${scope}"`].filter(Boolean).join(", ")}`.trim();
}

/** One HTTP request of a client's, and the request to the server that it leads to. */
export class HttpExchange implements ClientChannel {
  readonly attributes: Attributes;
  readonly traceparent: string | undefined;
  readonly credential: string | undefined;
  readonly credentials: string[];
  readonly #upstream: Upstream;
  readonly #relay: Relay;
  readonly #request: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #events: ExchangeEvents;
  readonly #abort = new AbortController();
  #open: OpenRequest | undefined;
  /** The server numbered its events, so the client may collect the answer on another stream. */
  #isResumable = false;

  constructor(
    upstream: Upstream,
    relay: Relay,
    request: IncomingMessage,
    response: ServerResponse,
    events: ExchangeEvents,
  ) {
    const { host, port } = addressOfUrl(upstream.url);
    const { traceparent, authorization, "x-api-key": apiKey, "mcp-session-id": session } = request.headers;
    this.attributes = new Map<string, Value>([
      ["network.transport", "tcp"],
      ["network.protocol.name", "http"],
      ["server.address", host],
      ["server.port", BigInt(port)],
    ]);
    // A session's id works as a credential, so only its hash is exported.
    if (session !== undefined) this.attributes.set("mcp.session.id", upstream.hash(session.toString()));
    this.traceparent = traceparent?.toString();
    this.credential = authorization ?? apiKey?.toString();
    const query = new URLSearchParams(queryOf(upstream.url, request));
    this.credentials = credentialsIn([
      ...Object.entries(loginOf(upstream.url)),
      ...Object.entries(request.headers),
      ...query,
    ]);
    this.#upstream = upstream;
    this.#relay = relay;
    this.#request = request;
    this.#response = response;
    this.#events = events;
    response.once("close", () => {
      if (response.writableFinished) return;
      if (this.#open && !this.#isResumable) relay.end(this.#open, { type: "cancelled" });
      this.#abort.abort();
    });
  }

  relay(text: string, message: JsonObject | Json[]): void {
    this.#open = this.#relay.fromClient(text, message, this);
  }

  toServer(text: string | undefined, open?: OpenRequest): void {
    this.#forward(text, open).catch((error: unknown) => {
      if (this.#abort.signal.aborted) return;
      const code = errorCode(error);
      this.#upstream.logger.warn("the connection to the server failed", { code });
      if (this.#isResumable) this.#response.destroy();
      else this.#fail(code, `the connection to the server failed (${code})`);
    });
  }

  toClient(text: string, kind: "question" | "answer" | "rejection"): void {
    const response = this.#response;
    if (kind === "question" && !response.headersSent) response.writeHead(200, EVENT_STREAM);
    if (kind === "question") response.write(eventText(text));
    else this.#answer(kind === "answer" ? 200 : 400, text);
  }

  drop(): void {
    if (!this.#response.headersSent) this.#response.writeHead(202);
    this.#response.end();
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    this.#fail("connection_closed", "the gate stopped before the server answered");
    await once(this.#response, "close", { signal: AbortSignal.timeout(500) }).catch(() => {});
  }

  #answer(status: number, text: string | undefined): void {
    const response = this.#response;
    if (response.writableEnded) return;
    if (response.headersSent) response.end(text && eventText(text));
    else response.writeHead(status, { "content-type": "application/json" }).end(text);
  }

  #fail(type: string, problem: string): void {
    const error = this.#open && this.#relay.fail(this.#open, type, problem);
    this.#answer(
      502,
      error ?? (this.#response.headersSent ? undefined : errorMessage(undefined, INTERNAL_ERROR, problem)),
    );
  }

  async #forward(body: string | undefined, open: OpenRequest | undefined): Promise<void> {
    const answer = await send(this.#upstream, this.#request, body, this.#abort.signal);
    const { statusCode, headers } = answer;
    const { "mcp-session-id": session, "www-authenticate": challenge } = headers;
    this.#events.onSession?.(session?.toString());
    const attributes = open?.span.attributes.set("http.response.status_code", BigInt(statusCode));
    if (challenge) attributes?.set("http.response.header.www-authenticate", [sanitizedChallenge(challenge.toString())]);

    if (statusCode >= 300 && statusCode < 400) {
      // A client that followed it would talk to the server directly.
      answer.body.on("error", () => {}).destroy();
      return this.#fail(String(statusCode), "the server redirects. Give --upstream the URL that it redirects to");
    }
    const isStream = statusCode < 300 && mediaType(headers["content-type"]) === EVENT_STREAM["content-type"];
    await (isStream ? this.#relayStream(answer) : this.#relayBody(answer, open));
  }

  async #relayStream({ statusCode, headers, body }: UpstreamResponse): Promise<void> {
    const response = this.#response;
    if (!response.headersSent) response.writeHead(statusCode, { ...EVENT_STREAM, ...endToEnd(headers) }).flushHeaders();
    const pass = this.#relay.fromServer.bind(this.#relay);
    const onId = (id: string): void => {
      this.#isResumable = String(this.#request.headers["mcp-protocol-version"] ?? "") < FIRST_WITHOUT_RESUMING;
      if (this.#open ? this.#isResumable : this.#request.method === "GET") this.#events.onEventId?.(id);
    };
    const push = eventRelay(this.#upstream.maxBytes, pass, (text) => response.write(text), onId);
    for await (const chunk of body as AsyncIterable<Buffer>) {
      push(chunk);
      if (response.writableNeedDrain) await once(response, "drain", { signal: this.#abort.signal });
    }
    if (this.#isResumable) response.end();
    else this.#fail("connection_closed", "the server closed the stream before it answered");
  }

  async #relayBody({ statusCode, headers, body }: UpstreamResponse, open: OpenRequest | undefined): Promise<void> {
    const bytes = await readUpTo(body, this.#upstream.maxBytes);
    if (!bytes) return this.#fail("connection_closed", "the server sent a message that is too large");
    const text = bytes.toString().trim();
    let passed: string | Buffer | undefined = bytes;
    if (statusCode >= 400) {
      const message = parseJson(text);
      const rpcError = isJsonObject(message) && message.jsonrpc === "2.0" ? message.error : undefined;
      if (open) this.#relay.end(open, rpcError ? { rpcError } : { type: String(statusCode) });
      if (this.#response.headersSent && !rpcError) {
        passed = errorMessage(open?.id, INTERNAL_ERROR, `the server answered with HTTP ${statusCode}`);
      }
    } else if (text !== "" && (open || statusCode === 200) && this.#request.method === "POST") {
      passed = this.#relay.fromServer(text);
    }
    const unanswered = open && this.#relay.fail(open, "connection_closed", "the server's reply holds no answer");
    if (unanswered) return this.#answer(502, unanswered);
    if (this.#response.headersSent) return this.#answer(statusCode, passed?.toString());
    this.#response.writeHead(statusCode, endToEnd(headers)).end(passed);
  }
}
