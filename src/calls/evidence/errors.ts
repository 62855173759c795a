import { isJsonObject, stringifyJson, type Json } from "../../base/json/json.ts";
import { isIdentifier } from "../../base/model/names.ts";
import type { Cause } from "../dialects/cause.ts";
import { asText, firstOf, hasOnly } from "../dialects/embedded.ts";
import { unwrapResult, type Flag, type Unwrapped } from "../results/envelopes.ts";
import { isSameTool } from "../dialects/tool-span.ts";
import {
  ERROR_OPENING,
  ERROR_TYPES,
  PHRASES,
  REQUIRED_SCOPE,
  SDK_ERROR_OPENING,
  UNKNOWN_TOOL,
  URL_ELICITATION_CODE,
} from "./error-tables.ts";
import { altered, asSuspected, evidenceOf, wordedEvidence, type Evidence } from "./evidence.ts";

/** A message says what went wrong at its start. What follows is a stack trace or a quoted payload. */
const MAX_MESSAGE_LENGTH = 2000;
const STACK_TRACE = /Traceback \(most recent|\n\s{1,8}at /;

/** Such as SQLSTATE or an errno. */
const SHORT_CODE = /^-?[\dA-Z]{1,5}$/;
const BASE_CLASS = /^(?:Error|Exception)$/;

const PROGRESS = new Set<Cause>([
  "mcp_client",
  "http_answered",
  "server_reached",
  "returned",
  "message",
  "offered",
  "not_offered",
]);

/** Whether the evidence says that the call stopped short of a result. */
export const isStop = (item: Evidence): boolean => !item.suspected && !PROGRESS.has(item.cause);

export function hasCause(evidence: readonly Evidence[], cause: Cause): boolean {
  for (const item of evidence) if (item.cause === cause && !item.downstream) return true;
  return false;
}

/** The class without its module, as in `httpx.ConnectError`. */
const shortType = (type: string): string => type.slice(type.lastIndexOf(".") + 1);

const causeOfRpcCode = (code: string | undefined): Cause => (code === URL_ELICITATION_CODE ? "waiting" : "rpc_error");

export const evidenceOfRpcCode = (code: string): Evidence => evidenceOf(causeOfRpcCode(code), code);

/** What an `error.type` or an exception's class says. */
export function evidenceOfType(type: string): Evidence {
  if (/^[45]\d\d$/.test(type)) return evidenceOf("http_status", type);
  if (/^-32\d{3}$/.test(type)) return evidenceOfRpcCode(type);
  const code = shortType(type);
  // Some senders put a message here.
  if (!isIdentifier(code) || /[\s@/]/.test(type))
    return evidenceOf("failure", SHORT_CODE.test(type) ? type : undefined);
  const cause = ERROR_TYPES.find((row) => row[0].test(code))?.[1] ?? "exception";
  return evidenceOf(cause, cause === "failure" || BASE_CLASS.test(code) ? undefined : code);
}

/** What the message of a failed call says. Never give it the text of a result that succeeded. */
export function evidenceOfMessage(message: string, toolName: string | undefined): Evidence[] {
  const opening = message.slice(0, MAX_MESSAGE_LENGTH);
  const stackTrace = opening.search(STACK_TRACE);
  const text = stackTrace === -1 ? opening : opening.slice(0, stackTrace);
  if (text === "") return [];
  const evidence: Evidence[] = [wordedEvidence("message")];
  const type = ERROR_OPENING.exec(text)?.[1];
  if (type !== undefined) evidence.push(altered(evidenceOfType(type), "inText", true));
  for (const phrase of PHRASES) {
    const match = phrase[0].exec(text);
    if (!match) continue;
    const [, cause, impliedCode] = phrase;
    const code = match.groups?.code ?? impliedCode;
    const item = wordedEvidence(cause === "rpc_error" ? causeOfRpcCode(code) : cause, code);
    if (cause === "insufficient_scope") item.scope = REQUIRED_SCOPE.exec(text)?.[1];
    evidence.push(item);
  }
  if (namesUnknownTool(text, toolName)) evidence.push(wordedEvidence("unknown_tool"));
  return evidence;
}

export function namesUnknownTool(message: string, toolName: string | undefined): boolean {
  const text = message.slice(0, MAX_MESSAGE_LENGTH);
  if (!/tool|function/i.test(text)) return false;
  // A message that says nothing else can only mean the tool that was called.
  if (/^(?:tool not found|unknown tool)\.?$/i.test(text)) return true;
  return UNKNOWN_TOOL.some((pattern) => {
    const named = pattern.exec(text)?.[1];
    return named !== undefined && (toolName === undefined || isSameTool(named, toolName));
  });
}

const ERROR_FIELDS = ["error", "error_message", "errorMessage"];
const BESIDE_ERROR = [...ERROR_FIELDS, "message", "code", "error_code", "status", "details", "success", "ok", "type"];

/** The message of an object that holds an error and nothing else. A record that merely has an `error` field is data. */
function errorObjectText(value: Json | undefined): string | undefined {
  if (!isJsonObject(value)) return undefined;
  const saysFailure = value.status === "error" || value.success === false || value.ok === false;
  const error = firstOf(value, ERROR_FIELDS) ?? (saysFailure ? value.message : undefined);
  if (!error || !hasOnly(value, BESIDE_ERROR) || value.success === true || value.ok === true) return undefined;
  if (typeof error === "object" && Object.keys(error).length === 0) return undefined;
  return asText(error) ?? stringifyJson(value);
}

const FLAG_CAUSES: Partial<Record<Flag, Cause>> = {
  tool_error: "tool_error",
  error_result: "error_result",
  thrown: "failure",
};

export interface Answer {
  readonly result: Json | undefined;
  readonly server?: string;
  readonly toolName?: string;
  readonly evidence: Evidence[];
}

export interface AnswerContext {
  readonly toolName: string | undefined;
  /** Something else says that the call failed, so the result's words are evidence. */
  readonly failed?: boolean;
  /** It is what the model was told, where errors and results alike are text. */
  readonly relayed?: boolean;
}

/** Reads a tool's result, in any envelope. */
export function readAnswer(recorded: Json, context: AnswerContext): Answer {
  const unwrapped = unwrapResult(recorded);
  const { value, server, name } = unwrapped;
  return { result: value, server, toolName: name, evidence: evidenceOfAnswer(unwrapped, context) };
}

function evidenceOfAnswer(
  { value, flag, rpcCode }: Unwrapped,
  { toolName, failed, relayed }: AnswerContext,
): Evidence[] {
  if (flag === "waiting" || flag === "declined") return [evidenceOf(flag)];
  if (flag === "ok") return [evidenceOf("returned"), evidenceOf("server_reached")];
  const errorText = errorObjectText(value);
  const text = errorText ?? asText(value);
  const cause = flag && FLAG_CAUSES[flag];
  const isFlagless = errorText !== undefined || (text !== undefined && SDK_ERROR_OPENING.test(text));
  if (cause !== undefined || failed || isFlagless) {
    const message = text ?? (value === undefined ? "" : stringifyJson(value));
    const evidence = evidenceOfMessage(message, toolName);
    evidence.unshift(altered(evidenceOf(cause ?? "failure"), "inText", cause === undefined));
    if (rpcCode !== undefined) evidence.push(evidenceOfRpcCode(rpcCode));
    // A message with nothing else to it is an ordinary exception, unless it came as a result.
    const isOrdinary = message !== "" && (cause === undefined || cause === "failure");
    if (isOrdinary && (relayed || !failed)) evidence.push(wordedEvidence("exception"));
    return evidence;
  }
  // Frameworks record a null for a call that they never ran, too.
  if (value === undefined || value === null || value === "null") return [];
  if (text === undefined) return [evidenceOf("returned")];
  if (ERROR_OPENING.test(text) || (relayed && toolName !== undefined && namesUnknownTool(text, toolName))) {
    return [...evidenceOfMessage(text, toolName), wordedEvidence("exception")].map(asSuspected);
  }
  return relayed || flag === "flag_lost" ? [] : [evidenceOf("returned")];
}
