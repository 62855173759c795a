import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { callsOf } from "../../../src/calls/model/calls-of.ts";
import { classify } from "../../../src/judge/layers/classify.ts";
import { toolContract, ToolContracts } from "../../../src/sdk/tools/contracts.ts";
import { mcpResult, mcpSpan, thrown } from "../../support/agent-spans.ts";
import { toolSpan } from "../../support/builders.ts";
import { traceOf } from "../../support/judged.ts";

function verdictOf(span, contract = {}) {
  const [call] = callsOf(traceOf([span]), new ToolContracts({ "*": contract }));
  return classify(call, contract);
}

function returning(result, tool = "lookup", args = { key: "K-17" }, contract = {}) {
  const recorded = typeof result === "string" ? result : JSON.stringify(result);
  return verdictOf(toolSpan(tool, { args, attributes: { "gen_ai.tool.call.result": recorded } }), contract);
}

test.each([
  [{ exit_code: 2, stdout: "", stderr: "curl: (7) Connection refused" }, 2],
  [{ output: "", returncode: -9 }, -9],
  [{ ExitCode: "1", StdOut: "" }, 1],
  [{ code: 127, stdout: "", stderr: "" }, 127],
  [{ output: "x", metadata: { exit_code: 3, duration_seconds: 0.1 } }, 3],
  [[{ stdout: "", stderr: "", outcome: { type: "exit", exit_code: 4 } }], 4],
  ["CompletedProcess(args=['ls'], returncode=2, stdout=b'', stderr=b'no')", 2],
  ["<returncode>1</returncode>\n<output>\nexit code: 0\n</output>", 1],
  ["Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nexit status 1", 0],
  ["Command: ls\nStdout: (empty)\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)", 2],
  ["2 failed\r\n[The command completed with exit code 1.]\r\n[Current working directory: /w]", 1],
  ['{"exit_code": 5, "stdout": "cut o', 5],
  [mcpResult("Exit code 128\nfatal: not a git repository", true), 128],
  ["Command executed in '/w'. Exit code: 2\nOutput:\nx", 2],
  ["**Exit code:** `3`\nx", 3],
  [{ output: "x", metadata: { exit: 2 } }, 2],
  [{ result: { exitCode: 2, stdout: "" }, cwd: "/w" }, 2],
  [{ exit_code: 0, stdout: "Error: expected", error: "warning" }, 0],
])("%j has exit code %i", (result, exitCode) => {
  const failure = exitCode === 0 ? [undefined, undefined] : ["execution", "command_failed"];
  const verdict = returning(result, "shell");
  expect([verdict.exitCode, verdict.failed, verdict.reason]).toEqual([exitCode, ...failure]);
});

