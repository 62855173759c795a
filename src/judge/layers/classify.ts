import { isViolation } from "../../base/json-schema/evaluation.ts";
import { isIdentifier } from "../../base/model/names.ts";
import type { Cause } from "../../calls/dialects/cause.ts";
import type { Call } from "../../calls/model/call.ts";
import { hasCause, type Evidence } from "../../calls/evidence/evidence.ts";
import { diagnose, type Diagnosis } from "../../calls/evidence/diagnose.ts";
import { isServersError } from "../../calls/evidence/ending.ts";
import { ACTION_OWNERS, LAYER_ACTIONS, type Rule } from "../../calls/evidence/failure-rules.ts";
import type { Channel, Layer, LayerStatus, LayerVerdict, NextAction } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { checkResult } from "../schemas/check-call.ts";
import { boundaryOf } from "./boundary.ts";
import { withOutcome } from "./outcome.ts";
import { isExpected, reasonOf } from "./reason.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { changeOf, isDeclaredWriter } from "./side-effect.ts";

type Layers = Record<Layer, LayerStatus>;

const UNOBSERVED: Layers = {
  transport: "unobserved",
  protocol: "unobserved",
  authorization: "unobserved",
  execution: "unobserved",
  outcome: "unobserved",
};
const REACHED: Layers = { ...UNOBSERVED, transport: "passed", protocol: "passed", authorization: "passed" };
const RETURNED: Layers = { ...REACHED, execution: "passed" };
const ANSWERED: Layers = { ...UNOBSERVED, transport: "passed", authorization: "passed" };

const REACHING: readonly Cause[] = ["returned", "tool_error", "handler_error", "server_reached", "invalid_output"];
const RETRIES = new Set<NextAction | undefined>(["retry_bounded", "refresh_token_once"]);

/** The layers that the evidence show the call got through. */
function layersPassed(evidence: readonly Evidence[]): Layers {
  if (REACHING.some((cause) => hasCause(evidence, cause))) return REACHED;
  return hasCause(evidence, "http_answered") ? ANSWERED : UNOBSERVED;
}

function layersAtFailure(evidence: readonly Evidence[], failed: Layer | "undetermined"): Layers {
  const passed = layersPassed(evidence);
  if (failed === "execution")
    return {
      ...(hasCause(evidence, "error_result") || hasCause(evidence, "returned_error") ? REACHED : passed),
      execution: "failed",
    };
  const wasAnswered =
    failed === "authorization" || hasCause(evidence, "http_status") || hasCause(evidence, "rpc_error");
  const transport = wasAnswered && failed !== "undetermined" ? "passed" : passed.transport;
  return failed === "undetermined" ? { ...UNOBSERVED, transport } : { ...UNOBSERVED, transport, [failed]: "failed" };
}

function channelOf(evidence: readonly Evidence[], { rule }: Diagnosis): Channel | undefined {
  if (rule.layer !== "protocol" && rule.layer !== "execution") return undefined;
  if (hasCause(evidence, "tool_error")) return "tool";
  if (rule.cause === "timeout") return undefined;
  if (hasCause(evidence, "rpc_error")) return "protocol";
  return hasCause(evidence, "error_result") && rule.layer === "execution" ? "tool" : undefined;
}

/**
 * Whether it is a fact that the call was turned away before it ran. A code on the call says so, and so does an MCP
 * client of its own request. What a tool says in words, or returns, may be about the last of several things that it did.
 */
function wasTurnedAway(evidence: readonly Evidence[], { rule, item }: Diagnosis): boolean {
  if (rule.name === "unknown_tool" || rule.cause === "rpc_error") return true;
  if (hasCause(evidence, "returned_error")) return false;
  return !item?.inText || (rule.layer !== "execution" && hasCause(evidence, "mcp_client"));
}

function howFarItRan(evidence: readonly Evidence[], diagnosis: Diagnosis): Rule["ran"] {
  const { rule } = diagnosis;
  // A proxy may answer 503 after the server has begun, and a refused retry may follow a request that was cut off.
  const gotThrough = ({ cause, inText }: Evidence): boolean =>
    !inText && (cause === "server_reached" || cause === "connection_lost");
  if (rule.layer === "transport" && evidence.some(gotThrough)) return "cut_off";
  // A timeout downstream leaves the same doubt as one of the call itself.
  const isCutOff = evidence.some(({ cause }) => cause === "timeout" || cause === "connection_lost");
  if (rule.ran === "no" && !wasTurnedAway(evidence, diagnosis)) return undefined;
  return rule.ran ?? (isCutOff ? "cut_off" : undefined);
}

