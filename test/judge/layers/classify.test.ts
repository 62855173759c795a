import { describe, expect, test } from "@jest/globals";
import { classifyLayers } from "../../../processors/classify-layers/index.ts";
import { SpanKind, StatusCode } from "../../../src/base/model/span.ts";
import { valueHash } from "../../../src/judge/flow/value-hash.ts";
import { agentSpan, databaseSpan, FAILED, httpSpan, mcpResult, mcpSpan, thrown } from "../../support/agent-spans.ts";
import { span, toolSpan, traces } from "../../support/builders.ts";
import { EIGHT_CALLS, eightCalls } from "../../support/eight-calls.ts";
import { judge, judgeOne } from "../../support/judged.ts";
import { runPipeline, TEST_KEY } from "../../support/pipeline.ts";

const P = "passed";
const U = "unobserved";
const F = "failed";
const layers = (transport, protocol, authorization, execution, outcome) => ({
  transport,
  protocol,
  authorization,
  execution,
  outcome,
});

describe.each([StatusCode.ok, StatusCode.unset])("an MCP call with span status %i", (statusCode) => {
  const judgeGreen = (fields) => judgeOne([toolSpan("search", { statusCode, ...fields })]);

  test.each([{ attributes: { "error.type": "tool_error" } }, { result: { isError: true } }])(
    "fails at execution on %j",
    async (fields) => {
      expect(await judgeGreen(fields)).toMatchObject({
        state: "failed",
        failed: "execution",
        layers: layers(P, P, P, F, U),
        channel: "tool",
        confidence: "high",
        nextAction: "inspect_tool",
      });
    },
  );

  test.each([
    { "rpc.status_code": "-32601" },
    { "rpc.response.status_code": "-32601" },
    { "rpc.jsonrpc.error_code": -32601n },
  ])("fails at protocol on a JSON-RPC code under any of its names (%#)", async (attributes) => {
    expect(await judgeGreen({ attributes })).toMatchObject({
      failed: "protocol",
      layers: layers(P, F, U, U, U),
      errorCode: "-32601",
      channel: "protocol",
      nextAction: "refresh_discovery",
    });
  });

  test("passes execution on a result that only talks of errors", async () => {
    const verdict = await judgeGreen({ result: { isError: false, text: "0 errors" } });
    expect(verdict).toMatchObject({ state: "unverified", layers: layers(P, P, P, P, U) });
    expect(verdict.failed).toBeUndefined();
  });
});

const textContent = (text) => `[TextContent(type='text', text='${text}', annotations=None, meta=None)]`;

test.each([
  ['{"isError":"true","content":[]}', "execution", F],
  ['{"is_error":true}', "execution", F],
  ['{"status":"error","message":"no stock"}', "execution", F],
  ['{"success":false,"message":"no stock"}', "execution", F],
  ['{"code":-32602,"message":"bad"}', "protocol", U],
  [`meta=None content=${textContent("no stock")} structuredContent=None isError=True`, "execution", F],
  [`CallToolResult(content=${textContent("no stock")}, is_error=True, result_type='complete')`, "execution", F],
  [`meta=None content=${textContent("isError=True")} structuredContent=None isError=False`, undefined, P],
  ['{"isError":true,"content":[{"type":"text","text":"no st', "execution", F],
  ['{"content":[{"type":"text","text":"no st', undefined, U],
  ["content='no stock' name='search' tool_call_id='c1' status='error'", "execution", F],
  [`content='{"isError": true}' name='search' tool_call_id='c1'`, "execution", F],
  ["content='in stock' name='search' tool_call_id='c1'", undefined, P],
  ['{"status":"error"}', undefined, U],
  ['{"job_id":7,"status":"error","message":"the job ran out of memory"}', undefined, U],
])("a green span with the result %s fails at %s", async (result, failed, execution) => {
  const verdict = await judgeOne([toolSpan("search", { attributes: { "gen_ai.tool.call.result": result } })]);
  expect([verdict.failed, verdict.layers.execution]).toEqual([failed, execution]);
});

test("a span with a call's standard keys is a call, unless it names another operation", async () => {
  const attributes = { "gen_ai.tool.name": "search", "error.type": "tool_error" };

  expect(await judge([span({ attributes })])).toMatchObject([{ tool: "search", failed: "execution" }]);
  expect(await judge([span({ attributes: { ...attributes, "gen_ai.operation.name": "chat" } })])).toEqual([]);
});