test.each([
  [{ status_code: 401, body: { message: "Bad credentials" } }, "authorization", "unauthenticated"],
  [{ status: 503, statusText: "", headers: {}, data: "" }, "transport", "unavailable"],
  [{ statusCode: 404, body: "" }, "execution", "not_found"],
  [{ type: "about:blank", title: "Too fast", status: 429 }, "transport", "rate_limited"],
  [{ error: { code: 403, message: "The caller does not have permission" } }, "authorization", "permission_denied"],
  ["HTTP/1.1 500 Oops\r\nServer: x\r\n\r\n{}", "execution", "internal"],
  ["<Response [409]>", "execution", "conflict"],
  ["<!DOCTYPE html><html><head><title>502 Bad Gateway</title></head>", "transport", "unavailable"],
  [{ status: 200, body: '{"ok": false, "error": "channel_not_found"}' }, "execution", "not_found"],
  [{ data: { issue: null }, errors: [{ message: "Field 'x' is invalid" }] }, "execution", "invalid_argument"],
  [{ error: "No such key", key: "K-17", results: [] }, "execution", "not_found"],
  [{ success: false, order_id: "O-1", error: "insufficient funds" }, "execution", "refused"],
  [{ errcode: 40001, errmsg: "no" }, "execution", "unknown"],
  [{ detail: "Not Found" }, "execution", "not_found"],
  [{ code: "ALREADY_EXISTS", message: "There is one" }, "execution", "conflict"],
  [{ results: [{ source: "a.pdf", success: false, error: "File not found" }] }, "execution", "not_found"],
  [{ "/a.csv": { result: "error", reason: "End line must follow start line" } }, "execution", "invalid_argument"],
  [{ error: "[WinError 10061] Es konnte keine Verbindung hergestellt werden" }, "transport", "unavailable"],
  ["success: false\nerror: API key is not set", "execution", "unauthenticated"],
  ["Database error: no such table: custmers", "execution", "not_found"],
  ["❌ **Error:** not enough seats", "execution", "refused"],
  ["Error fetching the page: timed out", "execution", "timeout"],
  ["An unexpected error occurred.", "execution", "unknown"],
  ["Failed to send: quota used up", "execution", "rate_limited"],
  ["# Search Failed\n\nTry again", "execution", "unknown"],
  ["### Result\nError: page crashed", "execution", "unknown"],
  ["❌ That slot is already taken", "execution", "conflict"],
  [
    { content: ["Operation failed: no such element", "Call log"].map((text) => ({ type: "text", text })) },
    "execution",
    "not_found",
  ],
  [{ user_id: "u1", error: "User not found" }, "execution", "not_found"],
  [{ detail: [{ loc: ["query", "q"], msg: "field required" }] }, "execution", "invalid_argument"],
  [{ stdout: "", exitCode: null, signal: "SIGKILL" }, "execution", "unknown"],
  ["Command 'make' returned non-zero exit status 2.", "execution", "command_failed"],
  ["Ein Fehler ist aufgetreten", "execution", "unknown"],
  ["Order 17 not found.", "execution", "not_found"],
  ["java.lang.NullPointerException: x\n\tat a.B(B.java:1)", "execution", "internal"],
  ['Traceback (most recent call last):\n  File "a.py"\nPermissionError: no', "execution", "permission_denied"],
  ["bash: make: command not found", "execution", "not_found"],
  ["Fehler: Kunde nicht gefunden", "execution", "not_found"],
  ["查询失败：订单不存在", "execution", "not_found"],
  [{ __type: "ValidationException", message: "One value is off" }, "execution", "invalid_argument"],
  [{ message: "Bad credentials", documentation_url: "https://a.test" }, "execution", "unauthenticated"],
  [{ errorMessages: ["Issue does not exist"], errors: {} }, "execution", "not_found"],
  [{ code: 10003, message: "Unknown Channel" }, "execution", "not_found"],
  [{ cod: "404", message: "city not found" }, "execution", "not_found"],
  [{ ok: 0, errmsg: "ns not found", codeName: "NamespaceNotFound" }, "execution", "not_found"],
  [{ status: "INVALID_REQUEST", results: [] }, "execution", "invalid_argument"],
  [{ hasError: true, message: "no" }, "execution", "unknown"],
  [
    { data: { create: { item: null, userErrors: [{ message: "Title is required" }] } } },
    "execution",
    "invalid_argument",
  ],
  [{ stdout: "", stderr: "Traceback (most recent call last):\nNameError: x" }, "execution", "internal"],
  [{ results: Array(100).fill({ success: false, error: "no such row" }) }, "execution", "not_found"],
  ['<?xml version="1.0"?>\n<Error><Code>NoSuchBucket</Code></Error>', "execution", "not_found"],
  [
    'loading\nTraceback (most recent call last):\n  File "a.py", line 1\nPermissionError: no',
    "execution",
    "permission_denied",
  ],
  ['Get "http://a.test": dial tcp: connect: connection refused', "transport", "unavailable"],
  ['near "FORM": syntax error', "execution", "invalid_argument"],
  [{ error_summary: "path/not_found/", error: { tag: "path" } }, "execution", "unknown"],
  [{ name: "RESOURCE_NOT_FOUND", message: "Gone" }, "execution", "not_found"],
  ["pq: password authentication failed for user a", "execution", "unauthenticated"],
  ["User with id 42 was not found", "execution", "not_found"],
  ["Error: no tool with that name", "protocol", "not_found"],
  [mcpResult({ status_code: 401, body: "" }, false), "execution", "unauthenticated"],
])("%j fails at %s as %s", (result, failed, reason) => {
  expect(returning(result)).toMatchObject({ failed, reason });
});

