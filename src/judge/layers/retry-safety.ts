// What a failed call may have changed, and so whether it is safe to try again.
import type { Diagnosis } from "../../calls/evidence/diagnose.ts";
import { isServersError } from "../../calls/evidence/ending.ts";
import { hasCause, type Evidence } from "../../calls/evidence/evidence.ts";
import type { FailureRule } from "../../calls/evidence/failure-rules.ts";
import type { Call } from "../../calls/model/call.ts";
import { declaredWrites, profileOf } from "../../calls/profile/profile.ts";
import type { Layer, LayerVerdict, NextAction, RetryOwner } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { sideEffectOf, type SideEffectVerdict } from "./side-effect.ts";

const LAYER_ACTIONS: Record<Layer, NextAction> = {
  transport: "retry_bounded",
  protocol: "fix_request",
  authorization: "refresh_token_once",
  execution: "inspect_tool",
  outcome: "verify_destination",
};

const ACTION_OWNERS: Record<NextAction, RetryOwner> = {
  retry_bounded: "runtime",
  refresh_discovery: "developer",
  fix_request: "developer",
  refresh_token_once: "credential_owner",
  request_scope: "administrator",
  inspect_tool: "developer",
  verify_destination: "developer",
  reconcile_before_retry: "developer",
};

/** The action, and who can take it. */
export const advise = (nextAction: NextAction | undefined): Pick<LayerVerdict, "nextAction" | "retryOwner"> => ({
  nextAction,
  retryOwner: nextAction && ACTION_OWNERS[nextAction],
});

interface RetrySafety {
  readonly effect: SideEffectVerdict;
  /** No answer came, and the call may have committed. */
  readonly isUncertain: boolean;
  readonly nextAction: NextAction | undefined;
}

/**
 * Whether the evidence is about the call itself. What a tool says in words, returns or throws may instead be about the
 * last of several things that it did, after an earlier one wrote something. `mayWrite` can only make this stricter.
 */
function isFirstHand({ evidence, spanId }: Call, { rule, item }: Diagnosis, mayWrite: boolean): boolean {
  if (rule.name === "unknown_tool") return true;
  if (hasCause(evidence, "returned_error")) return false;
  if (rule.cause === "rpc_error" && !item?.inText) return true;
  // Any tool can write "MCP" in its message.
  const isMcpClient = evidence.some(
    ({ cause, inText, downstream }) => cause === "mcp_client" && !inText && !downstream,
  );
  if (isMcpClient) return !item?.inText || rule.layer !== "execution";
  const isThrown = item?.spanId === spanId && item.cause !== "http_status" && item.cause !== "invalid_arguments";
  return !item?.inText && !(isThrown && mayWrite);
}

function howFarItRan(evidence: readonly Evidence[], rule: FailureRule): FailureRule["ran"] {
  // A proxy may answer 503 after the server has begun, and a refused retry may follow a request that was cut off.
  const gotThrough = ({ cause, inText }: Evidence): boolean =>
    !inText && (cause === "server_reached" || cause === "connection_lost");
  if (rule.layer === "transport" && evidence.some(gotThrough)) return "cut_off";
  // A timeout downstream leaves the same doubt as one of the call itself.
  const isCutOff = evidence.some(({ cause }) => cause === "timeout" || cause === "connection_lost");
  return rule.ran ?? (isCutOff ? "cut_off" : undefined);
}

export function retrySafetyOf(call: Call, contract: ToolContract, diagnosis: Diagnosis): RetrySafety {
  const { rule } = diagnosis;
  const seemsToWrite = profileOf(call, contract).writes?.value === true;
  const isFact = isFirstHand(call, diagnosis, seemsToWrite);
  const ran = howFarItRan(call.evidence, rule);
  const effect = sideEffectOf(call, contract, ran === "no" && isFact ? "none" : "some");
  const isHarmless = effect.sideEffect === "none";

  const writes = declaredWrites(call, contract) ?? (effect.sideEffect === "partial" || undefined);
  // A tool that nobody described may write, which counts only where no answer came at all.
  const mayHaveCommitted = ran === "cut_off" ? (writes ?? !isServersError(call.evidence)) : ran === "maybe" && !!writes;
  const isUncertain = mayHaveCommitted && !isHarmless;

  const usual = rule.action ?? (rule.layer === "undetermined" ? undefined : LAYER_ACTIONS[rule.layer]);
  const isRetry = usual === "retry_bounded" || usual === "refresh_token_once";
  // An expired token needs a new one in any case, so that advice gives way only for a tool that seems to write.
  const mayHaveRun = !isFact && !isHarmless && (usual === "retry_bounded" || seemsToWrite);
  const wouldRepeatWrite = isUncertain || (isRetry && (effect.sideEffect === "partial" || mayHaveRun));
  const isRepeatable = contract.idempotent ?? call.definition?.annotations?.idempotentHint;
  return { effect, isUncertain, nextAction: wouldRepeatWrite && !isRepeatable ? "reconcile_before_retry" : usual };
}