test("eight calls each fail at exactly their own layer, or at none", async () => {
  const verdicts = await judge(eightCalls());
  const failedLayers = ({ layers }) => Object.keys(layers).filter((layer) => layers[layer] === F);
  expect(verdicts.map(failedLayers)).toEqual(EIGHT_CALLS.map(({ failed }) => (failed ? [failed] : [])));
  expect(verdicts.map(({ nextAction, retryOwner }) => [nextAction, retryOwner])).toEqual([
    ["retry_bounded", "runtime"],
    ["retry_bounded", "runtime"],
    ["refresh_discovery", "developer"],
    ["refresh_token_once", "credential_owner"],
    ["request_scope", "administrator"],
    ["inspect_tool", "developer"],
    ["verify_destination", "developer"],
    [undefined, undefined],
  ]);
  expect(verdicts[4]).toMatchObject({ requiredScope: "payroll:read", layers: layers(P, U, F, U, U) });
  expect(verdicts[7]).toMatchObject({ state: "verified", outcomeMethod: "hint", layers: layers(P, P, P, P, P) });
});

test.each([
  ["Error", "getaddrinfo ENOTFOUND crm.test", "transport", "ENOTFOUND"],
  ["ssl.SSLCertVerificationError", "bad chain", "transport", "SSLCertVerificationError"],
  ["HTTPError", "429 Client Error: Too Many Requests for url", "transport", "429"],
  ["AxiosError", "Request failed with status code 503", "transport", "503"],
  ["McpError", "MCP error -32000: Connection closed", "transport", "-32000"],
  ["Error", 'POSTing to endpoint (HTTP 401): {"error":{"code":-32001}}', "authorization", "401"],
  ["Error", 'POSTing to endpoint (HTTP 400): {"error":{"code":-32022}}', "protocol", "-32022"],
  ["McpError", "MCP error -32001: Session not found", "protocol", "-32001"],
  ["McpError", "MCP error -32603: Internal error", "protocol", "-32603"],
  ["McpError", "MCP error -32603: upstream answered HTTP 503", "execution", "503"],
  ["McpError", "MCP error -32602: Structured content does not match the tool's output schema", "execution", "-32602"],
  ["ToolException", "MCP tool 'search' on server 'crm' returned an error: 401 Unauthorized", "execution", "401"],
  ["ToolException", "Error calling tool search: Error POSTing to endpoint: try later", "undetermined", undefined],
  ["PermissionError", "[Errno 13] Permission denied: '/srv/503.txt'", "execution", "PermissionError"],
  ["KeyError", "Tool hammer not found in the warehouse", "execution", "KeyError"],
  ["ValueError", "API call rejected", "execution", "ValueError"],
  ["ValueError", "balance is -32601.50", "execution", "ValueError"],
  ["ValueError", "Cannot refund: request was cancelled by the customer", "execution", "ValueError"],
  ["ValueError", "the balance would be -32600 after this", "execution", "ValueError"],
  ["connection_refused", "no", "transport", "connection_refused"],
  ["dns_error", "no", "transport", "dns_error"],
  ["RateLimitError", "slow down", "transport", "RateLimitError"],
  ["unauthorized", "no", "authorization", "unauthorized"],
  ["ForbiddenError", "no", "authorization", "ForbiddenError"],
  ["method_not_found", "no", "protocol", "method_not_found"],
  ["HTTPStatusError", "the request went wrong", "undetermined", "HTTPStatusError"],
  ["Error", "TLS handshake failed", "transport", undefined],
  ["Error", "x509: certificate signed by unknown authority", "transport", undefined],
  ["Error", "Could not resolve host: crm.test", "transport", undefined],
  ["Error", "Not connected", "transport", undefined],
  ["Error", "Service Unavailable", "transport", "503"],
  ["Error", "Server responded with 502", "transport", "502"],
  ["Error", "Forbidden", "authorization", "403"],
  ["Error", "Session terminated", "undetermined", undefined],
  ["MCPClientError", "something odd", "undetermined", "MCPClientError"],
  ["ExceptionGroup", "unhandled errors in a TaskGroup (1 sub-exception)", "undetermined", "ExceptionGroup"],
])("a thrown %s saying %j fails at %s", async (type, message, failed, errorCode) => {
  const verdict = await judgeOne([toolSpan("search", thrown(type, message))]);
  expect([verdict.failed, verdict.errorCode]).toEqual([failed, errorCode]);
});