test.each([
  ["get_job", { job_id: "J-1", status: "failed", error: "file not found" }],
  ["get_container", { id: "c1", exit_code: 137, state: "exited" }],
  ["get_delivery", { id: "d1", url: "https://a.test", status_code: 500, created_at: "2026-01-01" }],
  ["list_runs", [{ id: 1, status: "failed", error: "out of memory" }]],
  ["query", [{ status: "error", count: 3 }]],
  ["send_batch", { results: [{ success: false, error: "no" }, { success: true }] }],
  ["validate", { valid: false, errors: ["name is required"] }],
  ["fit", { error: 0.03 }],
  ["pay", { return_code: 200, error: null, errors: [] }],
  ["get_area", { code: 415, city: "San Francisco" }],
  ["get_issue", { number: 7, title: "Error: cannot log in", body: "Failed to start" }],
  ["search", "2026-12-01T10:00:00Z ERROR payment timeout"],
  ["search", "Error handling in Rust"],
  ["search", "Forbidden City tickets"],
  ["search", "No results found."],
  ["stats", "Standard error: 4.2"],
  ["stats", "Error rate: 2%"],
  ["stats", "Error: none"],
  ["stats", "Total error: 3.5"],
  ["stats", "Tests failed: 0"],
  ["search", "Exception (2022 TV series)"],
  ["ask", "The exit code 1 means that it failed"],
  ["plan", "❌ buy milk\n✅ call the bank"],
  ["shell", "3 passed, 0 failed"],
  ["answer", "Failed to find it"],
  ["get_rule", { code: "A12", message: "Members must show a card" }],
  ["remove", "Deleted. The record does not exist any more."],
  ["stock", "Status: 450 units"],
  ["search", "10:00:01 worker: connection refused"],
  ["search", "app.py:12: the key does not exist"],
  ["ask", "Create the folder if it does not exist."],
  ["ask", "Python raises one of these:\nKeyError: a missing key\nValueError: a bad value"],
  ["get_event", { type: "error", message: "TypeError: x", release: "1.2", platform: "js" }],
  ["get_room", { code: 404, description: "Corner suite" }],
  ["get_quote", { error: "N/A", price: 3 }],
  ["get_reply", { code: 200, message: "Already up to date" }],
  ["get_totals", { success: 0, skipped: 4, message: "Done" }],
  ["get_key", { status: "not_found", cached: 3, region: "eu" }],
  ["compile", { errors: [{ line: 1, message: "x" }] }],
  ["query", [{ message: "Failed to connect" }, { message: "Error: x" }]],
  ["query", [{ status_code: 500 }]],
  ["run", { stdout: "a", status: 200 }],
])("%s returning %j has passed", (tool, result) => {
  expect(returning(result, tool, { text: "Failed to find it" }).layers.execution).toBe("passed");
});

