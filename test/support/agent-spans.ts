// The spans and messages of an agent, its model, its MCP calls and what they call in turn.
import { SpanKind, StatusCode } from "../../src/base/model/span.ts";
import { span, START_MS } from "./builders.ts";

export const FAILED = StatusCode.error;

/** Start and end, in milliseconds after the first built span. */
export const during = (start, end) => ({ startMs: START_MS + start, endMs: START_MS + end });

export const thrown = (type, message) => ({
  statusCode: FAILED,
  statusMessage: message,
  events: [{ name: "exception", attributes: { "exception.type": type, "exception.message": message } }],
});

export const mcpResult = (body, isError = undefined) => ({
  content: [{ type: "text", text: typeof body === "string" ? body : JSON.stringify(body) }],
  isError,
});

export const agentSpan = (fields = {}) =>
  span({
    name: "invoke_agent",
    attributes: { "gen_ai.operation.name": "invoke_agent" },
    ...during(0, 1000),
    ...fields,
  });

export const mcpSpan = (side, tool, { args = undefined, result = undefined, ...fields } = {}) =>
  span({
    name: `tools/call ${tool}`,
    kind: SpanKind[side],
    service: side === "server" ? "crm" : "agent",
    ...fields,
    attributes: {
      "mcp.method.name": "tools/call",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.arguments": JSON.stringify(args),
      "gen_ai.tool.call.result": JSON.stringify(result),
      ...fields.attributes,
    },
  });

/** `status` is a number, or the error of a request that got none. */
export function httpSpan(parent, status, { method = "POST", url = "http://crm.test/mcp", ...fields } = {}) {
  const isAnswered = typeof status === "number";
  const hasFailed = !isAnswered || status >= 400;
  return span({
    name: method,
    kind: SpanKind.client,
    parent,
    service: parent.resource.attributes.get("service.name"),
    statusCode: hasFailed ? FAILED : 0,
    ...fields,
    attributes: {
      "http.request.method": method,
      "url.full": url,
      "http.response.status_code": isAnswered ? BigInt(status) : undefined,
      "error.type": hasFailed ? String(status) : undefined,
      ...fields.attributes,
    },
  });
}

export const databaseSpan = (parent, statement, fields = {}) =>
  span({
    name: statement.split(" ")[0],
    kind: SpanKind.client,
    parent,
    service: parent.resource.attributes.get("service.name"),
    ...fields,
    attributes: { "db.system.name": "postgresql", "db.query.text": statement, ...fields.attributes },
  });

export const says = (content) => ({ role: "user", parts: [{ type: "text", content }] });
export const replies = (content) => ({ role: "assistant", parts: [{ type: "text", content }] });
export const proposes = (id, name, args = {}) => ({
  role: "assistant",
  parts: [{ type: "tool_call", id, name, arguments: args }],
});
export const isTold = (id, response) => ({ role: "tool", parts: [{ type: "tool_call_response", id, response }] });

export const chatSpan = (parent, input, output, { tools = undefined, ...fields } = {}) =>
  span({
    name: "chat",
    parent,
    ...fields,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.input.messages": JSON.stringify(input),
      "gen_ai.output.messages": JSON.stringify(output),
      "gen_ai.tool.definitions": JSON.stringify(tools),
    },
  });