test("`set_status` turns the green span of a failed call red, and no other", async () => {
  const batches = [traces(toolSpan("get", { result: { error: "not found" } }), toolSpan("get", { result: { id: 1 } }))];
  const statuses = async (config) => {
    const { spans } = await runPipeline({ processors: ["group_by_trace", [classifyLayers, config]], batches });
    return spans.map(({ statusCode, statusMessage }) => `${statusCode} ${statusMessage}`);
  };

  expect(await statuses({})).toEqual(["0 ", "0 "]);
  expect(await statuses({ set_status: true })).toEqual(["2 not_found", "0 "]);
});

test("a message in place of a code never becomes the code", async () => {
  const attributes = { "error.type": "no account for jane@example.com" };
  expect((await judgeOne([toolSpan("search", { attributes })])).errorCode).toBeUndefined();
});

describe("missing evidence", () => {
  test("a bare failure is undetermined", async () => {
    const verdict = await judgeOne([toolSpan("search", { statusCode: FAILED })]);
    expect(verdict).toMatchObject({ state: "failed", failed: "undetermined", layers: layers(U, U, U, U, U) });
  });

  test("a green span with no result passes nothing", async () => {
    const verdict = await judgeOne([toolSpan("search", { statusCode: StatusCode.ok })]);
    expect(verdict).toMatchObject({ state: "unverified", layers: layers(U, U, U, U, U), sideEffect: "unknown" });
  });

  test("a green MCP span passes execution, since it would have shown a tool error", async () => {
    expect((await judgeOne([mcpSpan("client", "search")])).layers.execution).toBe(P);
  });

  test("an ordinary exception is execution, with low confidence", async () => {
    const verdict = await judgeOne([toolSpan("search", thrown("TypeError", "x is undefined"))]);
    expect(verdict).toMatchObject({ failed: "execution", confidence: "low", errorCode: "TypeError" });
    expect(verdict.channel).toBeUndefined();
  });
});

test.each([
  ["a log line", "TypeError: connect ECONNREFUSED, HTTP 503"],
  ["a record of a failed job", { id: 7, status: "error", error: "ECONNREFUSED" }],
  ["an empty error field", { error: null, message: "401 Unauthorized" }],
  ["an error inside a successful MCP result", mcpResult({ error: "MCP error -32601: Method not found" })],
  ["a flag inside a successful MCP result", mcpResult({ isError: true })],
])("a result that holds %s has not failed", async (_what, result) => {
  expect((await judgeOne([toolSpan("read_logs", { result })])).state).toBe("unverified");
});

describe("requests beneath a call", () => {
  test("a refusal that a retry overcame is no failure", async () => {
    const call = mcpSpan("client", "search");
    expect((await judgeOne([call, httpSpan(call, 401), httpSpan(call, 200)])).failed).toBeUndefined();
  });

  test("nor does it explain a later tool error", async () => {
    const call = mcpSpan("client", "search", { attributes: { "error.type": "tool_error" } });
    const verdict = await judgeOne([call, httpSpan(call, 503), httpSpan(call, 200)]);
    expect(verdict).toMatchObject({ failed: "execution", rule: "tool_error" });
  });

  test("a tool that coped with a failed request has not failed", async () => {
    const call = toolSpan("weather", { result: "Sunny, from the cache" });
    expect((await judgeOne([call, httpSpan(call, 503, { url: "http://api.test/w" })])).failed).toBeUndefined();
  });

  test("nor has one that recorded no result", async () => {
    const call = toolSpan("weather");
    expect((await judgeOne([call, httpSpan(call, 503, { url: "http://api.test/w" })])).failed).toBeUndefined();
  });

  test("a 503 from a proxy leaves doubt once the server has the call", async () => {
    const client = mcpSpan("client", "pay", { statusCode: FAILED });
    const verdict = await judgeOne([client, httpSpan(client, 503), mcpSpan("server", "pay", { parent: client })]);
    expect(verdict).toMatchObject({ failed: "transport", state: "uncertain", sideEffect: "unknown" });
  });

  test("a green span with no result takes the refusal of its MCP request", async () => {
    const call = toolSpan("search");
    const request = httpSpan(call, 503);
    expect(await judgeOne([call, request])).toMatchObject({ failed: "transport", evidenceSpanId: request.spanId });
  });

  test("the stream and the session's end that a server may decline are no evidence", async () => {
    const call = toolSpan("search", { statusCode: FAILED });
    const extras = [httpSpan(call, 405, { method: "GET" }), httpSpan(call, 404, { method: "DELETE" })];
    const verdict = await judgeOne([call, httpSpan(call, 403), ...extras]);
    expect(verdict).toMatchObject({ failed: "authorization", errorCode: "403" });
  });

  test.each([401, 503, "ECONNREFUSED"])("%s on the server's own request is downstream", async (status) => {
    const client = mcpSpan("client", "search", { attributes: { "error.type": "tool_error" } });
    const server = mcpSpan("server", "search", { parent: client, attributes: { "error.type": "tool_error" } });
    const request = httpSpan(server, status, { url: "http://ledger.test/rows" });
    expect(await judgeOne([client, httpSpan(client, 200), server, request])).toMatchObject({
      failed: "execution",
      boundary: "downstream",
      errorCode: String(status),
      evidenceSpanId: request.spanId,
      channel: "tool",
    });
  });

  test("only the last of several MCP requests for one call counts", async () => {
    const call = toolSpan("search");
    const first = mcpSpan("client", "search", { parent: call, ...thrown("TypeError", "fetch failed") });
    const verdict = await judgeOne([call, first, mcpSpan("client", "search", { parent: call })]);
    expect(verdict).toMatchObject({ state: "unverified", spanId: call.spanId });
  });
});