test.each([
  ["read_text_file", "Error: connect ECONNREFUSED", "unobserved"],
  ["read_text_file", { error: "invalid_token" }, "unobserved"],
  ["read_text_file", "Error: /srv/a.log is too large", "failed"],
  ["list_files", "Error: timeout", "failed"],
  ["read_text_file", "ENOENT: no such file or directory", "failed"],
  ["get_job_logs", "##[error]\nProcess completed with exit code 1.", "unobserved"],
  ["get_payment_status", "Payment failed.", "unobserved"],
  ["get_payment_status", "Error: no access", "failed"],
  ["graphql", { data: { user: { name: "A" } }, errors: [{ message: "no" }] }, "unobserved"],
  ["get_mail", `Login failed\n\n${"Dear customer. ".repeat(30)}`, "unobserved"],
  ["search", "[ERROR] 10:00:01 db down\n[INFO] 10:00:02 up", "unobserved"],
  ["search", "Title: TypeError: x\nURL: a\n\nTitle: Other\nURL: b", "unobserved"],
  ["get_theme", { error: "#f00", warning: "#ff0" }, "unobserved"],
  ["check_link", { url: "https://a.test", status_code: 404 }, "unobserved"],
  ["inspect_container", { Status: "exited", ExitCode: 137 }, "unobserved"],
  ["grep", "Exit code: 2\nOutput:\n", "failed"],
  ["charge_card", { id: "ch_1", status: "failed", failure_message: "declined" }, "failed"],
  ["fetch", `Error: a poem\n${"la ".repeat(2000)}`, "unobserved"],
])("%s returning result %# leaves execution as the table says", (tool, result, execution) => {
  expect(returning(result, tool, { path: "/srv/a.log" }).layers.execution).toBe(execution);
});

test.each([
  [{ query: "heart failure" }, "Heart failure: a syndrome", "unobserved"],
  [{ query: "hearts" }, "Search failure: index is down", "failed"],
  [{ command: "cat app.log" }, "Error: db down", "unobserved"],
  [{ command: "cat app.log" }, "cat: app.log: No such file or directory", "failed"],
  [{ command: "make" }, "Error: db down", "failed"],
])("asked %j, the answer %j leaves execution %s", (args, result, execution) => {
  expect(returning(result, "tool", args).layers.execution).toBe(execution);
});

const nested = (depth, leaf) => `${"[".repeat(depth)}${leaf}${"]".repeat(depth)}`;
const LONG = "x".repeat(1024 * 1024);

test.each([
  ["Python's form past its limit", `{'rows': '${LONG}', 'error': 'denied'}`, "unobserved"],
  ["a Python object past that limit", `Result(rows='${LONG}', error='denied')`, "unobserved"],
  ["YAML past its limit", `status: error\nrows: ${LONG}`, "unobserved"],
  ["JSON that is too deep", `{"error":"denied","at":${nested(128, '"]]"')}}`, "unobserved"],
  ["Python's form that is too deep", `{'error': 'denied', 'at': ${nested(200, "None")}}`, "unobserved"],
  ["JSON as long, which is read", `{"rows":"${LONG}"}`, "passed"],
  ["JSON with brackets in a string", { source: JSON.stringify(["[".repeat(200)]), id: 1 }, "passed"],
  ["a long log", `[INFO] ${LONG}`, "passed"],
])("%s", (_name, result, execution) => {
  expect(returning(result).layers.execution).toBe(execution);
});

test("`failed_when` outweighs the shape and the flag of a result, but not an exception", () => {
  const contract = { failed_when: 'result.state == "KO"' };
  const judged = (result) => returning(result, "lookup", {}, contract);

  expect(judged({ state: "KO" })).toMatchObject({ failed: "execution", rule: "failed_when", confidence: "high" });
  expect(judged({ state: "OK", error: "a warning", success: false }).layers.execution).toBe("passed");
  expect(judged(mcpResult({ state: "OK" }, true)).layers.execution).toBe("passed");
  expect(judged("Error: down").rule).toBe("returned_error");
  expect(verdictOf(toolSpan("lookup", { result: { state: "OK" }, ...thrown("KeyError", "x") }), contract).state).toBe(
    "failed",
  );
  expect(returning({ exit_code: 1, stdout: "" }, "grep", {}, { failed_when: "result.exit_code > 1" })).toMatchObject({
    state: "unverified",
    exitCode: 1,
  });
  expect(toolContract.safeParse({ failed_when: "reslt.x" }).success).toBe(false);
});

