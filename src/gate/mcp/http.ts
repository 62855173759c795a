import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { LRUCache } from "lru-cache";
import { isJsonObject, type JsonObject } from "../../base/json/json.ts";
import { globMatcher } from "../../base/text/glob.ts";
import { errorCode } from "../../base/util/errors.ts";
import { addressOfUrl, isLoopback, type Address } from "../../platform/net/address.ts";
import { dispatcherFor } from "../../platform/net/dispatcher.ts";
import { listen } from "../../platform/net/listen.ts";
import { readBounded } from "./bounded-buffer.ts";
import type { Gate } from "../gate.ts";
import { readClientMessage } from "./client-message.ts";
import { HttpExchange } from "./http-exchange.ts";
import { errorMessage, INVALID_REQUEST, isId, META, objectAt } from "./messages.ts";
import { Client, Server } from "./peers.ts";
import { Relay } from "./relay.ts";
import type { Upstream } from "./upstream.ts";

const MAX_CLIENTS = 1024;
const MAX_EVENT_IDS = 16_384;
const CONNECT_TIMEOUT_MS = 5000;
const HEADER_MISMATCH = -32020;
const OTHER_CHARSET = /charset(?!\s*=\s*"?utf-?8\b)/i;

const headerOf = (request: IncomingMessage, name: string): string | undefined => request.headers[name]?.toString();

function refuse(response: ServerResponse, status: number, body: string): void {
  response.writeHead(status, { "content-type": "application/json" }).end(body);
}

/** A modern request repeats parts of its body in headers, and whatever lies beyond the gate may route on those. */
function headersDisagree(request: IncomingMessage, message: JsonObject): boolean {
  const params = objectAt(message, "params");
  const mirrored = {
    "mcp-method": message.method,
    "mcp-name": message.method === "tools/call" ? params.name : undefined,
    "mcp-protocol-version": objectAt(params, "_meta")[META.protocolVersion],
  };
  return Object.entries(mirrored).some(([name, value]) => {
    const header = headerOf(request, name);
    const encoded = header && /^=\?base64\?(.*)\?=$/.exec(header)?.[1];
    return (
      value !== undefined &&
      header !== undefined &&
      value !== (encoded ? Buffer.from(encoded, "base64").toString() : header)
    );
  });
}

/** A web page can reach a port on loopback, by its own origin or by a name that it points there. */
function isFromStranger(request: IncomingMessage, address: Address, origins: readonly string[]): boolean {
  const { origin, host = "" } = request.headers;
  if (origin !== undefined) return !origins.some((pattern) => globMatcher(pattern)(origin));
  const named = URL.parse(`http://${host}`);
  return isLoopback(address.host) && !(named && isLoopback(addressOfUrl(named).host));
}

/** Serves Streamable HTTP in front of one server, until `stopped`. */
export async function serveHttp(gate: Gate, url: URL, address: Address, stopped: Promise<void>): Promise<void> {
  const { max_message_size: maxBytes, allowed_origins: origins } = gate.config.settings;
  const server = new Server(gate);
  // A tool may take any time. Its client decides when to give up.
  const dispatcher = dispatcherFor(url, { headersTimeout: 0, bodyTimeout: 0, connectTimeout: CONNECT_TIMEOUT_MS });
  const upstream: Upstream = { url, dispatcher, maxBytes, hash: gate.hash, logger: gate.logger };
  const sessions = new LRUCache<string, Relay>({
    max: MAX_CLIENTS,
    memoMethod: () => new Relay(server, new Client()),
  });
  const clients = new LRUCache<string, Client>({ max: MAX_CLIENTS, memoMethod: () => new Client() });
  /** With no session, only the id of an event says which request a resumed stream answers. */
  const resumable = new LRUCache<string, Relay>({ max: MAX_EVENT_IDS });
  const exchanges = new Set<HttpExchange>();

  /** With no session, ids are unique only within one POST, and a client is known by what its requests share. */
  const clientKey = ({ headers, socket }: IncomingMessage): string =>
    gate.hash(JSON.stringify([socket.remoteAddress, headers.authorization, headers["user-agent"]]));
  const sessionlessClient = (request: IncomingMessage): Client => clients.memo(clientKey(request));

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reject = (status: number, problem: string): void =>
      refuse(response, status, errorMessage(undefined, INVALID_REQUEST, problem));
    if (isFromStranger(request, address, origins)) return reject(403, "this Origin or Host is not allowed");
    if (request.url?.includes("/.well-known/")) return reject(404, "sign-in through the gate is not supported");
    const session = headerOf(request, "mcp-session-id");
    const ofSession = session === undefined ? undefined : sessions.memo(gate.hash(session));
    const eventKey = (id: string): string => clientKey(request) + gate.hash(id);
    const open = (relay: Relay, onSession?: (session: string | undefined) => void): HttpExchange => {
      const onEventId = ofSession ? undefined : (id: string) => void resumable.set(eventKey(id), relay);
      const exchange = new HttpExchange(upstream, relay, request, response, { onSession, onEventId });
      exchanges.add(exchange);
      response.once("close", () => exchanges.delete(exchange));
      return exchange;
    };
    const usualRelay = (): Relay => ofSession ?? new Relay(server, sessionlessClient(request));
    if (request.method !== "POST") {
      const resumed = ofSession ?? resumable.get(eventKey(headerOf(request, "last-event-id") ?? ""));
      return open(resumed ?? usualRelay()).toServer(undefined);
    }

    // A server that honours another charset would read other text than the gate does.
    if (OTHER_CHARSET.test(request.headers["content-type"] ?? "")) return reject(415, "a message must be UTF-8");
    const read = readClientMessage(await readBounded(request, maxBytes), (id) => ofSession?.isOpen(id) ?? false);
    if (response.destroyed) return;
    if ("rejection" in read) return refuse(response, read.isOversized ? 413 : 400, read.rejection);
    const { text, message } = read;
    if (isJsonObject(message) && headersDisagree(request, message)) {
      const id = isId(message.id) ? message.id : undefined;
      return refuse(response, 400, errorMessage(id, HEADER_MISMATCH, "the Mcp- headers and the body disagree"));
    }
    if (!isJsonObject(message) || message.method !== "initialize") return open(usualRelay()).relay(text, message);
    const relay = new Relay(server, new Client());
    open(relay, (given) => {
      if (given === undefined) sessionlessClient(request).handshake = relay.client.handshake;
      else sessions.set(gate.hash(given), relay);
    }).relay(text, message);
  }

  const listener = await listen("the gate", address, () =>
    createServer((request, response) => {
      handle(request, response).catch((error: unknown) => {
        if (!request.destroyed) gate.logger.error("a request could not be relayed", { code: errorCode(error) });
        response.destroy();
      });
    }),
  );
  if (!isLoopback(address.host))
    gate.logger.warn("the gate listens beyond loopback, with no TLS and no sign-in of its own");
  gate.logger.info("ready", { listen: listener.address, upstream: url.origin });
  await stopped;
  listener.stopAccepting();
  await Promise.all(Array.from(exchanges, (exchange) => exchange.stop()));
  listener.close();
  for (const relay of [...sessions.values(), ...resumable.values()])
    relay.failAll("connection_closed", "the gate stopped");
  server.tasks.close();
  await dispatcher.destroy();
}
