import type { Cause } from "../dialects/cause.ts";
import type { Ending, Sign } from "./call.ts";
import { CLIENT_RPC_CODES } from "./error-tables.ts";
import { altered, asDownstream } from "./sign.ts";
import { hasCause, isStop } from "./signs.ts";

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

export const isRemote = (sign: Sign): boolean => REMOTE.has(sign.cause);

/** Whether the error is the MCP server's own answer. */
export function isServersError(signs: readonly Sign[]): boolean {
  if (signs.some(({ cause }) => cause === "tool_error" || cause === "handler_error")) return true;
  if (hasCause(signs, "status_withheld")) return false;
  return signs.some(({ cause, code, inText, suspected }) => {
    if (suspected) return false;
    return inText ? cause === "server_reached" : cause === "rpc_error" && !CLIENT_RPC_CODES.has(code);
  });
}

const isOwnStop = (sign: Sign): boolean => isStop(sign) && !sign.downstream;

function endingOf(signs: readonly Sign[]): Ending {
  const stops = signs.filter(isOwnStop);
  if (stops.length === 0) return hasCause(signs, "returned") ? "returned" : "unknown";
  // A tool's own error may speak of approvals and cancellations in its business.
  const isToolsError = isServersError(stops);
  const says = (cause: Cause): boolean => stops.some((sign) => sign.cause === cause && !(sign.inText && isToolsError));
  if (says("declined")) return "cancelled";
  if (says("waiting")) return "waiting";
  // Timeouts and broken connections cancel the task that waited on them.
  return says("cancelled") && !stops.some(isRemote) ? "cancelled" : "failed";
}

function readBareCode(sign: Sign): Sign {
  const cause = sign.cause === "rpc_error" ? CLIENT_RPC_CODES.get(sign.code) : undefined;
  return cause === undefined ? sign : altered(sign, "cause", cause);
}

/** Weighs all signs of one call: how it ended, and which of them count. */
export function settle(gathered: readonly Sign[]): { ending: Ending; signs: Sign[] } {
  if (!gathered.some(isStop)) {
    const signs = gathered.filter((sign) => !sign.suspected);
    return { ending: hasCause(signs, "returned") ? "returned" : "unknown", signs };
  }
  let signs = gathered.some(isOwnStop)
    ? gathered.map((sign) => (sign.suspected ? altered(sign, "suspected", undefined) : sign))
    : gathered.filter((sign) => !sign.suspected);
  if (!hasCause(signs, "message")) signs = signs.map(readBareCode);
  if (isServersError(signs)) signs = signs.map((sign) => (sign.inText && isRemote(sign) ? asDownstream(sign) : sign));
  return { ending: endingOf(signs), signs };
}