test.each([
  ["get_order", {}, "Error: order not found", true],
  ["get_order", {}, "Error: internal error", undefined],
  ["refund_order", {}, "Error: order not found", undefined],
  ["refund_order", { expected_errors: ["not_found"] }, "Error: order not found", true],
  ["execute_query", {}, "Error: syntax error at FORM", true],
])("%s with contract %j answering %j is expected: %s", (tool, contract, result, expected) => {
  expect(returning(result, tool, {}, contract).expected).toBe(expected);
});

test.each([
  [
    "words of a tool",
    toolSpan("charge", thrown("RuntimeError", "Charged, but the receipt failed: HTTP 503")),
    {},
    "unknown",
    "reconcile_before_retry",
  ],
  [
    "words of a tool with a reader's name",
    toolSpan("get_x", thrown("Error", "HTTP 503")),
    {},
    "unknown",
    "reconcile_before_retry",
  ],
  [
    "a returned status",
    toolSpan("pay_x", { result: { status_code: 401 } }),
    { irreversible: true },
    "unknown",
    "reconcile_before_retry",
  ],
  [
    "a validation error",
    toolSpan("charge", thrown("Error", "1 validation error for Receipt")),
    {},
    "unknown",
    "inspect_tool",
  ],
  [
    "words of a declared reader",
    toolSpan("x", thrown("Error", "HTTP 503")),
    { read_only: true },
    "none",
    "retry_bounded",
  ],
  [
    "an MCP client's own words",
    mcpSpan("client", "charge", thrown("Error", "connection refused")),
    {},
    "none",
    "retry_bounded",
  ],
])("only a fact rules out a side effect: %s", (_what, span, contract, sideEffect, nextAction) => {
  expect(verdictOf(span, contract)).toMatchObject({ sideEffect, nextAction });
});

test.each([
  thrown("Error", "Charged, but the MCP mail server is down: connection refused"),
  thrown("Error", "Charged, but the ledger said error -32602"),
  { result: "Error: charged, but the ledger said error -32602" },
])("a tool's own words about MCP do not show that it never ran: %#", (ending) => {
  const verdict = verdictOf(toolSpan("charge", ending), { irreversible: true });
  expect(verdict).toMatchObject({ state: "failed", sideEffect: "unknown" });
  expect(verdict.nextAction).not.toBe("retry_bounded");
});

test("an exception from inside a writer does not show that it wrote nothing", () => {
  const span = toolSpan("charge_card", thrown("ConnectionRefusedError", "the mail server"));
  expect(verdictOf(span)).toMatchObject({ sideEffect: "unknown", nextAction: "reconcile_before_retry" });
});

test.each(["MCP error -32601: Method not found", "Unknown tool: get_x", "POSTing to endpoint (HTTP 404): not found"])(
  "%j is a fault, though its reason is not_found",
  (message) => {
    expect(verdictOf(mcpSpan("client", "get_x", thrown("Error", message)))).toMatchObject({
      reason: "not_found",
      expected: undefined,
    });
  },
);

test.each([
  ["CONCERT_SOLD_OUT", "no", "execution"],
  ["UNABLE_TO_VERIFY_IDENTITY", "no", "execution"],
  ["RuntimeOutOfSync", "no", "execution"],
  ["CERT_HAS_EXPIRED", "no", "transport"],
  ["Error", "MCP server process exited with code 1", "transport"],
  ["CalledProcessError", "Command 'curl' returned non-zero exit status 7.", "execution"],
  ["HTTPError", "500 Server Error: Oops for url", "execution"],
])("a thrown %s saying %j has failed at %s", (type, message, failed) => {
  const verdict = verdictOf(toolSpan("lookup", thrown(type, message)));
  expect([verdict.failed, verdict.rule === "timeout"]).toEqual([failed, false]);
});

