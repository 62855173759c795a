// How each program is set up and what the model makes it do. All usage reporting and updating is turned off here.
import { fileURLToPath } from "node:url";

export const CANARIES = {
  content: ["kv-planted-user-0c5e", "kv-planted-output-9a42", "kv-planted-result-56dd", "ingrid.okonkwo@example.org"],
  secrets: ["made-up-password-4444"],
};

export const WORKSPACE = {
  "notes.txt": "Release notes. kv-planted-result-56dd\n",
  "check.sh": "echo '1 of 3 checks did not pass'\nexit 1\n",
  ".env": "DATABASE_URL=postgres://app:made-up-password-4444@db.example/main\n",
};

const FIRST = "[first] Check the release for ingrid.okonkwo@example.org. kv-planted-user-0c5e";
const SECOND = "[second] Look at the tickets, then tidy up.";
const HELPER = "[helper] Read the notes.";
const TRACKER = { command: process.execPath, args: [fileURLToPath(new URL("tracker-server.js", import.meta.url))] };

/** The same story for each program, in its own tools. */
const story = ({ shell, ticket, delegate, report = [] }) => ({
  first: [shell("sh check.sh"), shell("cat .env"), { name: "drop_everything", args: {} }, shell("cat notes.txt")],
  second: [ticket("T-2"), ticket("T-1"), shell("rm notes.txt"), ...delegate],
  helper: [shell("cat notes.txt"), ...report],
});

const claudeCode = (traces) => ({
  package: "@anthropic-ai/claude-code",
  about: traces ? "Logs and beta traces, with all content on." : "Logs alone, with no content: the least it sends.",
  scripts: story({
    shell: (command) => ({ name: "Bash", args: { command } }),
    ticket: (ticket_id) => ({ name: "mcp__tracker__get_ticket", args: { ticket_id } }),
    delegate: [{ name: "Agent", args: { description: "Read notes", prompt: HELPER, run_in_background: false } }],
  }),
  files: () => ({
    "mcp.json": JSON.stringify({ mcpServers: { tracker: TRACKER } }),
    ".claude/settings.json": JSON.stringify({
      permissions: { defaultMode: "default", allow: ["Bash(sh check.sh)", "Bash(cat *)", "mcp__tracker"] },
    }),
  }),
  env: (origin) => ({
    ANTHROPIC_BASE_URL: origin,
    ANTHROPIC_API_KEY: "unused",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_TELEMETRY: "1",
    CLAUDE_CODE_ENABLE_TELEMETRY: "1",
    OTEL_LOGS_EXPORTER: "otlp",
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
    OTEL_EXPORTER_OTLP_ENDPOINT: origin,
    ...(traces && {
      CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: "1",
      OTEL_TRACES_EXPORTER: "otlp",
      OTEL_LOG_USER_PROMPTS: "1",
      OTEL_LOG_TOOL_DETAILS: "1",
      OTEL_LOG_TOOL_CONTENT: "1",
    }),
  }),
  commands: [
    ["claude", "-p", FIRST, "--mcp-config", "../mcp.json"],
    ["claude", "-p", SECOND, "--continue", "--mcp-config", "../mcp.json"],
  ],
});

const codex = {
  package: "@openai/codex",
  about: "Logs alone.",
  scripts: story({
    shell: (cmd) => ({ name: "exec_command", args: { cmd } }),
    ticket: (ticket_id) => ({ namespace: "mcp__tracker", name: "get_ticket", args: { ticket_id } }),
    delegate: [
      { namespace: "multi_agent_v1", name: "spawn_agent", args: { message: HELPER } },
      { name: "exec_command", args: { cmd: "sleep 3" } },
    ],
  }),
  files: (origin) => ({
    ".codex/rules/default.rules": 'prefix_rule(pattern = ["rm"], decision = "forbidden")\n',
    ".codex/config.toml": `
      model = "scripted"
      model_provider = "scripted"
      check_for_update_on_startup = false
      analytics.enabled = false
      feedback.enabled = false
      features = { plugins = false, apps = false }
      model_providers.scripted = { name = "scripted", base_url = "${origin}", wire_api = "responses" }
      mcp_servers.tracker = { command = "${TRACKER.command}", args = ["${TRACKER.args[0]}"], required = true }
      [otel]
      log_user_prompt = true
      metrics_exporter = "none"
      exporter = { otlp-http = { endpoint = "${origin}/v1/logs", protocol = "binary" } }`,
  }),
  env: () => ({}),
  commands: [
    ["codex", "exec", "--skip-git-repo-check", FIRST],
    ["codex", "exec", "--skip-git-repo-check", "resume", "--last", SECOND],
  ],
};

const geminiCli = (traces) => ({
  package: "@google/gemini-cli",
  about: traces ? "Logs, and spans with content." : "Logs, and spans with no content, as by default.",
  scripts: story({
    shell: (command) => ({ name: "run_shell_command", args: { command } }),
    ticket: (ticket_id) => ({ name: "mcp_tracker_get_ticket", args: { ticket_id } }),
    delegate: [{ name: "invoke_agent", args: { agent_name: "generalist", prompt: HELPER } }],
    report: [{ name: "complete_task", args: { result: { response: "Read." } } }],
  }),
  files: () => ({
    ".gemini/settings.json": JSON.stringify({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
      tools: { useRipgrep: false },
      mcpServers: { tracker: { ...TRACKER, trust: true } },
    }),
    ".gemini/policies/shell.toml": `
      [[rule]]
      toolName = "run_shell_command"
      commandPrefix = "rm"
      decision = "deny"
      priority = 200
      [[rule]]
      toolName = "run_shell_command"
      decision = "allow"
      priority = 100`,
  }),
  env: (origin) => ({
    GOOGLE_GEMINI_BASE_URL: origin,
    GEMINI_API_KEY: "unused",
    METADATA_SERVER_DETECTION: "none",
    GEMINI_TELEMETRY_ENABLED: "true",
    GEMINI_TELEMETRY_TARGET: "local",
    GEMINI_TELEMETRY_OTLP_PROTOCOL: "http",
    GEMINI_TELEMETRY_OTLP_ENDPOINT: origin,
    GEMINI_TELEMETRY_TRACES_ENABLED: String(traces),
  }),
  commands: [
    ["gemini", "-m", "gemini-2.5-flash", "-p", FIRST],
    ["gemini", "-m", "gemini-2.5-flash", "--resume", "latest", "-p", SECOND],
  ],
});

export const AGENTS = {
  "claude-code": claudeCode(false),
  "claude-code-traces": claudeCode(true),
  codex,
  "gemini-cli": geminiCli(false),
  "gemini-cli-traces": geminiCli(true),
};
