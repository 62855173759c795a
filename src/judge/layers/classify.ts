import { isViolation } from "../../base/json-schema/evaluation.ts";
import { isIdentifier } from "../../base/model/names.ts";
import type { Cause } from "../../calls/dialects/cause.ts";
import type { Call, Sign } from "../../calls/model/call.ts";
import { diagnose, type Diagnosis } from "../../calls/model/diagnose.ts";
import { isServersError } from "../../calls/model/ending.ts";
import { ACTION_OWNERS, LAYER_ACTIONS, type Rule } from "../../calls/model/failure-rules.ts";
import { hasCause } from "../../calls/model/signs.ts";
import type { Channel, Layer, LayerStatus, LayerVerdict, NextAction } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { checkResult } from "../schemas/check-call.ts";
import { boundaryOf } from "./boundary.ts";
import { withOutcome } from "./outcome.ts";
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

/** The layers that the signs show the call got through. */
function layersPassed(signs: readonly Sign[]): Layers {
  if (REACHING.some((cause) => hasCause(signs, cause))) return REACHED;
  return hasCause(signs, "http_answered") ? ANSWERED : UNOBSERVED;
}

function layersAtFailure(signs: readonly Sign[], failed: Layer | "undetermined"): Layers {
  const passed = layersPassed(signs);
  if (failed === "execution") return { ...(hasCause(signs, "error_result") ? REACHED : passed), execution: "failed" };
  const wasAnswered = failed === "authorization" || hasCause(signs, "http_status") || hasCause(signs, "rpc_error");
  const transport = wasAnswered && failed !== "undetermined" ? "passed" : passed.transport;
  return failed === "undetermined" ? { ...UNOBSERVED, transport } : { ...UNOBSERVED, transport, [failed]: "failed" };
}

function channelOf(signs: readonly Sign[], { rule }: Diagnosis): Channel | undefined {
  if (rule.layer !== "protocol" && rule.layer !== "execution") return undefined;
  if (hasCause(signs, "tool_error")) return "tool";
  if (rule.cause === "timeout") return undefined;
  if (hasCause(signs, "rpc_error")) return "protocol";
  return hasCause(signs, "error_result") && rule.layer === "execution" ? "tool" : undefined;
}

function howFarItRan(signs: readonly Sign[], rule: Rule): Rule["ran"] {
  // A proxy may answer 503 after the server has begun, and a refused retry may follow a request that was cut off.
  const gotThrough = ({ cause, inText }: Sign): boolean =>
    !inText && (cause === "server_reached" || cause === "connection_lost");
  if (rule.layer === "transport" && signs.some(gotThrough)) return "cut_off";
  // A timeout downstream leaves the same doubt as one of the call itself.
  const isCutOff = signs.some(({ cause }) => cause === "timeout" || cause === "connection_lost");
  return rule.ran ?? (isCutOff ? "cut_off" : undefined);
}

function judgeFailure(call: Call, contract: ToolContract, diagnosis: Diagnosis): LayerVerdict {
  const { rule, sign, code } = diagnosis;
  const { signs } = call;
  const ran = howFarItRan(signs, rule);
  const change = changeOf(call, contract, ran === "no" ? "none" : "some");
  const writes = isDeclaredWriter(call, contract) ?? (change.sideEffect === "partial" || undefined);
  // A tool that nobody described may write, which counts only where no answer came at all.
  const mayWrite = ran === "cut_off" ? (writes ?? !isServersError(signs)) : ran === "maybe" && writes;
  const isUncertain = !!mayWrite && change.sideEffect !== "none";
  const isRepeatable = contract.idempotent ?? call.definition?.annotations?.idempotentHint;

  const usualAction = rule.action ?? (rule.layer === "undetermined" ? undefined : LAYER_ACTIONS[rule.layer]);
  const wouldRepeatWrite = change.sideEffect === "partial" && RETRIES.has(usualAction);
  const nextAction = (isUncertain || wouldRepeatWrite) && !isRepeatable ? "reconcile_before_retry" : usualAction;
  const confidence = rule.isWeak || sign?.inText ? "low" : "high";
  return {
    state: isUncertain ? "uncertain" : "failed",
    layers: layersAtFailure(signs, rule.layer),
    failed: rule.layer,
    rule: rule.name,
    evidenceSpanId: sign?.spanId ?? call.spanId,
    confidence: rule.layer === "undetermined" ? undefined : confidence,
    errorCode: code,
    channel: channelOf(signs, diagnosis),
    boundary: boundaryOf(call, contract, diagnosis),
    nextAction,
    retryOwner: nextAction && ACTION_OWNERS[nextAction],
    requiredScope: rule.layer === "authorization" ? signs.find(({ scope }) => scope)?.scope : undefined,
    sideEffect: change.sideEffect,
    writeKind: change.writeKind,
    changeBasis: change.changeBasis,
  };
}

function judgeReturn(call: Call, contract: ToolContract): LayerVerdict {
  const evidenceSpanId = call.signs.find(({ cause }) => cause === "returned")?.spanId ?? call.spanId;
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
    boundary: "server",
    nextAction: "inspect_tool",
    retryOwner: ACTION_OWNERS.inspect_tool,
  };
}

/** The call neither failed nor gave a result to go by. */
function judgeOpenEnd(call: Call, contract: ToolContract): LayerVerdict {
  const { ending, signs } = call;
  const layers = layersPassed(signs.filter(({ cause }) => cause !== "returned"));
  if (ending !== "waiting" && ending !== "cancelled") {
    const isUnanswered = ending === "unanswered";
    const { sideEffect, writeKind, changeBasis } = changeOf(call, contract, call.writes.length > 0 ? "all" : "unknown");
    const rule = isUnanswered ? "no_answer" : "no_evidence";
    return { state: isUnanswered ? "uncertain" : "unverified", layers, rule, sideEffect, writeKind, changeBasis };
  }
  const sign = signs.find(({ cause }) => cause === "declined") ?? signs.find(({ cause }) => cause === ending);
  const change = changeOf(call, contract, sign?.cause === "declined" ? "none" : "some");
  const mayHaveWritten = ending === "cancelled" && change.sideEffect !== "none" && isDeclaredWriter(call, contract);
  return {
    state: ending,
    layers,
    rule: sign?.cause,
    evidenceSpanId: sign?.spanId ?? call.spanId,
    confidence: sign?.inText ? "low" : "high",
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
  const verdict = judge(call, contract);
  const { outcome, outcomeMethod = "" } = call.hints;
  if (outcome === undefined) return verdict;
  const method = isIdentifier(outcomeMethod) ? outcomeMethod : "hint";
  return withOutcome(verdict, { outcome, method, confidence: "high", checkedAtMs: call.endMs });
}