function judgeFailure(call: Call, contract: ToolContract, diagnosis: Diagnosis): LayerVerdict {
  const { rule, item, code } = diagnosis;
  const { evidence } = call;
  const ran = howFarItRan(evidence, diagnosis);
  const change = changeOf(call, contract, ran === "no" ? "none" : "some");
  const writes = isDeclaredWriter(call, contract) ?? (change.sideEffect === "partial" || undefined);
  // A tool that nobody described may write, which counts only where no answer came at all.
  const mayWrite = ran === "cut_off" ? (writes ?? !isServersError(evidence)) : ran === "maybe" && writes;
  const isUncertain = !!mayWrite && change.sideEffect !== "none";
  const isRepeatable = contract.idempotent ?? call.definition?.annotations?.idempotentHint;

  const usualAction = rule.action ?? (rule.layer === "undetermined" ? undefined : LAYER_ACTIONS[rule.layer]);
  // A tool's name may add caution. Only its contract or a fact may take it away.
  const mayHaveRun =
    change.sideEffect !== "none" && (rule.ran === "no" || item?.inText || hasCause(evidence, "returned_error"));
  const isWriter = profileOf(call, contract).writes?.value;
  const wouldRepeatWrite =
    change.sideEffect === "partial" || (mayHaveRun && (usualAction === "retry_bounded" || isWriter));
  const mustReconcile = isUncertain || (wouldRepeatWrite && RETRIES.has(usualAction));
  const nextAction = mustReconcile && !isRepeatable ? "reconcile_before_retry" : usualAction;
  const reason = reasonOf(call, diagnosis);
  const confidence = rule.isWeak || item?.inText ? "low" : "high";
  return {
    state: isUncertain ? "uncertain" : "failed",
    layers: layersAtFailure(evidence, rule.layer),
    failed: rule.layer,
    rule: rule.name,
    evidenceSpanId: item?.spanId ?? call.spanId,
    confidence: rule.layer === "undetermined" ? undefined : confidence,
    errorCode: code,
    reason,
    expected: isExpected(call, contract, reason, change.sideEffect) || undefined,
    channel: channelOf(evidence, diagnosis),
    boundary: boundaryOf(call, contract, diagnosis, reason),
    nextAction,
    retryOwner: nextAction && ACTION_OWNERS[nextAction],
    requiredScope: rule.layer === "authorization" ? evidence.find(({ scope }) => scope)?.scope : undefined,
    sideEffect: change.sideEffect,
    writeKind: change.writeKind,
    changeBasis: change.changeBasis,
  };
}

function judgeReturn(call: Call, contract: ToolContract): LayerVerdict {
  const evidenceSpanId = call.evidence.find(({ cause }) => cause === "returned")?.spanId ?? call.spanId;
  const { sideEffect, writeKind, changeBasis } = changeOf(call, contract, "all");
  const returned: LayerVerdict = {
    state: "unverified",
    layers: RETURNED,
    rule: "returned",
    evidenceSpanId,
    confidence: "high",
    sideEffect,
    writeKind,
    changeBasis,
  };
  if (!isViolation(checkResult(call, contract))) return returned;
  return {
    ...returned,
    state: "failed",
    layers: { ...REACHED, execution: "failed" },
    failed: "execution",
    rule: "output_schema",
    reason: "internal",
    boundary: "server",
    nextAction: "inspect_tool",
    retryOwner: ACTION_OWNERS.inspect_tool,
  };
}

/** The call neither failed nor gave a result to go by. */
function judgeOpenEnd(call: Call, contract: ToolContract): LayerVerdict {
  const { ending, evidence } = call;
  const layers = layersPassed(evidence.filter(({ cause }) => cause !== "returned"));
  if (ending !== "waiting" && ending !== "cancelled") {
    const isUnanswered = ending === "unanswered";
    const { sideEffect, writeKind, changeBasis } = changeOf(call, contract, call.writes.length > 0 ? "all" : "unknown");
    const rule = isUnanswered ? "no_answer" : hasCause(evidence, "error_or_data") ? "error_or_data" : "no_evidence";
    return { state: isUnanswered ? "uncertain" : "unverified", layers, rule, sideEffect, writeKind, changeBasis };
  }
  const item = evidence.find(({ cause }) => cause === "declined") ?? evidence.find(({ cause }) => cause === ending);
  const change = changeOf(call, contract, item?.cause === "declined" ? "none" : "some");
  const mayHaveWritten = ending === "cancelled" && change.sideEffect !== "none" && isDeclaredWriter(call, contract);
  return {
    state: ending,
    layers,
    rule: item?.cause,
    evidenceSpanId: item?.spanId ?? call.spanId,
    confidence: item?.inText ? "low" : "high",
    nextAction: mayHaveWritten ? "reconcile_before_retry" : undefined,
    ...change,
  };
}

function judge(call: Call, contract: ToolContract): LayerVerdict {
  const diagnosis = diagnose(call);
  if (diagnosis) return judgeFailure(call, contract, diagnosis);
  return call.ending === "returned" ? judgeReturn(call, contract) : judgeOpenEnd(call, contract);
}

/** Where a call stopped, whose fault that was, and what it changed. */
export function classify(call: Call, contract: ToolContract): LayerVerdict {
  const exit = call.evidence.find(({ cause, code }) => code && (cause === "command_failed" || cause === "exited"));
  const verdict = { ...judge(call, contract), exitCode: exit && Number(exit.code) };
  const { outcome, outcomeMethod = "" } = call.hints;
  if (outcome === undefined) return verdict;
  const method = isIdentifier(outcomeMethod) ? outcomeMethod : "hint";
  return withOutcome(verdict, { outcome, method, confidence: "high", checkedAtMs: call.endMs });
}