describe("states", () => {
  test.each([
    ["waiting", { result: { resultType: "input_required", requestState: "abc" } }],
    ["waiting", { result: { resultType: "task", taskId: "t", status: "working" } }],
    ["waiting", { result: { task: { taskId: "t", status: "working" } } }],
    ["waiting", { statusCode: FAILED, attributes: { "rpc.status_code": "-32042" } }],
    ["waiting", thrown("langgraph.errors.GraphInterrupt", "approve?")],
    ["cancelled", { statusCode: FAILED, attributes: { "error.type": "cancelled" } }],
    ["cancelled", thrown("AbortError", "This operation was aborted")],
    ["cancelled", { result: "Tool execution was not approved." }],
    ["cancelled", { result: { type: "execution-denied", reason: "no" } }],
  ])("%s names no failed layer (%#)", async (state, fields) => {
    const verdict = await judgeOne([toolSpan("pay", fields)]);
    expect([verdict.state, verdict.failed, verdict.layers.execution]).toEqual([state, undefined, U]);
  });

  test("a tool's own error about a cancellation is a failure", async () => {
    const result = mcpResult("The request was cancelled by the customer last week", true);
    expect((await judgeOne([toolSpan("pay", { result })])).state).toBe("failed");
  });

  test.each([
    ["timeout", { irreversible: true }, "uncertain", "reconcile_before_retry"],
    ["ECONNRESET", { writes: "update" }, "uncertain", "reconcile_before_retry"],
    ["504", { writes: "update" }, "uncertain", "reconcile_before_retry"],
    ["timeout", {}, "uncertain", "reconcile_before_retry"],
    ["ECONNRESET", { writes: "update", idempotent: true }, "uncertain", "retry_bounded"],
    ["timeout", { read_only: true }, "failed", "inspect_tool"],
    ["ECONNRESET", { read_only: true }, "failed", "retry_bounded"],
    ["ECONNREFUSED", { irreversible: true }, "failed", "retry_bounded"],
  ])("%s on a tool with contract %j is %s", async (type, pay, state, nextAction) => {
    const call = mcpSpan("client", "pay", { statusCode: FAILED, attributes: { "error.type": type } });
    expect(await judgeOne([call], { tools: { pay } })).toMatchObject({ state, nextAction });
  });

  test("a client that gave up stays in doubt though the server's span ends well", async () => {
    const client = mcpSpan("client", "pay", { statusCode: FAILED, attributes: { "error.type": "timeout" } });
    const verdict = await judgeOne([client, mcpSpan("server", "pay", { parent: client })]);
    expect(verdict).toMatchObject({ state: "uncertain", failed: "execution", rule: "timeout" });
  });

  test("a result that breaks its schema fails at execution", async () => {
    const tools = { search: { output_schema: { type: "object", required: ["rows"] } } };
    const verdict = await judgeOne([toolSpan("search", { result: { count: 0 } })], { tools });
    expect(verdict).toMatchObject({ failed: "execution", rule: "output_schema", boundary: "server" });
  });
});

