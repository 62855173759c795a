// Tool calls as spans, and the tool_health events that the real stages make of them.
import { SpanKind, StatusCode } from "../../src/base/model/span.ts";
import { span, START_MS, toolSpan, traceIdOf, traces } from "./builders.ts";
import { runPipeline } from "./pipeline.ts";

const failure = (attributes) => ({ statusCode: StatusCode.error, attributes });
const http = (status, challenge = undefined) =>
  failure({
    "error.type": String(status),
    "http.response.status_code": BigInt(status),
    "http.response.header.www-authenticate": challenge && [challenge],
  });
const rpc = (code) => failure({ "error.type": code, "rpc.response.status_code": code });
const DONE = { content: [{ type: "text", text: '{"id":"T-1"}' }] };

export const ENDINGS = {
  refused: failure({ "error.type": "ECONNREFUSED" }),
  cutOff: failure({ "error.type": "ECONNRESET" }),
  unavailable: http(503),
  expired: http(401, 'Bearer error="invalid_token"'),
  forbidden: http(403, 'Bearer error="insufficient_scope", scope="payroll:read"'),
  oldVersion: rpc("-32022"),
  toolError: { result: { content: [{ type: "text", text: "The index is being rebuilt." }], isError: true } },
  bare: failure({}),
  waits: { result: { resultType: "input_required", inputRequests: {} } },
  returns: { result: DONE },
  verified: { result: DONE, attributes: { "spanward.hint.outcome": "verified" } },
  absent: { result: DONE, attributes: { "spanward.hint.outcome": "absent" } },
};

export const TOOLS = { "read_*": { read_only: true }, "write_*": { writes: "create" } };

let runs = 0;

/** One run that starts `at` seconds in. Each call is `[tool, ending]`, a second after the one before. */
export function runOf(calls, { at = 0, agent = "support", server = "crm", startMs = START_MS + at * 1000 } = {}) {
  const root = span({
    name: `invoke_agent ${agent}`,
    traceId: traceIdOf(++runs),
    startMs,
    endMs: startMs + calls.length * 1000,
    attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent },
  });
  const spans = calls.map(([tool, ending], index) =>
    toolSpan(tool, {
      kind: SpanKind.client,
      parent: root,
      args: { page: 1 },
      startMs: startMs + index * 1000,
      ...ENDINGS[ending],
      attributes: { "mcp.method.name": "tools/call", "mcp.server.name": server, ...ENDINGS[ending].attributes },
    }),
  );
  return [root, ...spans];
}

/** The default config, so that these are the events that the dashboard gets. */
export const HEALTH_EVENTS = { config: { tools: TOOLS }, exporter: "dashboard" };

export const eventsOf = async (...spans) => (await runPipeline({ ...HEALTH_EVENTS, batches: [traces(...spans)] })).logs;
