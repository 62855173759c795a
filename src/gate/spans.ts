// The spans that the gate makes, and what it writes on them.
import { randomBytes } from "node:crypto";
import type { JsonObject } from "../base/json/json.ts";
import { newResource, newScope, type Attributes, type Resource } from "../base/model/common.ts";
import { newSpan, SpanKind, StatusCode, type Span } from "../base/model/span.ts";
import { VERSION } from "../base/util/package.ts";
import type { ToolDefinition } from "../calls/dialects/definitions.ts";
import type { Call } from "../calls/model/call.ts";
import { schemaHash } from "../judge/schemas/hash.ts";
import { annotationKey, ANNOTATIONS, type GateAction } from "../sdk/attributes/gate.ts";
import type { LayerVerdict } from "../sdk/attributes/layers.ts";
import type { Objection } from "./objection.ts";
import { errorOf, type Reply } from "./reply.ts";

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-.*)?$/;
const ENDING_KEY = /^(?:error\.|rpc\.response\.|spanward\.gate\.(?:ending|calibration))/;
const ENDING_OF_RULE = new Map([
  ["unknown_tool", "unknown_tool"],
  ["invalid_arguments", "invalid_arguments"],
  ["output_schema", "invalid_output"],
]);
const SCOPE = newScope("spanward.gate", VERSION);

export interface SpanContext {
  readonly traceId: string;
  readonly spanId: string;
  readonly flags: number;
}

export function parseTraceparent(text: string | undefined): SpanContext | undefined {
  const parts = text && TRACEPARENT.exec(text.trim().toLowerCase());
  return parts ? { traceId: parts[1]!, spanId: parts[2]!, flags: Number.parseInt(parts[3]!, 16) } : undefined;
}

export const traceparentOf = ({ traceId, spanId, flags }: SpanContext): string =>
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
export function startSpan(resource: Resource, parent: SpanContext, attributes: Attributes, startMs: number): Span {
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
 * A second span for a call whose first has ended. It has the same attributes, less those about the ending. It is the
 * first one's child, so that the collector joins the two even where the client makes no span.
 */
export function spanAfter(ended: Span): Span {
  const attributes = new Map([...ended.attributes].filter(([key]) => !ENDING_KEY.test(key)));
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

export function describeTool(attributes: Attributes, { inputSchema, annotations }: ToolDefinition): void {
  if (inputSchema) attributes.set("spanward.gate.schema_hash", schemaHash(inputSchema));
  for (const name of ANNOTATIONS) {
    const value = (annotations as JsonObject | undefined)?.[name];
    if (typeof value === "boolean") attributes.set(annotationKey(name), value);
  }
}

export function describeEnding(attributes: Attributes, { ending }: Call, { rule }: LayerVerdict): void {
  const word = ENDING_OF_RULE.get(rule ?? "") ?? (ending === "returned" || ending === "waiting" ? ending : undefined);
  if (word) attributes.set("spanward.gate.ending", word);
}

/** An objection with a waiver is only recorded, beside the action that it would have led to. */
export function describeAction(
  attributes: Attributes,
  action: GateAction,
  objection?: Omit<Objection, "advice">,
): void {
  const { reason, rule, waiver } = objection ?? {};
  attributes.set("spanward.gate.action", waiver ? "record" : action);
  for (const [name, value] of Object.entries({ would: waiver && action, waiver, reason, rule })) {
    if (value === undefined) attributes.delete(`spanward.gate.${name}`);
    else attributes.set(`spanward.gate.${name}`, value);
  }
}
