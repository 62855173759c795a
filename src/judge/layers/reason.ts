import type { Cause } from "../../calls/dialects/cause.ts";
import type { Diagnosis } from "../../calls/evidence/diagnose.ts";
import type { Evidence } from "../../calls/evidence/evidence.ts";
import type { Call } from "../../calls/model/call.ts";
import { reasonOfStatus } from "../../calls/results/reasons.ts";
import type { ErrorReason } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { intentOf } from "./side-effect.ts";

const REASON_OF_CAUSE: Partial<Record<Cause, ErrorReason>> = {
  command_failed: "command_failed",
  unreachable: "unavailable",
  connection_lost: "unavailable",
  timeout: "timeout",
  invalid_token: "unauthenticated",
  insufficient_scope: "permission_denied",
  unknown_tool: "not_found",
  invalid_arguments: "invalid_argument",
  invalid_output: "internal",
};

const RPC_REASONS: Record<string, ErrorReason> = {
  "-32700": "invalid_argument",
  "-32600": "invalid_argument",
  "-32601": "not_found",
  "-32602": "invalid_argument",
  "-32603": "internal",
};

function reasonOfCode({ cause, code, reason }: Evidence): ErrorReason | undefined {
  if (cause === "http_status" && code) return reasonOfStatus(code);
  // A rate limit is one kind of trouble on the network.
  return cause === "network" ? (reason ?? "unavailable") : REASON_OF_CAUSE[cause];
}

/** Why a call failed: by the evidence that decided its layer, or else by its error's words. */
export function reasonOf({ evidence }: Call, { found, code }: Diagnosis): ErrorReason {
  if (evidence.some(({ cause }) => cause === "full_quota")) return "refused";
  return (
    (found && reasonOfCode(found)) ??
    evidence.find(({ reason }) => reason)?.reason ??
    RPC_REASONS[code ?? ""] ??
    // JavaScript and Python raise this of a mistake in the tool's own code.
    (evidence.some((item) => item.code === "TypeError") ? "internal" : "unknown")
  );
}

/** What an agent gets when it probes: a missing file, a rejected query, a failing test. */
const PROBING = new Set<ErrorReason>(["not_found", "invalid_argument", "command_failed"]);
/** Ordinary only for a reader. A tool of no known kind that gives these was probably asked to change something. */
const TURNED_DOWN = new Set<ErrorReason>(["conflict", "refused"]);

/** Whether it was the tool that turned the request down, and not something on the way to it. */
const isToolsAnswer = ({ rule, code }: Diagnosis): boolean =>
  rule.layer === "execution" || rule.name === "rpc_error" || (rule.name === "rpc_bad_request" && code === "-32602");

/** Whether a failure is an ordinary answer of its tool, and no fault. A write that failed is one only by contract. */
export function isExpected(call: Call, contract: ToolContract, diagnosis: Diagnosis, reason: ErrorReason): boolean {
  if (contract.expected_errors?.includes(reason)) return true;
  if (!isToolsAnswer(diagnosis)) return false;
  const intent = intentOf(call, contract);
  return (PROBING.has(reason) && intent !== "write") || (TURNED_DOWN.has(reason) && intent === "look");
}
