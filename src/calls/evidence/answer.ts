// Turns a tool's recorded result into its data, and into evidence of how the call ended.
import { stringifyJson, type Json } from "../../base/json/json.ts";
import { findJson } from "../../base/json/walk.ts";
import { failsContract } from "../../sdk/tools/conditions.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import type { Cause } from "../dialects/cause.ts";
import { asText } from "../dialects/embedded.ts";
import { profileOf } from "../profile/profile.ts";
import { unwrapResult, type Flag, type Unwrapped } from "../results/envelopes.ts";
import { isTooLargeToRead } from "../results/read-data.ts";
import { readingOfResult } from "../results/read-result.ts";
import type { ResultReading } from "../results/reading.ts";
import { SDK_ERROR_OPENING } from "./error-tables.ts";
import { evidenceOfMessage, evidenceOfRpcCode, namesUnknownTool } from "./errors.ts";
import { asSuspected, type Evidence } from "./evidence.ts";

export interface Answer {
  readonly result: Json | undefined;
  readonly server?: string;
  readonly toolName?: string;
  readonly evidence: Evidence[];
  /** What it was read from, so that a second record of the same text need not be parsed. */
  readonly source?: { readonly recorded: Json; readonly unwrapped: Unwrapped };
}

export interface AnswerContext {
  readonly toolName: string | undefined;
  readonly arguments: Json | undefined;
  readonly contract: ToolContract;
  /** Something else says that the call failed, so the result is its error. */
  readonly failed?: boolean;
  /** The result is the text that the model was given, in which errors and data look alike. */
  readonly relayed?: boolean;
}

const FLAG_CAUSES: Partial<Record<Flag, Cause>> = {
  tool_error: "tool_error",
  error_result: "error_result",
  thrown: "failure",
};

/** Reads a tool's result, in any envelope. `other` is another record of it, whose parse serves if the text is the same. */
export function readAnswer(recorded: Json, context: AnswerContext, other?: Answer): Answer {
  const source = other?.source?.recorded === recorded ? other.source : { recorded, unwrapped: unwrapResult(recorded) };
  const { value, server, name } = source.unwrapped;
  return { result: value, server, toolName: name, evidence: evidenceOfAnswer(source.unwrapped, context), source };
}

const textOf = (value: Json | undefined): string => asText(value) ?? (value ? stringifyJson(value) : "");

function evidenceOfAnswer(unwrapped: Unwrapped, context: AnswerContext): Evidence[] {
  const { value, flag } = unwrapped;
  if (flag === "waiting" || flag === "declined") return [{ cause: flag }];
  const { toolName: name = "", contract } = context;
  const writes = profileOf({ name, hints: {}, definition: undefined }, contract).writes?.value;
  const isUnread = findJson(value, (node) => isTooLargeToRead(node.value)) !== undefined;
  const read = value === undefined ? undefined : readingOfResult(value, name, { arguments: context.arguments, writes });
  const reading: ResultReading | undefined = isUnread && read?.says !== "failed" ? { says: "unclear" } : read;
  const fails = flag === "thrown" || value === undefined || isUnread ? undefined : failsContract(contract, value);

  const evidence =
    evidenceOfFailure(unwrapped, reading, context) ??
    evidenceOfReturn(unwrapped, fails ? { ...reading, says: "failed" } : reading, context);
  if (fails !== undefined) evidence.push({ cause: fails ? "failed_when" : "passed_by_contract" });
  if (flag === "ok") evidence.push({ cause: "server_reached" });
  return evidence;
}

/** What an error result says. A command's output is not searched, since what it printed is about its own work. */
function evidenceOfError(
  value: Json | undefined,
  reading: ResultReading | undefined,
  toolName: string | undefined,
): Evidence[] {
  if (reading?.exitCode)
    return [{ cause: "command_failed", code: `${reading.exitCode}`, inText: typeof value === "string" }];
  const evidence = evidenceOfMessage(reading?.message || textOf(value), toolName);
  if (reading?.httpStatus) evidence.unshift({ cause: "http_status", code: `${reading.httpStatus}` });
  return evidence;
}

/**
 * The evidence of a result that a flag, the span or an SDK's own wording marks as an error. Undefined for any other.
 */
function evidenceOfFailure(
  { value, flag, rpcCode }: Unwrapped,
  reading: ResultReading | undefined,
  { toolName, failed, relayed }: AnswerContext,
): Evidence[] | undefined {
  const cause = flag && FLAG_CAUSES[flag];
  const text = asText(value) ?? "";
  const isWorded = SDK_ERROR_OPENING.test(text) || (relayed && !!toolName && namesUnknownTool(text, toolName));
  if (flag === "ok" || !(cause || failed || isWorded)) return undefined;
  const evidence: Evidence[] = [
    { cause: cause ?? "failure", inText: !cause },
    ...evidenceOfError(value, reading, toolName),
  ];
  if (rpcCode !== undefined) evidence.push(evidenceOfRpcCode(rpcCode));
  // An error message with no error flag counts as an exception that the tool threw.
  const isOrdinary = !!value && (cause === undefined || cause === "failure");
  if (isOrdinary && (relayed || !failed)) evidence.push({ cause: "exception", inText: true });
  return evidence;
}

function evidenceOfReturn(
  { value, flag }: Unwrapped,
  reading: ResultReading | undefined,
  { toolName, relayed }: AnswerContext,
): Evidence[] {
  const returnedError: Evidence = { cause: "returned_error", inText: true };
  if (reading?.says === "failed") return [returnedError, ...evidenceOfError(value, reading, toolName)];
  if (reading?.says === "unclear") return [{ cause: "error_or_data" }, asSuspected(returnedError)];
  if (reading?.exitCode === 0) return [{ cause: "returned" }, { cause: "exited", code: "0" }];
  if (flag === "ok") return [{ cause: "returned" }];
  // Frameworks record a null for a call that they never ran, too.
  if (value === undefined || value === null || value === "null") return [];
  // Text whose flag was dropped may be an error in words that we do not know.
  return typeof value === "string" && value !== "" && (relayed || flag === "flag_lost") ? [] : [{ cause: "returned" }];
}
