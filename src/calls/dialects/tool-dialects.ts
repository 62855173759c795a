import { LOG_OUTCOME } from "../../sdk/attributes/log-calls.ts";
import { geminiOutput } from "./agent-output.ts";
import type { Cause } from "./cause.ts";

/** What `valueAt` reads from the span, or an attribute of its last event with this name. */
export type ValueSource = string | { event: string; key: string };

/** `part` is a step of the call above it, and never a call by itself. */
export type SpanRole = "framework" | "client" | "server" | "part";

/** How one instrumentation writes a tool span. A span is read through every row that it matches, first row first. */
export interface ToolDialect {
  /** The span matches when one of these attributes has its value, or its name fits `spanName`. */
  readonly when?: Readonly<Record<string, string>>;
  /** Its first group is the tool's name, where no attribute gives it. */
  readonly spanName?: RegExp;
  /** Span names that look like this dialect's calls and are not. */
  readonly except?: RegExp;
  /** The span's own name is the tool's, where no attribute gives it. */
  readonly namedAfterTool?: true;
  /**
   * Both `mcp` and `by_kind` go by the span's kind. Where it is neither client nor server, `mcp` means `client`, and
   * `by_kind` means `framework`.
   */
  readonly role?: SpanRole | "mcp" | "by_kind";
  /** The span's status is not ERROR on an `isError` result, though it is an MCP span. */
  readonly blindToToolErrors?: true;
  /** A result is recorded only on success, and never in an envelope. A pair limits that to some tools. */
  readonly resultIsData?: true | readonly [source: string, value: RegExp];
  /** Takes off the text that the sender puts around a result. */
  readonly unwrapResult?: (text: string) => string;
  readonly name?: readonly ValueSource[];
  readonly callId?: readonly ValueSource[];
  readonly arguments?: readonly ValueSource[];
  readonly result?: readonly ValueSource[];
  readonly inputSchema?: readonly ValueSource[];
  readonly server?: readonly ValueSource[];
  readonly errorType?: readonly ValueSource[];
  readonly errorText?: readonly ValueSource[];
  /** Attributes that say how the call ended. The pattern is tested on the value as text. */
  readonly flags?: readonly (readonly [source: string, value: RegExp, cause: Cause])[];
}

