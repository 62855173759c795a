/** These causes tell how far a call got. */
export const PROGRESS_CAUSES = [
  "mcp_client", // The call went through an MCP client.
  "http_answered",
  "server_reached",
  "returned",
  "exited", // Its command exited, and that was no failure.
  "passed_by_contract", // `failed_when` was false.
  "error_or_data", // The result is an error, or else data about one.
  "offered", // The model had been offered the tool.
  "not_offered",
  "message", // An error message was recorded.
] as const;

/** What one piece of evidence says: how far the call got, or why it stopped. */
export type Cause =
  | (typeof PROGRESS_CAUSES)[number]
  | "waiting"
  | "declined"
  | "cancelled"
  | "unreachable"
  | "connection_lost"
  | "network"
  | "timeout"
  | "http_status"
  | "invalid_token"
  | "insufficient_scope"
  | "rpc_error"
  | "unknown_tool"
  | "invalid_arguments"
  | "invalid_output"
  | "missing_argument"
  | "not_found"
  | "full_quota"
  | "command_failed"
  | "failed_when"
  | "returned_error" // Nothing flagged the result, but it reads as an error.
  | "tool_error" // MCP's `isError`.
  | "error_result" // A framework flagged the result as an error.
  | "handler_error" // An exception inside the MCP server.
  | "exception"
  | "cause_withheld" // The error hides what caused it.
  | "status_withheld" // An HTTP request was refused, and its status is not given.
  | "failure"; // It failed, and nothing says how.
