import { randomBytes } from "node:crypto";
import { newResource, newScope, type Attributes, type Resource } from "../base/model/common.ts";
import { newSpan, SpanKind, StatusCode, type Span } from "../base/model/span.ts";
import { VERSION } from "../base/util/package.ts";
import { errorOf, type Reply } from "./ending.ts";

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-.*)?$/;
const OF_THE_ENDING = /^(?:error\.|rpc\.response\.|spanward\.gate\.(?:ending|calibration))/;
const SCOPE = newScope("spanward.gate", VERSION);

export interface Parent {
  readonly traceId: string;
  readonly spanId: string;
  readonly flags: number;
}

export function parseTraceparent(text: string | undefined): Parent | undefined {
  const parts = text && TRACEPARENT.exec(text.trim().toLowerCase());
  return parts ? { traceId: parts[1]!, spanId: parts[2]!, flags: Number.parseInt(parts[3]!, 16) } : undefined;
}

export const traceparentOf = ({ traceId, spanId, flags }: Parent): string =>
  `00-${traceId}-${spanId}-${flags.toString(16).padStart(2, "0")}`;

export const gateResource = (serviceName = "spanward-gate"): Resource =>
  newResource(
    new Map([
      ["service.name", serviceName],
      ["service.version", VERSION],
    ]),
  );

const toNanos = (ms: number): bigint => BigInt(Math.round(ms * 1000)) * 1000n;

/** Named by the MCP conventions, or as `execute_tool` where the call is not MCP's. */
export function startSpan(resource: Resource, parent: Parent, attributes: Attributes, startMs: number): Span {
  const span = newSpan(resource, SCOPE);
  const method = attributes.get("mcp.method.name");
  const tool = attributes.get("gen_ai.tool.name");
  const operation = typeof method === "string" ? method : "execute_tool";
  span.name = typeof tool === "string" ? `${operation} ${tool}` : operation;
  span.kind = method === undefined ? SpanKind.internal : SpanKind.client;
  span.traceId = parent.traceId;
  span.parentSpanId = parent.spanId;
  span.flags = parent.flags;
  span.spanId = randomBytes(8).toString("hex");
  span.startTimeUnixNano = toNanos(startMs);
  span.attributes = attributes;
  return span;
}

/**
 * Starts where an ended span ends, and says the same of the request but nothing of how it ended. As its child, it is
 * known for the same call even where the client makes no span.
 */
export function spanAfter(ended: Span): Span {
  const attributes = new Map([...ended.attributes].filter(([key]) => !OF_THE_ENDING.test(key)));
  const span = startSpan(ended.resource, ended, attributes, 0);
  span.startTimeUnixNano = ended.endTimeUnixNano;
  return span;
}

/** With no reply, the request never went out. */
export function endSpan(span: Span, reply: Reply | undefined, endMs: number): void {
  span.endTimeUnixNano = toNanos(endMs);
  const error = reply && errorOf(reply);
  if (!error) return;
  span.statusCode = StatusCode.error;
  span.attributes.set("error.type", error.type);
  if ("rpcError" in reply) span.attributes.set("rpc.response.status_code", error.type);
}
