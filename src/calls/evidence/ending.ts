import type { Cause } from "../dialects/cause.ts";
import { CLIENT_RPC_CODES } from "./error-tables.ts";
import { asDownstream, hasCause, isStop, type Ending, type Evidence } from "./evidence.ts";

/** Failures of a request to another service. Once the server has answered, they can only be about what it called. */
const REMOTE = new Set<Cause>([
  "unreachable",
  "connection_lost",
  "network",
  "timeout",
  "http_status",
  "invalid_token",
  "insufficient_scope",
]);

/** Statuses that stop a request before any handler sees it. */
export const GATEWAY_STATUSES = new Set(["401", "403", "429", "502", "503", "504"]);

/** The tool answered, and its answer was an error. */
const RESULT_ERRORS: readonly Cause[] = ["tool_error", "error_result", "returned_error"];

export const isRemote = (item: Evidence): boolean => REMOTE.has(item.cause);

/** Whether the error is the MCP server's own answer. */
export function isServersError(evidence: readonly Evidence[]): boolean {
  if (evidence.some(({ cause }) => cause === "tool_error" || cause === "handler_error")) return true;
  if (hasCause(evidence, "returned_error") && hasCause(evidence, "server_reached")) return true;
  if (hasCause(evidence, "status_withheld")) return false;
  return evidence.some(({ cause, code, inText, suspected }) => {
    if (suspected) return false;
    return inText ? cause === "server_reached" : cause === "rpc_error" && !CLIENT_RPC_CODES.has(code);
  });
}

const isOwnStop = (item: Evidence): boolean => isStop(item) && !item.downstream;

function endingOf(evidence: readonly Evidence[]): Ending {
  const stops = evidence.filter(isOwnStop);
  if (stops.length === 0)
    return hasCause(evidence, "returned") && !hasCause(evidence, "error_or_data") ? "returned" : "unknown";
  if (hasCause(stops, "failed_when")) return "failed";
  // A tool's own error may speak of approvals and cancellations in its business.
  const isToolsError = isServersError(stops);
  const says = (cause: Cause): boolean => stops.some((item) => item.cause === cause && !(item.inText && isToolsError));
  if (says("declined")) return "cancelled";
  if (says("waiting")) return "waiting";
  // Timeouts and broken connections cancel the task that waited on them.
  return says("cancelled") && !stops.some(isRemote) ? "cancelled" : "failed";
}

/** With no message beside it, a JSON-RPC code that clients raise themselves means what they use it for. */
function readBareCode(item: Evidence): Evidence {
  const cause = item.cause === "rpc_error" ? CLIENT_RPC_CODES.get(item.code) : undefined;
  return cause === undefined ? item : { ...item, cause };
}

/** Whether `failed_when` passes the call. It outweighs the result's flag, but not an exception or a failed request. */
const isPassedByContract = (evidence: readonly Evidence[]): boolean =>
  hasCause(evidence, "passed_by_contract") &&
  (!evidence.some(isOwnStop) || RESULT_ERRORS.some((cause) => hasCause(evidence, cause)));

export interface Settled {
  readonly ending: Ending;
  readonly evidence: readonly Evidence[];
}

/** Weighs all the evidence of one call: how it ended, and which of it counts. */
export function settle(gathered: readonly Evidence[]): Settled {
  if (isPassedByContract(gathered)) {
    const progress = gathered.filter((item) => !item.suspected && !isStop(item) && item.cause !== "error_or_data");
    const exits = gathered.filter(({ cause }) => cause === "command_failed");
    return {
      ending: "returned",
      evidence: [...progress, ...exits.map(({ code }): Evidence => ({ cause: "exited", code })), { cause: "returned" }],
    };
  }
  let evidence = gathered.some(isOwnStop)
    ? gathered.map((item) => (item.suspected ? { ...item, suspected: undefined } : item))
    : gathered.filter((item) => !item.suspected);
  if (!hasCause(evidence, "message")) evidence = evidence.map(readBareCode);
  const isFromServer = isServersError(evidence);
  const isInResult = RESULT_ERRORS.some((cause) => hasCause(evidence, cause));
  const isMcp = hasCause(evidence, "mcp_client");
  const isQuotaFull = hasCause(evidence, "full_quota");
  const isDownstream = (item: Evidence): boolean => {
    // Services report a full quota as 403, 429 or RESOURCE_EXHAUSTED, though neither a scope nor a retry would help.
    if (isQuotaFull && (item.cause === "http_status" || item.cause === "network")) return true;
    if (isFromServer && isRemote(item)) return !!item.inText || (isInResult && item.cause === "http_status");
    // With no MCP request in sight, a status such as 404 or 500 is the answer of an API that the tool called.
    return !isMcp && item.cause === "http_status" && !!item.code && !GATEWAY_STATUSES.has(item.code);
  };
  const ending = endingOf(isFromServer ? evidence.filter((item) => !isDownstream(item)) : evidence);
  return { ending, evidence: evidence.map((item) => (isDownstream(item) ? asDownstream(item) : item)) };
}
