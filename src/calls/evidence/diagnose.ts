import type { Cause } from "../dialects/cause.ts";
import { isRemote, type Settled } from "./ending.ts";
import { hasCause, isStop, type Evidence } from "./evidence.ts";
import { BARE_FAILURE, FAILURE_RULES, type FailureRule } from "./failure-rules.ts";

export interface Diagnosis {
  readonly rule: FailureRule;
  /** The evidence that the rule matched. */
  readonly found: Evidence | undefined;
  /** The evidence to report: `found`, or the code that came with it. */
  readonly item: Evidence | undefined;
  readonly code: string | undefined;
}

/** Causes that are read from words, each with the cause whose code comes with them. */
const CODE_CARRIERS: Partial<Record<Cause, Cause>> = {
  unknown_tool: "rpc_error",
  invalid_output: "rpc_error",
  timeout: "rpc_error",
  connection_lost: "rpc_error",
  invalid_arguments: "tool_error",
  insufficient_scope: "http_status",
};

/** How much a piece of evidence counts. A code beats words, and a known kind of downstream failure beats a bare one. */
const weightOf = (item: Evidence): number =>
  (item.inText ? 0 : 2) + (item.downstream && isRemote(item) ? 4 : 0) + (item.code === undefined ? 0 : 1);

function strongest(evidence: readonly Evidence[], test: (item: Evidence) => boolean): Evidence | undefined {
  let best: Evidence | undefined;
  for (const item of evidence) if (test(item) && (!best || weightOf(item) > weightOf(best))) best = item;
  return best;
}

function fits({ cause, codes }: FailureRule, item: Evidence): boolean {
  if (cause === undefined) return !!item.downstream;
  return !item.downstream && item.cause === cause && (!codes || codes.includes(item.code ?? ""));
}

/** Why a call failed, from its evidence alone. Undefined for a call that did not. */
export function diagnose({ ending, evidence }: Settled): Diagnosis | undefined {
  if (ending !== "failed") return undefined;
  for (const rule of FAILURE_RULES) {
    const found = strongest(evidence, (item) => fits(rule, item));
    if (!found || rule.unless?.some((cause) => hasCause(evidence, cause))) continue;
    // An exit code is no error code, and has an attribute of its own.
    if (rule.cause === "command_failed") return { rule, found, item: found, code: undefined };
    const carrier = rule.cause && CODE_CARRIERS[rule.cause];
    const carried = carrier && strongest(evidence, (item) => item.cause === carrier && !item.downstream);
    const item = carried && weightOf(carried) >= weightOf(found) ? carried : found;
    return { rule, found, item, code: item.code ?? carried?.code };
  }
  const item = strongest(evidence, (each) => isStop(each) || each.code !== undefined);
  return { rule: BARE_FAILURE, found: item, item, code: item?.code };
}
