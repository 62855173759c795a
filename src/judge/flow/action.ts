import { memoizeByName } from "../../base/text/memoize.ts";
import { profileOf, type ToolUse } from "../../calls/profile/profile.ts";
import { ownWordsOf } from "../../calls/profile/verbs.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";

export type CallAction = NonNullable<ToolContract["writes"]> | "read" | "unknown";

const VERBS: [CallAction, RegExp][] = [
  ["send", /^(?:send|post|publish|upload|share|forward|reply|notify|announce|broadcast|invite|tweet)$/],
  ["delete", /^(?:delete|remove|purge|drop|erase|trash|rm|move)$/],
  ["execute", /^(?:execute|exec|run|bash|shell|terminal|command|process)$/],
  ["create", /^(?:create|write|save|new)$/],
];

const actionByName = memoizeByName((tool): CallAction | null => {
  const actions = ownWordsOf(tool).flatMap((word) => VERBS.find(([, verbs]) => verbs.test(word))?.[0] ?? []);
  return actions[0] ?? null;
});

/**
 * What kind of thing a call does. The tool's profile says whether it writes, and this only chooses among the kinds of
 * write.
 */
export function actionOf(call: ToolUse, contract: ToolContract): CallAction {
  if (contract.outbound) return "send";
  const writes = profileOf(call, contract).writes?.value;
  if (writes === false) return "read";
  return contract.writes ?? actionByName(call.name) ?? (writes ? "update" : "unknown");
}