const EXECUTE_TOOL = { "gen_ai.operation.name": "execute_tool" };
const DETAILS = "gen_ai.client.inference.operation.details";
const GEMINI_CALL = "gen_ai.output.messages";
const GEMINI_RESPONSE = `${GEMINI_CALL}#response.responseParts.0.functionResponse.response`;
const ANY = /./;
const NOT_JSON = /^(?!\s*(?:[[{"]|(?:-?\d[\d.eE+-]*|true|false|null)$))/;

/** The standard keys. They are read last on every tool span, so a row lists only what is its own. */
export const STANDARD_KEYS: ToolDialect = {
  name: ["gen_ai.tool.name"],
  callId: ["gen_ai.tool.call.id"],
  arguments: ["gen_ai.tool.call.arguments"],
  result: ["gen_ai.tool.call.result"],
  server: ["mcp.server.name"],
  errorType: ["error.type"],
  errorText: ["error.message", "rpc.jsonrpc.error_message"],
  flags: [
    ["logfire.level_num", /^(?:1[7-9]|2\d)$/, "failure"],
    // Claude Code's and Bun's error for a command that exits with a code other than 0.
    ["error.type", /^ShellError$/, "command_failed"],
    [LOG_OUTCOME, /^refused$/, "declined"],
    [LOG_OUTCOME, /^unknown_tool$/, "unknown_tool"],
    [LOG_OUTCOME, /^failed$/, "error_result"],
    [LOG_OUTCOME, /^succeeded$/, "returned"],
    [LOG_OUTCOME, /^waiting$/, "waiting"],
  ],
};

export const TOOL_DIALECTS: Readonly<Record<string, ToolDialect>> = {
  mcp_python_client: { spanName: /^MCP send tools\/call(?: (.+))?$/, role: "client", blindToToolErrors: true },
  logfire_mcp_client: {
    spanName: /^MCP request: tools\/call(?: (.+))?$/,
    role: "client",
    blindToToolErrors: true,
    arguments: ["request"],
    result: ["response"],
  },
  logfire_mcp_server: {
    spanName: /^MCP server handle request: tools\/call(?: (.+))?$/,
    role: "server",
    blindToToolErrors: true,
    arguments: ["request"],
    result: ["response"],
  },
  traceloop_mcp: {
    spanName: /^tools\/call\.mcp$/,
    role: "client",
    blindToToolErrors: true,
    arguments: ["traceloop.entity.input"],
    result: ["traceloop.entity.output"],
  },
  // The MCP conventions, as the official SDKs and FastMCP write them, and Sentry's keys beside them.
  mcp: {
    when: { "mcp.method.name": "tools/call" },
    spanName: /^tools\/call(?: (.+))?$/,
    role: "mcp",
    name: ["gen_ai.tool.name", "mcp.tool.name"],
    result: ["gen_ai.tool.call.result", "mcp.tool.result.content"],
    server: ["fastmcp.server.name"],
    flags: [["mcp.tool.result.is_error", /^true$/, "tool_error"]],
  },
  openinference: {
    when: { "openinference.span.kind": "TOOL" },
    except: /^(?:mcp_tools$|handoff\b)/,
    namedAfterTool: true,
    name: ["tool.name"],
    callId: ["tool.id"],
    arguments: ["input.value"],
    result: ["output.value"],
    inputSchema: ["tool.parameters"],
  },
  traceloop: {
    when: { "traceloop.span.kind": "tool" },
    role: "by_kind",
    name: ["gen_ai.tool.name", "traceloop.entity.name"],
    arguments: ["gen_ai.tool.call.arguments", "traceloop.entity.input"],
    result: ["traceloop.entity.output"],
    flags: [["gen_ai.task.status", /^failure$/, "failure"]],
  },
  vercel: {
    when: { "ai.operationId": "ai.toolCall" },
    spanName: /^ai\.toolCall$/,
    name: ["ai.toolCall.name"],
    callId: ["ai.toolCall.id"],
    arguments: ["ai.toolCall.args", "ai.toolCall.input"],
    result: ["ai.toolCall.result", "ai.toolCall.output"],
  },
  langfuse: {
    when: { "langfuse.observation.type": "tool" },
    namedAfterTool: true,
    arguments: ["langfuse.observation.input"],
    result: ["langfuse.observation.output"],
    errorText: ["langfuse.observation.status_message"],
    flags: [["langfuse.observation.level", /^ERROR$/, "failure"]],
  },
  langsmith: {
    when: { "langsmith.span.kind": "tool" },
    namedAfterTool: true,
    name: ["gen_ai.tool.name", "langsmith.trace.name"],
    arguments: ["gen_ai.prompt"],
    result: ["gen_ai.completion"],
  },
  pydantic_ai: {
    when: EXECUTE_TOOL,
    spanName: /^running tool$/,
    arguments: ["tool_arguments"],
    result: ["tool_response"],
    flags: [
      ["pydantic_ai.tool.deferral.name", ANY, "waiting"],
      ["pydantic_ai.tool.failure_stage", /^validation$/, "invalid_arguments"],
    ],
  },
  logfire_openai_agents: {
    when: { "logfire.msg_template": "Function: {name}" },
    spanName: /^Function: \{name\}$/,
    name: ["name"],
    arguments: ["input"],
    result: ["output"],
    server: ["mcp_data#server"],
    errorText: ["error"],
    flags: [["error", /^(?!null$)./, "failure"]],
  },
  strands: {
    when: EXECUTE_TOOL,
    arguments: [
      { event: "gen_ai.tool.message", key: "content" },
      { event: DETAILS, key: "gen_ai.input.messages" },
    ],
    result: [
      { event: "gen_ai.choice", key: "message" },
      { event: DETAILS, key: "gen_ai.output.messages" },
    ],
    inputSchema: ["gen_ai.tool.json_schema"],
    flags: [
      ["gen_ai.tool.status", /^error$/, "error_result"],
      ["gen_ai.tool.status", /^success$/, "returned"],
    ],
  },
  // Its LangChain.js instrumentation calls a tool span a task.
  traceloop_langchain: {
    when: EXECUTE_TOOL,
    arguments: ["traceloop.entity.input"],
    result: ["traceloop.entity.output"],
  },
  // A failed call leaves a span with a name and nothing else, so the name alone must match.
  google_adk: {
    when: EXECUTE_TOOL,
    spanName: /^execute_tool (\S+)/,
    except: /^execute_tool \(merged/,
    arguments: ["gcp.vertex.agent.tool_call_args"],
    result: ["gcp.vertex.agent.tool_response"],
  },
  mastra: {
    when: { "mastra.span.type": "mcp_tool_call" },
    role: "client",
    blindToToolErrors: true,
    server: ["mastra.mcp_tool_call.server_name"],
  },
  mastra_client_tool: { spanName: /^client_tool_call (\S+)/, arguments: ["mastra.metadata.args"] },
  // Each of its values is JSON, so a string comes in quotes.
  mlflow: {
    when: { "mlflow.spanType": '"TOOL"' },
    namedAfterTool: true,
    arguments: ["mlflow.spanInputs"],
    result: ["mlflow.spanOutputs"],
  },
  spring_ai: {
    when: { "spring.ai.kind": "tool_call" },
    name: ["spring.ai.tool.definition.name"],
    callId: ["spring.ai.tool.call.id"],
    arguments: ["spring.ai.tool.call.arguments"],
    result: ["spring.ai.tool.call.result"],
    inputSchema: ["spring.ai.tool.definition.schema"],
    // It records what a tool returns as JSON. When a tool throws, the span shows no error and has the bare message.
    flags: [["spring.ai.tool.call.result", NOT_JSON, "error_result"]],
  },
  genkit: {
    when: { "genkit:metadata:subtype": "tool" },
    namedAfterTool: true,
    name: ["genkit:name"],
    arguments: ["genkit:input"],
    result: ["genkit:output"],
  },
  claude_code: {
    spanName: /^claude_code\.tool$/,
    name: ["tool_name"],
    callId: ["tool_use_id"],
    arguments: ["tool_input", "tool_parameters"],
    server: ["anthropic.mcp.server.name"],
    // What a command printed or a file held may read like any error.
    resultIsData: true,
    result: [
      { event: "tool.output", key: "output" },
      { event: "tool.output", key: "content" },
    ],
  },
  claude_code_step: {
    spanName: /^claude_code\.tool\.(?:execution|blocked_on_user)$/,
    role: "part",
    errorType: ["error_type"],
    errorText: ["error"],
    flags: [
      ["success", /^false$/, "failure"],
      ["success", /^true$/, "returned"],
      ["error_class", /^ShellError$/, "command_failed"],
      ["decision", /^reject$/, "declined"],
      ["decision", /^(?!accept$|reject$)/, "waiting"],
    ],
  },
  opencode: { spanName: /^Tool\.execute$/, name: ["tool.name"], callId: ["tool.call_id"] },
  gemini_cli: {
    when: { "gen_ai.operation.name": "tool_call" },
    callId: ["gen_ai.tool.call_id"],
    arguments: ["gen_ai.input.messages"],
    // The span shows no error when a tool fails. Only its output, which is the finished call, says so.
    result: [`${GEMINI_RESPONSE}.output`],
    unwrapResult: geminiOutput,
    resultIsData: [`${GEMINI_CALL}#tool.kind`, /^(?:read|search|edit)$/],
    server: [`${GEMINI_CALL}#tool.serverName`],
    errorType: [`${GEMINI_CALL}#response.errorType`],
    errorText: [`${GEMINI_RESPONSE}.error`],
    // Long output is cut short, and is then no JSON.
    flags: [
      [GEMINI_CALL, /^\{"status":"error"/, "error_result"],
      [GEMINI_CALL, /^\{"status":"cancelled"/, "cancelled"],
      [GEMINI_CALL, /^\{"status":"awaiting_approval"/, "waiting"],
    ],
  },
};

/** These keys hold an empty object when content capture is off or the tool threw. */
export const EMPTY_WHEN_HIDDEN = new Set([
  "gcp.vertex.agent.tool_call_args",
  "gcp.vertex.agent.tool_response",
  "gen_ai.prompt",
  "gen_ai.completion",
]);

/** The tool name on a span that sums up parallel calls. */
export const MERGED_CALLS = "(merged tools)";

/** Some instrumentations name a tool after the class that wraps it. */
export const WRAPPER_CLASS = /^Dynamic(?:Structured)?Tool$/;

/** Tools through which a model gives its structured answer. Nothing runs them. */
export const ANSWER_TOOL = /^final_result(?:_|$)/;
