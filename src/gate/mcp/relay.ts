import {
  isJsonObject,
  isTooLargeToParse,
  jsonToValue,
  parseJson,
  stringifyJson,
  type Json,
  type JsonObject,
} from "../../base/json/json.ts";
import type { Attributes } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { asText } from "../../calls/dialects/embedded.ts";
import { HINT_ATTRIBUTES } from "../../sdk/attributes/calls.ts";
import type { Oversized } from "./bounded-buffer.ts";
import type { Reply } from "../reply.ts";
import { GatedCall, type Decision, type Confirm, type Handling } from "../gated-call.ts";
import type { Caller } from "../runs.ts";
import { endSpan, traceparentOf } from "../spans.ts";
import { isOurs } from "./confirmations.ts";
import {
  errorMessage,
  INTERNAL_ERROR,
  INVALID_REQUEST,
  isId,
  objectAt,
  denialMessage,
  resultMessage,
  salvageId,
  withMember,
  type Id,
} from "./messages.ts";
import { describeIdentity, shortText, type Client, type ClientFacts, type Server } from "./peers.ts";
import { withHandling, withoutSecrets } from "./rewrites.ts";

const MAX_OPEN_REQUESTS = 4096;
const TASK_STATES = ["tasks/get", "tasks/cancel", "notifications/tasks", "notifications/tasks/status"];

/** The transport of one client message: where it is forwarded, and where its answer goes. */
export interface ClientChannel extends Omit<Caller, "connection"> {
  /** What the transport adds to a span. */
  readonly attributes: Attributes;
  /** `request` is set for a message that awaits an answer. */
  toServer(text: string, request?: OpenRequest): void;
  /** For the gate's own messages. An `answer` or a `rejection` is the last that this message gets. */
  toClient(text: string, kind: "question" | "answer" | "rejection"): void;
  /** The message was for the gate, or its request was cancelled before it went out. */
  drop(): void;
}

export interface OpenRequest {
  readonly id: Id;
  readonly method: string;
  readonly taskId: Json | undefined;
  readonly span: Span;
  readonly credentials: readonly string[];
  readonly call?: GatedCall;
}

/** Relays the messages of one connection as they were written, and takes its tool calls through the gate. */
export class Relay {
  readonly client: Client;
  readonly #server: Server;
  /** By id as text, because some clients take the answer "7" for the request 7. */
  readonly #open = new Map<string, OpenRequest>();

  constructor(server: Server, client: Client) {
    this.#server = server;
    this.client = client;
  }

