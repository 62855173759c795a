import { codexOutput } from "../../src/calls/dialects/agent-output.ts";
import type { LogDialect } from "./dialect.ts";

const ANY = /./;
const ALWAYS = { "event.name": ANY };
/** Codex and Gemini CLI log each attempt at a model call, so another may follow. Claude Code logs only the last. */
const FAILED_ATTEMPT = { failed_when: ALWAYS, continues_when: ALWAYS };

const CLAUDE_CODE = { run_id: "prompt.id", session_id: "session.id", duration_ms: "duration_ms" };
const CLAUDE_CODE_TOOL = {
  ...CLAUDE_CODE,
  name: ["tool_parameters#mcp_tool_name", "tool_name"],
  server: "tool_parameters#mcp_server_name",
  call_id: "tool_use_id",
};
const CLAUDE_CODE_MODEL: LogDialect = {
  ...CLAUDE_CODE,
  kind: "model",
  name: "model",
  continues_when: { agent_id: ANY, query_source: "agent:*", stop_reason: "tool_use" },
};

const CODEX: LogDialect = { session_id: "conversation.id", ignoresTrace: true };
const CODEX_TOOL = { ...CODEX, name: "tool_name", call_id: "call_id" };
const CODEX_MODEL: LogDialect = { ...CODEX, kind: "model", name: "model" };

// Its `prompt_id` is no run id: a sub-agent has its own, and prompts given on the command line all share one.
const GEMINI_CLI: LogDialect = { session_id: "session.id", duration_ms: "duration_ms", ignoresTrace: true };
const GEMINI_CLI_MODEL: LogDialect = {
  ...GEMINI_CLI,
  kind: "model",
  name: "model",
  continues_when: { role: /^(?!main$)/, response_text: /"functionCall"/ },
};

/** The first row that fits a record applies. */
export const CODING_AGENTS: readonly LogDialect[] = [
  { ...CLAUDE_CODE, event: "claude_code.user_prompt", kind: "prompt", prompt: "prompt" },
  {
    ...CLAUDE_CODE_MODEL,
    event: "claude_code.api_request",
    input_tokens: "input_tokens",
    output_tokens: "output_tokens",
  },
  { ...CLAUDE_CODE_MODEL, event: "claude_code.api_error", error_message: "error", failed_when: ALWAYS },
  {
    ...CLAUDE_CODE_TOOL,
    event: "claude_code.tool_decision",
    kind: "decision",
    refused_when: { decision: "reject" },
  },
  {
    ...CLAUDE_CODE_TOOL,
    event: "claude_code.tool_result",
    arguments: ["tool_input", "tool_parameters"],
    error_type: "error_type",
    error_message: "error",
    failed_when: { success: false },
    // Versions before the decision had an event of its own.
    refused_when: { decision: "reject", decision_type: "reject" },
  },

  { ...CODEX, event: "codex.user_prompt", kind: "prompt", prompt: "prompt" },
  {
    ...CODEX_MODEL,
    event: "codex.sse_event",
    when: { input_token_count: ANY },
    input_tokens: "input_token_count",
    output_tokens: "output_token_count",
  },
  ...["codex.api_request", "codex.sse_event"].map((event) => ({
    ...CODEX_MODEL,
    ...FAILED_ATTEMPT,
    event,
    when: { "error.message": ANY },
    error_message: "error.message",
  })),
  { ...CODEX_TOOL, event: "codex.tool_decision", kind: "decision", refused_when: { decision: /^(?:denied|abort)/i } },
  {
    ...CODEX_TOOL,
    event: "codex.tool_result",
    duration_ms: "duration_ms",
    arguments: "arguments",
    result: "output",
    unwrapResult: codexOutput,
    server: "mcp_server",
    failed_when: { success: false },
    // A tool's own output never starts like these, as it comes after Codex's header.
    refused_when: { output: /^(?:\w+ failed\b.{0,200}\bRejected\(|[\w ]{0,32}(?:rejected|aborted)(?: by user|: ))/ },
    unknown_tool_when: { output: /^unsupported (?:custom tool )?call: / },
  },

  { ...GEMINI_CLI, event: "gemini_cli.user_prompt", kind: "prompt", prompt: "prompt" },
  {
    ...GEMINI_CLI_MODEL,
    event: "gemini_cli.api_response",
    input_tokens: "input_token_count",
    output_tokens: "output_token_count",
  },
  { ...GEMINI_CLI_MODEL, ...FAILED_ATTEMPT, event: "gemini_cli.api_error", error_message: "error" },
  {
    ...GEMINI_CLI,
    event: "gemini_cli.tool_call",
    name: "function_name",
    arguments: "function_args",
    exit_code: "metadata#exitCode",
    server: "mcp_server_name",
    error_type: "error_type",
    error_message: "error",
    failed_when: { success: false },
    refused_when: { decision: "reject", error_type: "policy_violation" },
  },
];
