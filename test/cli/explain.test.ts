import { expect, test } from "@jest/globals";
import { encodeJson } from "../../src/base/otlp/codec.ts";
import { span, spanIdOf, toolSpan, TRACE_ID, traceIdOf, traces } from "../support/builders.ts";
import { startCollector } from "../support/collector.ts";
import { runCommand } from "../support/command.ts";
import { relayConfig } from "../support/configs.ts";
import { eightCalls } from "../support/eight-calls.ts";
import { configFile, tempFile } from "../support/files.ts";

async function explain(spans, ...args) {
  const { code, stdout, stderr } = await runCommand([
    "explain",
    ...args,
    tempFile("capture.json", encodeJson(traces(spans))),
  ]);
  expect([code, stderr]).toEqual([0, ""]);
  return stdout;
}

function contradiction() {
  const root = span({ name: "invoke_agent", statusCode: 1 });
  const call = (tool, claim_status) =>
    toolSpan(tool, { parent: root, statusCode: 1, result: { member_id: "M-1001", claim_status } });
  return [root, call("search_claims", "approved"), call("check_eligibility", "denied")];
}

test("eight calls are 37.5% by result envelope and 12.5% verified, each with its layer", async () => {
  const output = await explain(eightCalls());

  expect(output).toContain("37.5% by result envelope, 12.5% verified");
  expect(output.match(/(?<=» call \d \w+: )(?:failed at )?\w+/g)).toEqual([
    ...["transport", "transport", "protocol", "authorization", "authorization", "execution", "outcome"].map(
      (layer) => `failed at ${layer}`,
    ),
    "verified",
  ]);
  expect(output).toContain("next: request_scope, owner administrator, scope payroll:read");
});

test("a green trace shows its conflict under the span", async () => {
  expect((await explain(contradiction(), "--brief")).split("\n").slice(0, 6)).toEqual([
    `Trace ${TRACE_ID}  agent  review`,
    "invoke_agent  [OK, 1ms]",
    "├─ execute_tool search_claims  [OK, 1ms]",
    "│     » call 1 search_claims: unverified; proceed",
    "└─ execute_tool check_eligibility  [OK, 1ms]",
    "      » call 2 check_eligibility: unverified; review: claim_status conflicts with call 1",
  ]);
});

test("it shows a scrubbed error, the missing fields and both values of a conflict, but no handshake", async () => {
  const failing = toolSpan("login", { statusCode: 2, statusMessage: "refused: password=hunter2hunter2 is wrong" });
  const handshake = span({ name: "initialize", traceId: "1".repeat(32) });
  const config = configFile({ tools: { search_claims: { fields: ["claim_status", "amount"] } } });

  const output = await explain([...contradiction(), failing, handshake], "--brief", "--config", config);

  expect(output).toContain("error: refused: password=");
  expect(output).toContain("missing: amount");
  expect(output).toContain('conflict: claim_status is "denied" here, and was "approved" in search_claims');
  expect(output).not.toMatch(/hunter2|initialize|No tool call/);
});

test("each key is listed as kept, masked or removed, and the allow line that is offered keeps it", async () => {
  const attributes = {
    "brew.roast": "private words",
    "gen_ai.request.model": "m1",
    "gen_ai.system": "openai",
    password: "hunter2hunter2",
  };
  const output = await explain([span({ attributes })]);
  const [, allow] = /brew\.roast +not on the allowlist +(allow: .*)/.exec(output);

  expect(output).toMatch(/Removed.*brew\.roast.*Masked.*password +secret.*Kept.*gen_ai\.request\.model/s);
  expect(output).toMatch(/deprecated:gen_ai\.system +send gen_ai\.provider\.name instead/);
  expect(output).not.toMatch(/private|hunter2/);
  expect(output).toContain("No tool call was found. Record a span for each");
  const allowed = await explain([span({ attributes })], "--config", configFile(`processors:\n  redact:\n    ${allow}`));
  expect(allowed).toMatch(/Kept.*brew\.roast/s);
});

test("missing evidence comes with what to add", async () => {
  const output = await explain([toolSpan("lookup", { parentSpanId: spanIdOf(1) })]);

  expect(output).toMatch(/1 call ended green with no proof .*\(lookup\)\n +Record the whole result/);
  expect(output).toContain("1 run with no root span");
});

test("a verifier's doubt is not blamed on message text", async () => {
  const tools = { save: { verify: { file: { root: ".", path: "{arguments.name}" } } } };
  const config = configFile({ tools });
  const output = await explain([toolSpan("save", { args: { name: "../outside" }, result: {} })], "--config", config);

  expect(output).toContain("outcome checked by file");
  expect(output).not.toContain("message text alone");
});

test("a sender's text cannot drive the terminal, and a cycle of parents is still shown", async () => {
  const spans = [1, 2].map((id) =>
    span({ name: `\x1b[2J\nname${id}`, spanId: spanIdOf(id), parentSpanId: spanIdOf(3 - id) }),
  );
  const output = await explain(spans, "--config", configFile("processors: { redact: { tier: full } }"));

  expect(output).toMatch(/^\\u001b\[2J\\u000aname1 .*\n└─ \\u001b\[2J\\u000aname2 /m);
});

test("the debug exporter prints one line for a run or another trace, and none for an MCP handshake", async () => {
  const processors = { group_by_trace: {}, classify_layers: {}, calibrate: {}, summarize_run: {} };
  const server = await startCollector(relayConfig({ debug: { verbosity: "runs" } }, { processors }));
  const handshake = span({ traceId: traceIdOf(2), attributes: { "mcp.method.name": "initialize" } });
  await server.post(traces(contradiction(), handshake, span({ traceId: traceIdOf(3), name: "GET /health" })));
  await server.stop();

  expect(server.printed().trimEnd().split("\n").sort()).toEqual([
    `-           ${traceIdOf(3)}  agent  0 calls, 1 span`,
    `review      ${TRACE_ID}  agent  2 calls, 3 spans | check_eligibility unverified; review: claim_status conflicts with call 1`,
  ]);
});
