import type { Cause } from "../dialects/cause.ts";
import type { Call, Sign } from "./call.ts";
import { isRemote } from "./ending.ts";
import { BARE_FAILURE, RULES, type Rule } from "./failure-rules.ts";
import { hasCause, isStop } from "./signs.ts";

export interface Diagnosis {
  readonly rule: Rule;
  readonly sign: Sign | undefined;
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

/** A code beats words, a known kind of failure beats a bare one, and a sign with a code beats one without. */
const weightOf = (sign: Sign): number =>
  (sign.inText ? 0 : 2) + (sign.downstream && isRemote(sign) ? 4 : 0) + (sign.code === undefined ? 0 : 1);

function strongest(signs: readonly Sign[], test: (sign: Sign) => boolean): Sign | undefined {
  let best: Sign | undefined;
  for (const sign of signs) if (test(sign) && (!best || weightOf(sign) > weightOf(best))) best = sign;
  return best;
}

function fits({ cause, codes }: Rule, sign: Sign): boolean {
  if (cause === undefined) return !!sign.downstream;
  return !sign.downstream && sign.cause === cause && (!codes || codes.includes(sign.code ?? ""));
}

/** Why a call failed, from its signs alone. Undefined for a call that did not. */
export function diagnose({ ending, signs }: Pick<Call, "ending" | "signs">): Diagnosis | undefined {
  if (ending !== "failed") return undefined;
  for (const rule of RULES) {
    const found = strongest(signs, (sign) => fits(rule, sign));
    if (!found || rule.unless?.some((cause) => hasCause(signs, cause))) continue;
    const carrier = rule.cause && CODE_CARRIERS[rule.cause];
    const carried = carrier && strongest(signs, (sign) => sign.cause === carrier && !sign.downstream);
    const sign = carried && weightOf(carried) >= weightOf(found) ? carried : found;
    return { rule, sign, code: sign.code ?? carried?.code };
  }
  const sign = strongest(signs, (each) => isStop(each) || each.code !== undefined);
  return { rule: BARE_FAILURE, sign, code: sign?.code };
}
