import { expect, test } from "@jest/globals";
import { logRecord, metric, toolSpan, traces } from "../support/builders.ts";
import { runPipeline } from "../support/pipeline.ts";
import { exported, redacted } from "../support/redaction.ts";

const UUID = "c09d9305-967a-428c-9e85-cc99b8a93d70";

/** Values from each sender's documentation. */
const KEPT = {
  type: "input output cacheRead cacheCreation added removed user cli thought cache tool",
  source: "config hook user_permanent user_temporary user_abort user_reject Config AutomatedReviewer",
  decision: "accept reject modify auto_accept approved approved_for_session denied abort",
  outcome: "denied timed_out signal escalated accepted rejected saved applied failed",
  status: "connected disconnected failed success error",
  effort: "low medium high xhigh max",
  env: "dev staging prod",
  speed: "fast normal",
  trigger: "auto manual exit_plan_mode",
  action: "login logout copy insert apply followup",
  operation: "create read update createPullRequest",
  terminate_reason: "GOAL MAX_TURNS TIMEOUT ABORTED",
  stop_reason: "end_turn tool_use max_tokens pause_turn refusal",
  "llm_request.context": "interaction tool standalone",
  error_type: "Error:ENOENT ShellError invalid_tool_params",
  error_class: "McpToolCallError",
  query_source: "main subagent repl_main_thread",
  hook_name: "PreToolUse:Write",
  language: "TypeScript C++ C#",
  approval_policy: "on-request",
  "terminal.type": "iTerm.app non-interactive",
  "mcp_server.name": "time github",
  mcp_servers: "time,github",
  "prompt.id": UUID,
  prompt_id: `${UUID}########3`,
  request_id: "req_011CSHoEeqs5C35K2UUqR7Fy",
  cost_usd_micros: "800",
  "app.version": "0.177.4",
  "event.name": "auth compaction at_mention codex.tool_result gemini_cli.agent.finish",
  "github.copilot.tool.parameters.mcp_tool_name": "search_issues",
};

test("tier metadata keeps what the dashboards of coding agents group by", async () => {
  const sent = Object.entries(KEPT).flatMap(([key, values]) => values.split(" ").map((value) => [key, value]));

  const out = await redacted(sent.map(([key, value]) => logRecord({ attributes: { [key]: value } })));

  expect(out.map(({ attributes }, index) => [sent[index][0], attributes.get(sent[index][0])])).toEqual(sent);
});

test("input and output tokens stay two series, with no stand-in for a lost label", async () => {
  const points = ["input", "output"].map((type) => ({ value: 1n, attributes: { type, model: "claude-opus-4-1" } }));

  const out = await redacted(metric({ name: "claude_code.token.usage", unit: "tokens", type: "sum", points }));

  expect(out).toMatchObject({ name: "claude_code.token.usage", unit: "tokens" });
  expect(out.points.map(({ attributes }) => Object.fromEntries(attributes))).toEqual(
    points.map((point) => point.attributes),
  );
});

test("commands, paths, prompts and addresses do not leave, even as one word under a plain key", async () => {
  const keys =
    `full_command bash_command bash_argv0 command file_path body_ref workspace.host_paths prompt prompt_text user_prompt
    response reasoning error user.email user.name user.account_id hook_definitions copilot_chat.hook_command
    github.copilot.tool.parameters.command github.copilot.tool.parameters.file_path github.copilot.git.branch
    github.copilot.skill.path type source status result reason category action operation`.split(/\s+/);

  const out = await redacted(logRecord({ attributes: Object.fromEntries(keys.map((key) => [key, "zqxjv"])) }));

  expect(exported(out)).not.toContain("zqxjv");
});

test.each([
  ["payroll:read read:payslips Mail.Read https://www.googleapis.com/auth/drive.readonly"],
  ["mailbox:b.quill", "mailbox:*"],
  ["jane:read read:james Jane.Read", "*:read read:* *"],
  ["users/bquill/calendar.read offline_access", "users/*/calendar.read offline_access"],
])("the scope %s leaves with known words only", async (scope, expected = scope) => {
  const statusMessage = `403 Forbidden: Bearer error="insufficient_scope", scope="${scope}"`;

  const { spans } = await runPipeline({ batches: [traces(toolSpan("read_mail", { statusCode: 2, statusMessage }))] });

  expect(spans.flatMap(({ attributes }) => attributes.get("spanward.required_scope") ?? [])).toEqual([expected]);
});