describe("outcome hints", () => {
  const hinted = (outcome, fields = { result: { ok: true } }) => {
    const attributes = { "spanward.hint.outcome": outcome, "spanward.hint.outcome_method": "read_back" };
    return judgeOne([toolSpan("save", { ...fields, attributes })], { tools: { save: { writes: "create" } } });
  };

  test.each([
    ["verified", { state: "verified", sideEffect: "committed", layers: layers(P, P, P, P, P) }],
    ["absent", { state: "failed", failed: "outcome", sideEffect: "none", layers: layers(P, P, P, P, F) }],
    ["uncertain", { state: "uncertain", sideEffect: "unknown", layers: layers(P, P, P, P, U) }],
  ])("%s", async (outcome, expected) => {
    expect(await hinted(outcome)).toMatchObject({ ...expected, outcomeMethod: "read_back" });
  });

  test("settle a doubt, and never turn a failed call into a success", async () => {
    const lost = thrown("Error", "read ECONNRESET");
    expect(await hinted("absent", lost)).toMatchObject({ failed: "transport", nextAction: "retry_bounded" });
    expect(await hinted("verified", lost)).toMatchObject({ state: "failed", sideEffect: "committed" });
  });
});

describe("side effects", () => {
  const withWrites = (fields, ...statements) => {
    const server = mcpSpan("server", "refund", { args: { order_id: "O-4411" }, ...fields });
    return [server, ...statements.map((statement) => databaseSpan(server, statement))];
  };
  const toolError = { attributes: { "error.type": "tool_error" } };

  test.each([
    ["committed", "update", withWrites({}, "SELECT 1", "UPDATE orders SET x")],
    ["partial", "create", withWrites(toolError, "INSERT INTO refunds")],
    ["unknown", undefined, withWrites(toolError, "INSERT INTO refunds", "ROLLBACK")],
    ["unknown", undefined, withWrites({}, "SET search_path", "SELECT 1")],
  ])("are %s by the statements beneath the call (%#)", async (sideEffect, writeKind, spans) => {
    const verdict = await judgeOne(spans);
    expect([verdict.sideEffect, verdict.writeKind]).toEqual([sideEffect, writeKind]);
  });

  test("name the record by a hash that a search for its id finds", async () => {
    const verdict = await judgeOne(withWrites({}, "DELETE FROM orders"));
    expect(verdict).toMatchObject({ writeKind: "delete", entityHash: valueHash("O-4411", TEST_KEY.hash) });
  });

  test("count a POST only for a tool that is known to write", async () => {
    const call = toolSpan("run", { result: { ok: true } });
    const spans = [call, httpSpan(call, 200, { url: "http://api.test/graphql" })];
    expect((await judgeOne(spans)).sideEffect).toBe("unknown");
    expect(await judgeOne(spans, { tools: { run: { read_only: false } } })).toMatchObject({ changeBasis: "spans" });
  });

  test("follow the hint, then the contract", async () => {
    const tools = { refund: { read_only: true } };
    expect((await judgeOne(withWrites({}, "INSERT INTO audit"), { tools })).sideEffect).toBe("none");
    const attributes = { "spanward.hint.side_effect": "partial" };
    expect((await judgeOne(withWrites({ attributes }), { tools })).sideEffect).toBe("partial");
  });

  test("follow the server's annotations, until a write shows them wrong", async () => {
    const root = agentSpan();
    const listed = { tools: [{ name: "refund", annotations: { readOnlyHint: true } }] };
    const attributes = { "traceloop.entity.output": JSON.stringify(listed) };
    const listing = span({ name: "tools/list.mcp", kind: SpanKind.client, parent: root, attributes });
    expect((await judgeOne([root, listing, ...withWrites({ parent: root })])).sideEffect).toBe("none");
    expect((await judgeOne([root, listing, ...withWrites({ parent: root }, "UPDATE x")])).sideEffect).toBe("committed");
  });

  test("stop a blind retry once one has landed", async () => {
    const call = toolSpan("refund", { statusCode: FAILED });
    const spans = [
      call,
      databaseSpan(call, "INSERT INTO refunds"),
      httpSpan(call, 503, { url: "http://bank.test/pay" }),
    ];
    expect(await judgeOne(spans)).toMatchObject({
      failed: "transport",
      sideEffect: "partial",
      nextAction: "reconcile_before_retry",
    });
  });

  test("are none for a call that was turned away", async () => {
    const call = mcpSpan("client", "refund", { statusCode: FAILED, attributes: { "error.type": "401" } });
    expect((await judgeOne([call], { tools: { refund: { irreversible: true } } })).sideEffect).toBe("none");
  });
});
