import type { Cause } from "../dialects/cause.ts";
import { CLIENT_RPC_CODES } from "./error-tables.ts";
import { altered, asDownstream, type Ending, type Evidence } from "./evidence.ts";
import { hasCause, isStop } from "./errors.ts";

/** Failures on the way to something. Once the server has answered, they can only be about what it called. */
const REMOTE = new Set<Cause>([
  "unreachable",
  "connection_lost",
  "network",
  "timeout",
  "http_status",
  "invalid_token",
  "insufficient_scope",
]);

export const isRemote = (item: Evidence): boolean => REMOTE.has(item.cause);

/** Whether the error is the MCP server's own answer. */
export function isServersError(evidence: readonly Evidence[]): boolean {
  if (evidence.some(({ cause }) => cause === "tool_error" || cause === "handler_error")) return true;
  if (hasCause(evidence, "status_withheld")) return false;
  return evidence.some(({ cause, code, inText, suspected }) => {
    if (suspected) return false;
    return inText ? cause === "server_reached" : cause === "rpc_error" && !CLIENT_RPC_CODES.has(code);
  });
}

const isOwnStop = (item: Evidence): boolean => isStop(item) && !item.downstream;

function endingOf(evidence: readonly Evidence[]): Ending {
  const stops = evidence.filter(isOwnStop);
  if (stops.length === 0) return hasCause(evidence, "returned") ? "returned" : "unknown";
  // A tool's own error may speak of approvals and cancellations in its business.
  const isToolsError = isServersError(stops);
  const says = (cause: Cause): boolean => stops.some((item) => item.cause === cause && !(item.inText && isToolsError));
  if (says("declined")) return "cancelled";
  if (says("waiting")) return "waiting";
  // Timeouts and broken connections cancel the task that waited on them.
  return says("cancelled") && !stops.some(isRemote) ? "cancelled" : "failed";
}

function readBareCode(item: Evidence): Evidence {
  const cause = item.cause === "rpc_error" ? CLIENT_RPC_CODES.get(item.code) : undefined;
  return cause === undefined ? item : altered(item, "cause", cause);
}

/** Weighs all evidence of one call: how it ended, and which of them count. */
export function settle(gathered: readonly Evidence[]): { ending: Ending; evidence: Evidence[] } {
  if (!gathered.some(isStop)) {
    const evidence = gathered.filter((item) => !item.suspected);
    return { ending: hasCause(evidence, "returned") ? "returned" : "unknown", evidence };
  }
  let evidence = gathered.some(isOwnStop)
    ? gathered.map((item) => (item.suspected ? altered(item, "suspected", undefined) : item))
    : gathered.filter((item) => !item.suspected);
  if (!hasCause(evidence, "message")) evidence = evidence.map(readBareCode);
  if (isServersError(evidence))
    evidence = evidence.map((item) => (item.inText && isRemote(item) ? asDownstream(item) : item));
  return { ending: endingOf(evidence), evidence };
}