  get isBusy(): boolean {
    return [...this.#open.values()].some(({ call }) => call?.isSent);
  }

  isOpen(id: Id): boolean {
    return this.#open.has(String(id));
  }

  /** Takes a message that `readClientMessage` has accepted. Returns it as a request, if it is one. */
  fromClient(text: string, message: JsonObject | Json[], channel: ClientChannel): OpenRequest | undefined {
    const fields: JsonObject = Array.isArray(message) ? {} : message;
    const { id, method } = fields;
    const params = objectAt(fields, "params");
    const isCancellation = method === "notifications/cancelled" && isId(params.requestId);
    const cancelled = isCancellation && this.#open.get(String(params.requestId as Id));
    if (cancelled) this.end(cancelled, { type: "cancelled" });

    if (method === undefined && isOurs(id)) {
      this.#server.confirmations.onAnswer(id, fields);
      channel.drop();
    } else if (typeof method !== "string" || !isId(id)) {
      channel.toServer(text);
    } else if (this.isOpen(id)) {
      // An error under this id would end the other call.
      channel.toClient(errorMessage(undefined, INVALID_REQUEST, "the id is in use"), "rejection");
    } else if (this.#open.size >= MAX_OPEN_REQUESTS) {
      channel.toClient(errorMessage(id, INVALID_REQUEST, "too many requests are open"), "rejection");
    } else {
      const facts = this.client.factsFor(method, params);
      const request = this.#start(id, method, params, facts, channel);
      this.#open.set(String(id), request);
      this.#admit(text, params, facts, request, channel);
      return request;
    }
    return undefined;
  }

  /** Returns what the client gets in its place, if anything. */
  fromServer(text: string | Oversized): string | undefined {
    const message = typeof text === "string" ? parseJson(text) : undefined;
    if (typeof text !== "string" || typeof message !== "object" || message === null) return this.#unreadable(text);
    if (Array.isArray(message)) {
      const written = message.map((one) => stringifyJson(one));
      const passed = written.map((one) => this.fromServer(one));
      const kept = passed.filter((one) => one !== undefined);
      if (passed.every((one, index) => one === written[index])) return text;
      return kept.length > 0 ? `[${kept.join()}]` : undefined;
    }
    const { id, method, result, error } = message;
    if (result === undefined && error === undefined) {
      if (typeof method !== "string") return this.#unreadable(text);
      if (!TASK_STATES.includes(method)) return text;
      const handling = this.#onTaskState(objectAt(message, "params"));
      return withHandling(this.#scrubbed(text, message, []), ["params", "result"], handling);
    }
    const request = isId(id) ? this.#open.get(String(id)) : undefined;
    // A tool's result that comes late or twice has not been judged.
    if (!request)
      return isJsonObject(result) && ("content" in result || "structuredContent" in result) ? undefined : text;
    // A malformed reply may have both, and a lenient client would use its result.
    const reply: Reply = result !== undefined && (result !== null || !error) ? { result } : { rpcError: error ?? null };
    const handling = this.end(request, reply);
    const passed = this.#scrubbed(text, message, request.credentials);
    if (request.method === "tasks/result") {
      return withHandling(passed, ["result"], this.#server.tasks.onReply({ taskId: request.taskId ?? null }, reply));
    }
    if (!TASK_STATES.includes(request.method)) return withHandling(passed, ["result"], handling);
    const state = { taskId: request.taskId ?? null, ...objectAt(message, "result") };
    return withHandling(passed, ["result", "result"], this.#onTaskState(state));
  }

  /** Ends a request, if it is still open. */
  end(request: OpenRequest, reply: Reply): Handling {
    const server = this.#server;
    const { gate, tasks, confirmations } = server;
    const { id, method, span, call } = request;
    if (this.#open.get(String(id)) !== request) return {};
    this.#open.delete(String(id));
    const result = "result" in reply && isJsonObject(reply.result) ? reply.result : undefined;
    if (result) server.learn(method, result);
    if (result && method === "initialize") {
      const version = shortText(result.protocolVersion);
      this.client.handshake = { ...this.client.handshake, protocolVersion: version };
      if (version) span.attributes.set("mcp.protocol.version", version);
    }
    describeIdentity(span.attributes, "server", server.identity);
    if (!call) {
      endSpan(span, reply, gate.clock());
      if (method !== "ping") gate.export(span, reply, request.credentials);
      return {};
    }
    if (result && tasks.adopt(call, result)) return {};
    if (result?.resultType === "input_required" && span.attributes.has("spanward.gate.confirmed")) {
      confirmations.carryOver(call, result);
    }
    return call.finish(reply);
  }

  /** Ends a request that will get no answer, and returns the error for its client. */
  fail(request: OpenRequest, type: string, problem: string): string | undefined {
    if (this.#open.get(String(request.id)) !== request) return undefined;
    this.end(request, { type });
    return errorMessage(request.id, INTERNAL_ERROR, problem);
  }

  failAll(type: string, problem: string): string[] {
    return [...this.#open.values()].flatMap((request) => this.fail(request, type, problem) ?? []);
  }

  #scrubbed(text: string, message: JsonObject, credentials: readonly string[]): string {
    const { gate } = this.#server;
    return gate.scrubsResults ? withoutSecrets(text, message, (value) => gate.scrubJson(value, credentials)) : text;
  }

  #onTaskState(state: JsonObject): Handling {
    const handling = this.#server.tasks.onState(state);
    return isJsonObject(state.result) ? handling : {};
  }

  #unreadable(text: string | Oversized): string | undefined {
    const isTooLarge = typeof text !== "string" || isTooLargeToParse(text);
    const problem = `the server sent a message that is ${isTooLarge ? "too large" : "not JSON-RPC"}`;
    this.#server.gate.logger.warn(problem);
    // The server's own requests have ids of their own.
    const isRequest = /^[^[{]*\{[^{]*"method"\s*:/.test(typeof text === "string" ? text.slice(0, 512) : text.head);
    const request = isRequest ? undefined : this.#open.get(String(salvageId(text)));
    // The tool may have run, as when a connection breaks.
    return request && this.fail(request, "connection_closed", problem);
  }

  #start(id: Id, method: string, params: JsonObject, facts: ClientFacts, channel: ClientChannel): OpenRequest {
    const server = this.#server;
    const { gate, tasks } = server;
    const meta = objectAt(params, "_meta");
    const attributes: Attributes = new Map(channel.attributes);
    attributes.set("mcp.method.name", shortText(method) ?? "").set("jsonrpc.request.id", String(id).slice(0, 128));
    if (facts.protocolVersion) attributes.set("mcp.protocol.version", facts.protocolVersion);
    describeIdentity(attributes, "client", facts);
    const traceparent = asText(meta.traceparent) ?? channel.traceparent;
    const { credential, credentials = [] } = channel;
    const caller = { connection: this.client, traceparent, credential, credentials };
    const { name: tool, arguments: sent, taskId } = params;
    if (method !== "tools/call" || typeof tool !== "string") {
      const { span } = gate.startSpan(caller, attributes, gate.clock());
      if (typeof taskId === "string") tasks.onRequest(taskId, credentials);
      return { id, method, taskId, span, credentials };
    }
    for (const { key } of HINT_ATTRIBUTES) if (key in meta) attributes.set(key, jsonToValue(meta[key]));
    describeIdentity(attributes, "server", server.identity);
    const definition = server.tools.get(tool);
    const listedAs = definition ? undefined : server.spellingOf(tool);
    const asked = { tool, server: server.identity.name, definition, listedAs, arguments: sent ?? {}, attributes };
    const call = new GatedCall(gate, asked, caller);
    return { id, method, taskId, span: call.span, credentials, call };
  }

  #admit(text: string, params: JsonObject, facts: ClientFacts, request: OpenRequest, channel: ClientChannel): void {
    const { id, call } = request;
    if (!call) return channel.toServer(text, request);
    const { gate, confirmations } = this.#server;
    let question: JsonObject | undefined;
    const confirm: Confirm = (concern) => {
      if (!facts.canAsk) return "cannot_ask";
      if (!facts.isModern) return confirmations.ask(call, concern, (message) => channel.toClient(message, "question"));
      const answer = confirmations.answerIn(call, params);
      if (answer === undefined) question = confirmations.inputRequired(call, concern);
      return answer ?? "later";
    };
    const proceed = (decision: Decision): void => {
      if (decision === "admitted") {
        let sent = text;
        if (isOurs(params.requestState)) {
          for (const key of ["requestState", "inputResponses"]) sent = withMember(sent, ["params", key], undefined);
        }
        // The server's spans then hang beneath the gate's, and the collector sees one call.
        if (gate.exportsSpans)
          sent = withMember(sent, ["params", "_meta", "traceparent"], `"${traceparentOf(call.span)}"`);
        return channel.toServer(sent, request);
      }
      const answer =
        decision === "ended" ? question && resultMessage(id, question) : denialMessage(id, decision.text, params);
      if (!answer) return channel.drop();
      this.#open.delete(String(id));
      channel.toClient(answer, "answer");
    };
    const decision = call.admit(confirm);
    if (decision instanceof Promise) void decision.then(proceed);
    else proceed(decision);
  }
}
