import { stringAt, type Attributes } from "../../base/model/common.ts";
import { SpanKind, type Span } from "../../base/model/span.ts";
import type { WriteKind } from "../../sdk/attributes/layers.ts";
import { mcpMethodInName } from "../dialects/aliases.ts";
import { REQUIRED_SCOPE } from "../evidence/error-tables.ts";
import { evidenceOfType } from "../evidence/errors.ts";
import type { Evidence } from "../evidence/evidence.ts";
import type { ObservedWrite } from "./call.ts";

/** A span in which one program asks something of another. */
export interface OutboundRequest {
  /** `mcp` is a POST to an MCP endpoint, and `backend` a database, a queue or a model. */
  readonly to: "mcp" | "http" | "backend";
  readonly address?: string;
  /** What it changes if it succeeds. */
  readonly write?: ObservedWrite;
  /** Set on a side request, whose success does not mean that an earlier failed request was retried. */
  readonly aside?: "acknowledgement" | "rollback";
}

const MCP_PATH = /\/(?:mcp|sse|messages)\/?(?:$|\?)|\/mcp\//;
const DISCOVERY_PATH = "/.well-known/";

const CHALLENGE_HEADER = ["http.response.header.www-authenticate", "http.response.header.www_authenticate"];

const HTTP_WRITES = new Map<string, WriteKind>([
  ["POST", "create"],
  ["PUT", "update"],
  ["PATCH", "update"],
  ["DELETE", "delete"],
]);
const DATABASE_WRITES: readonly (readonly [RegExp, WriteKind])[] = [
  [/^(?:insert|create|put_?item|[lr]push|[sxz]add)/i, "create"],
  [/^(?:update|upsert|merge|replace|alter|find_?(?:one_?)?and_?(?:modify|update)|[hm]set|setex|incr|decr)/i, "update"],
  [/^(?:delete|drop|truncate|remove|h?del$)/i, "delete"],
];
const GRPC_STATUSES = new Map([
  ["4", "DEADLINE_EXCEEDED"],
  ["5", "NOT_FOUND"],
  ["7", "PERMISSION_DENIED"],
  ["8", "RESOURCE_EXHAUSTED"],
  ["14", "UNAVAILABLE"],
  ["16", "UNAUTHENTICATED"],
]);

/** The first of these attributes as text. Senders differ on whether a code is a number. */
export function textAt(attributes: Attributes, ...keys: string[]): string | undefined {
  for (const key of keys) {
    const found = attributes.get(key);
    const value = Array.isArray(found) ? found[0] : found;
    if (value !== undefined && value !== "" && typeof value !== "object") return String(value);
  }
  return undefined;
}

const httpStatusOf = (attributes: Attributes): string | undefined =>
  textAt(attributes, "http.response.status_code", "http.status_code");

export const rpcStatusOf = (attributes: Attributes): string | undefined =>
  textAt(attributes, "rpc.status_code", "rpc.response.status_code", "rpc.jsonrpc.error_code", "rpc.grpc.status_code");

export function addressOf(attributes: Attributes): string | undefined {
  const host = textAt(attributes, "server.address", "net.peer.name");
  if (host === undefined) {
    const url = textAt(attributes, "url.full", "http.url");
    return url === undefined ? undefined : URL.parse(url)?.host;
  }
  const port = textAt(attributes, "server.port", "net.peer.port");
  return port === undefined || port === "443" || port === "80" ? host : `${host}:${port}`;
}

/** What an HTTP answer says: its status and, on a refusal, its challenge. */
export function evidenceOfHttp(attributes: Attributes): Evidence[] {
  const code = httpStatusOf(attributes);
  if (code === undefined || !/^[1-5]\d\d$/.test(code)) return [];
  if (code < "400") return [{ cause: "http_answered" }];
  const evidence: Evidence[] = [{ cause: "http_status", code }];
  const challenge = textAt(attributes, ...CHALLENGE_HEADER);
  if (code === "403" && challenge?.includes("insufficient_scope")) {
    evidence.push({ cause: "insufficient_scope", code, scope: REQUIRED_SCOPE.exec(challenge)?.[1] });
  }
  return evidence;
}

/** What the status of a gRPC, Connect or database answer says. */
export function evidenceOfBackend(attributes: Attributes): Evidence[] {
  const status = rpcStatusOf(attributes);
  if (status === undefined || /^(?:0|ok)$/i.test(status)) return [];
  const name = GRPC_STATUSES.get(status) ?? status.toUpperCase();
  return [name === "NOT_FOUND" ? { cause: "not_found", code: name, reason: "not_found" } : evidenceOfType(name)];
}

function httpRequest({ attributes }: Span, method = ""): OutboundRequest {
  const url = textAt(attributes, "url.path", "url.full", "http.url", "http.target") ?? "";
  const status = httpStatusOf(attributes);
  const address = addressOf(attributes);
  if (MCP_PATH.test(url) || url.includes(DISCOVERY_PATH)) {
    const isMessage = method === "POST" && status !== "202";
    return { to: "mcp", address, aside: isMessage ? undefined : "acknowledgement" };
  }
  const kind = HTTP_WRITES.get(method);
  return { to: "http", address, write: kind && { kind, certain: method !== "POST" || status === "201" } };
}

function databaseRequest({ attributes, name }: Span): OutboundRequest {
  const statement = textAt(attributes, "db.operation.name", "db.operation", "db.query.text", "db.statement") ?? name;
  const [verb = ""] = statement.trimStart().slice(0, 32).split(/\s/, 1);
  if (/^rollback/i.test(verb)) return { to: "backend", aside: "rollback" };
  // In SQL, SET changes the session. In a key-value store it writes.
  const isStore = /redis|valkey|memcached/.test(textAt(attributes, "db.system.name", "db.system") ?? "");
  const kind = isStore && /^set$/i.test(verb) ? "update" : DATABASE_WRITES.find(([word]) => word.test(verb))?.[1];
  return { to: "backend", write: kind && { kind, certain: true } };
}

export function readRequest(span: Span): OutboundRequest | undefined {
  const { attributes } = span;
  const method = stringAt(attributes, "http.request.method") ?? stringAt(attributes, "http.method");
  if (method !== undefined || httpStatusOf(attributes) !== undefined) return httpRequest(span, method?.toUpperCase());
  if (attributes.has("db.system.name") || attributes.has("db.system")) return databaseRequest(span);
  if (attributes.has("messaging.system"))
    return { to: "backend", write: span.kind === SpanKind.producer ? { kind: "send", certain: true } : undefined };
  // MCP's other methods, such as the `initialize` of a session opened for this call, travel the same way as the call.
  if (attributes.has("mcp.method.name") || mcpMethodInName(span.name) !== undefined)
    return { to: "mcp", aside: "acknowledgement" };
  if (span.kind !== SpanKind.client) return undefined;
  return { to: attributes.has("rpc.system.name") || attributes.has("rpc.system") ? "http" : "backend" };
}
