import type { Layer, NextAction } from "../../sdk/attributes/layers.ts";
import type { Cause } from "../dialects/cause.ts";

export interface FailureRule {
  /** Written to `spanward.layer.rule`. */
  readonly name: string;
  /** The evidence that it looks for. Without one it takes any evidence from `downstream`. */
  readonly cause?: Cause;
  readonly codes?: readonly string[];
  /** It holds only where there is no evidence of this. */
  readonly unless?: readonly Cause[];
  readonly layer: Layer | "undetermined";
  /** What to do next, where that is not the usual action for the layer. */
  readonly action?: NextAction;
  /** Whether the tool may have run. `cut_off`: the request went out and no answer came. `maybe`: that is one reading. */
  readonly ran?: "no" | "maybe" | "cut_off";
  /** The evidence leaves room for another layer, even when it is a code. */
  readonly isWeak?: true;
}

const NEEDS_SCOPE = { layer: "authorization", action: "request_scope", ran: "no" } as const;
const NEEDS_DISCOVERY = { layer: "protocol", action: "refresh_discovery", ran: "no" } as const;
const BAD_REQUEST_CODES = ["-32602", "-32600", "-32700", "-32020", "-32021"];
const WITHHELD: readonly Cause[] = ["cause_withheld", "status_withheld"];

/** The first rule that finds its evidence decides. Those that name a cause look at the call itself, not downstream. */
export const FAILURE_RULES: readonly FailureRule[] = [
  { name: "exit_code", cause: "command_failed", layer: "execution" },
  { name: "unreachable", cause: "unreachable", layer: "transport", ran: "no" },
  { name: "http_unavailable", cause: "http_status", codes: ["429", "503"], layer: "transport", ran: "no" },
  { name: "http_gateway", cause: "http_status", codes: ["502", "504"], layer: "transport", ran: "maybe" },

  // A 401 or 403 often carries a JSON-RPC error body, so these come before the rules for JSON-RPC codes.
  { name: "insufficient_scope", cause: "insufficient_scope", ...NEEDS_SCOPE },
  { name: "http_forbidden", cause: "http_status", codes: ["403"], ...NEEDS_SCOPE },
  { name: "http_unauthorized", cause: "http_status", codes: ["401"], layer: "authorization", ran: "no" },
  { name: "invalid_token", cause: "invalid_token", layer: "authorization", ran: "no" },

  // A client that gives up closes its connection, so a timeout comes before a lost one.
  { name: "connection_lost", cause: "connection_lost", unless: ["timeout"], layer: "transport", ran: "cut_off" },
  { name: "network_error", cause: "network", unless: ["timeout"], layer: "transport", ran: "maybe" },

  { name: "unknown_tool", cause: "unknown_tool", ...NEEDS_DISCOVERY },
  // SDKs report a result that breaks its schema with a JSON-RPC code.
  { name: "output_schema", cause: "invalid_output", layer: "execution" },
  { name: "rpc_unsupported", cause: "rpc_error", codes: ["-32601", "-32022"], ...NEEDS_DISCOVERY },
  { name: "rpc_bad_request", cause: "rpc_error", codes: BAD_REQUEST_CODES, layer: "protocol", ran: "no" },

  { name: "downstream_error", layer: "execution" },
  { name: "timeout", cause: "timeout", layer: "execution", ran: "cut_off" },
  { name: "rpc_error", cause: "rpc_error", unless: ["tool_error", "status_withheld"], layer: "protocol" },
  { name: "invalid_arguments", cause: "invalid_arguments", layer: "execution", ran: "no" },
  { name: "failed_when", cause: "failed_when", layer: "execution" },
  { name: "tool_error", cause: "tool_error", layer: "execution" },
  { name: "handler_error", cause: "handler_error", layer: "execution" },
  { name: "http_error", cause: "http_status", layer: "undetermined" },
  { name: "returned_error", cause: "returned_error", layer: "execution" },
  { name: "error_result", cause: "error_result", unless: WITHHELD, layer: "execution" },
  { name: "exception", cause: "exception", unless: ["mcp_client", ...WITHHELD], layer: "execution", isWeak: true },
];

export const BARE_FAILURE: FailureRule = { name: "bare_failure", layer: "undetermined" };
