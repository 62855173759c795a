// What an error's class, code and message say.
import { isIdentifier } from "../../base/model/names.ts";
import type { Cause } from "../dialects/cause.ts";
import { namesSameTool } from "../dialects/tool-span.ts";
import { namesFullQuota, reasonInWords } from "../results/reasons.ts";
import {
  ERROR_CLASS,
  ERROR_TYPES,
  FAILED_COMMAND,
  NO_SUCH_TOOL,
  PHRASES,
  REQUIRED_SCOPE,
  UNKNOWN_TOOL,
  URL_ELICITATION_CODE,
} from "./error-tables.ts";
import type { Evidence } from "./evidence.ts";

/** A message says what went wrong at its start. What follows is a stack trace or a quoted payload. */
const MAX_MESSAGE_LENGTH = 2000;
const STACK_TRACE = /Traceback \(most recent|\n\s{1,8}at /;

/** An error code that is no identifier, such as an SQLSTATE or an errno. */
const SHORT_CODE = /^-?[\dA-Z]{1,5}$/;
const BASE_CLASS = /^(?:Error|Exception)$/;

/** The class without its module, as in `httpx.ConnectError`. */
const shortType = (type: string): string => type.slice(type.lastIndexOf(".") + 1);

const causeOfRpcCode = (code: string | undefined): Cause => (code === URL_ELICITATION_CODE ? "waiting" : "rpc_error");

export const evidenceOfRpcCode = (code: string): Evidence => ({ cause: causeOfRpcCode(code), code });

/** What an `error.type` or an exception's class says. */
export function evidenceOfType(type: string): Evidence {
  if (/^[45]\d\d$/.test(type)) return { cause: "http_status", code: type };
  if (/^-32\d{3}$/.test(type)) return evidenceOfRpcCode(type);
  const code = shortType(type);
  // Some senders put a message here.
  if (!isIdentifier(code) || /[\s@/]/.test(type))
    return { cause: "failure", code: SHORT_CODE.test(type) ? type : undefined };
  const cause = ERROR_TYPES.find((row) => row[0].test(code))?.[1] ?? "exception";
  return { cause, code: cause === "failure" || BASE_CLASS.test(code) ? undefined : code, reason: reasonInWords(code) };
}

/** What the message of a failed call says. Never give it the text of a result that succeeded. */
export function evidenceOfMessage(message: string, toolName: string | undefined): Evidence[] {
  const opening = message.slice(0, MAX_MESSAGE_LENGTH);
  const stackTrace = opening.search(STACK_TRACE);
  const text = stackTrace === -1 ? opening : opening.slice(0, stackTrace);
  if (opening === "") return [];
  const exitCode = FAILED_COMMAND.exec(text)?.[1];
  if (exitCode !== undefined) return [{ cause: "command_failed", code: exitCode, inText: true }];
  // A traceback ends with its error.
  const said = text || (opening.trimEnd().split("\n").at(-1) ?? "");
  const evidence: Evidence[] = [{ cause: "message", inText: true, reason: reasonInWords(said) }];
  const type = ERROR_CLASS.exec(said)?.[1];
  if (type !== undefined) evidence.push({ ...evidenceOfType(type), inText: true });
  for (const [words, cause, impliedCode] of PHRASES) {
    const match = words.exec(said);
    if (!match) continue;
    const code = match.groups?.code ?? impliedCode;
    const scope = cause === "insufficient_scope" ? REQUIRED_SCOPE.exec(said)?.[1] : undefined;
    evidence.push({ cause: cause === "rpc_error" ? causeOfRpcCode(code) : cause, code, scope, inText: true });
  }
  if (namesFullQuota(said)) evidence.push({ cause: "full_quota", inText: true });
  if (namesUnknownTool(said, toolName)) evidence.push({ cause: "unknown_tool", inText: true });
  return evidence;
}

export function namesUnknownTool(message: string, toolName: string | undefined): boolean {
  const text = message.slice(0, MAX_MESSAGE_LENGTH);
  if (!/tool|function/i.test(text)) return false;
  if (NO_SUCH_TOOL.test(text)) return true;
  return UNKNOWN_TOOL.some((pattern) => {
    const named = pattern.exec(text)?.[1];
    return named !== undefined && (toolName === undefined || namesSameTool(named, toolName));
  });
}