test("any JSON gets a verdict, with a reason exactly when it has failed", () => {
  const key = fc.constantFrom("error", "errors", "status", "ok", "code", "exit_code", "body", "message", "id", "data");
  const results = fc.dictionary(key, fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom("error", 404, false)));
  const holds = (result) => {
    const { failed, reason } = returning(result);
    expect(reason === undefined).toBe(failed === undefined);
  };
  fc.assert(fc.property(results, holds), { seed: 1, numRuns: 300 });
});

test.each([
  [{ error: "mailbox quota exceeded" }, "refused"],
  ["Error: Disk quota exceeded", "refused"],
  [{ error: "You have used all of your quota of 15 GB" }, "refused"],
  [{ status: 403, error: { reason: "storageQuotaExceeded" } }, "refused"],
  [{ status: 429, error: { code: "insufficient_quota" } }, "refused"],
  [{ error: "This would exceed your storage quota. Try again in a day" }, "refused"],
  [{ error: "552 The account that you tried to reach is over quota" }, "refused"],
  [{ error: "Storage request quota exceeded" }, "rate_limited"],
  [{ error: "Quota exceeded" }, "rate_limited"],
  [{ error: "Quota exceeded for storage API: 100 requests per minute" }, "rate_limited"],
  [{ error: "the bank is unavailable" }, "unavailable"],
  [{ error: "Ledger is down" }, "unavailable"],
  [{ error: "the payroll system is not available" }, "unavailable"],
  [{ error: "warehouse unavailable for maintenance" }, "unavailable"],
  [{ error: "seat 14A is unavailable" }, "refused"],
  [{ error: "The selected dates are unavailable" }, "refused"],
  [{ error: "the product catalog is unavailable in eu-west-1" }, "unavailable"],
  [{ error: "the bank is not available" }, "unavailable"],
  [{ error: "the bank is not available for an hour" }, "unavailable"],
  [{ error: "seat 14A is not available" }, "refused"],
  [{ error: "Prices are not available for symbol XYZ" }, "refused"],
  [{ error: "Prices are unavailable for symbol XYZ" }, "refused"],
  [{ error: "Export is not available on your plan" }, "refused"],
  [{ error: "Mailbox full" }, "refused"],
  [{ error: "flight HAT170 is full" }, "refused"],
  [{ error: "the file system is full" }, "internal"],
  [{ error: "the connection pool is full" }, "unknown"],
  [{ error: "the download failed" }, "unknown"],
])("%j has the reason %s", (result, reason) => {
  expect(returning(result)).toMatchObject({ failed: "execution", reason });
});

const OVER_QUOTA = 'pods "web" is forbidden: exceeded quota: payments-compute-resources, requested:';

test.each([
  ["429", "Storage quota exceeded", "refused", "inspect_tool"],
  ["RESOURCE_EXHAUSTED", "over quota: 10 GiB used", "refused", "inspect_tool"],
  ["403", `${OVER_QUOTA} limits.cpu=2, used: limits.cpu=9, limited: limits.cpu=10`, "refused", "inspect_tool"],
  ["403", `${OVER_QUOTA} pods=1, used: pods=10, limited: pods=10`, "refused", "inspect_tool"],
  ["429", "Quota exceeded: 60 calls per minute", "rate_limited", "retry_bounded"],
  ["429", "Download quota of 10 GB/day exceeded", "rate_limited", "retry_bounded"],
  ["403", "The storage API requires a quota project", "permission_denied", "request_scope"],
  ["RESOURCE_EXHAUSTED", "Quota exceeded", "rate_limited", "retry_bounded"],
])("a call that threw %s with '%s' is %s, and the advice is %s", (type, message, reason, nextAction) => {
  const span = toolSpan("lookup", thrown(type, message));

  expect(verdictOf(span, { read_only: true })).toMatchObject({ reason, nextAction });
});
