import { createHash } from "node:crypto";
import { SpanKind, StatusCode } from "../../src/base/model/span.ts";
import { span, START_MS, toolSpan, TRACE_ID } from "./builders.ts";

export const REPORT = { path: "reports/q3.csv", text: "region,total\nnorth,12\n" };
export const TICKET = { id: "T-1001", title: "Printer is on fire" };

const reply = (body, extra = {}) => ({ content: [{ type: "text", text: JSON.stringify(body) }], ...extra });
const failure = (attributes) => ({ statusCode: StatusCode.error, attributes });
const refusal = (status, challenge) =>
  failure({
    "error.type": String(status),
    "http.response.status_code": BigInt(status),
    "http.response.header.www-authenticate": [challenge],
  });

/** Each row has the layer that must fail, if any. */
export const EIGHT_CALLS = [
  { tool: "get_weather", failed: "transport", ...failure({ "error.type": "ECONNREFUSED" }) },
  {
    tool: "get_quote",
    failed: "transport",
    ...failure({ "error.type": "503", "http.response.status_code": 503n }),
  },
  {
    tool: "list_regions",
    failed: "protocol",
    ...failure({ "error.type": "-32601", "rpc.response.status_code": "-32601" }),
  },
  { tool: "read_inbox", failed: "authorization", ...refusal(401, 'Bearer error="invalid_token"') },
  {
    tool: "read_payroll",
    failed: "authorization",
    ...refusal(403, 'Bearer error="insufficient_scope", scope="payroll:read"'),
  },
  {
    tool: "find_customer",
    failed: "execution",
    result: { content: [{ type: "text", text: "The customer index is being rebuilt." }], isError: true },
  },
  {
    tool: "export_report",
    failed: "outcome",
    outcome: "absent",
    args: { path: REPORT.path },
    result: reply({ status: "done", sha256: createHash("sha256").update(REPORT.text).digest("hex") }),
  },
  {
    tool: "create_ticket",
    failed: undefined,
    outcome: "verified",
    args: { title: TICKET.title },
    result: reply({ id: TICKET.id }),
  },
];

/**
 * One run of eight MCP calls: three get a result envelope (37.5%) and one is verified (12.5%). Without `hints`, the
 * last two need verifiers: REPORT was never written, and TICKET exists.
 */
export function eightCalls({ hints = true, traceId = TRACE_ID, startMs = START_MS } = {}) {
  const root = span({
    name: "invoke_agent support",
    traceId,
    startMs,
    endMs: startMs + 900,
    attributes: { "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support" },
  });
  const calls = EIGHT_CALLS.map(({ tool, outcome, args = {}, result, statusCode = StatusCode.ok, attributes }, i) =>
    toolSpan(tool, {
      name: `tools/call ${tool}`,
      kind: SpanKind.client,
      parent: root,
      startMs: startMs + 100 * i + 10,
      endMs: startMs + 100 * i + 60,
      args,
      result,
      statusCode,
      attributes: {
        "mcp.method.name": "tools/call",
        "server.address": "tools.example",
        "spanward.hint.outcome": hints ? outcome : undefined,
        ...attributes,
      },
    }),
  );
  return [root, ...calls];
}
