import { isViolation } from "../../base/json-schema/keyword.ts";
import { isIdentifier } from "../../base/model/names.ts";
import type { Cause } from "../../calls/dialects/cause.ts";
import type { Call } from "../../calls/model/call.ts";
import { hasCause, type Evidence } from "../../calls/evidence/evidence.ts";
import { diagnose, type Diagnosis } from "../../calls/evidence/diagnose.ts";
import { declaredWrites } from "../../calls/profile/profile.ts";
import { UNOBSERVED, type Channel, type Layer, type LayerVerdict } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { checkResult } from "../schemas/check-call.ts";
import { advise, retrySafetyOf } from "./retry-safety.ts";
import { boundaryOf } from "./boundary.ts";
import { withOutcome } from "./outcome.ts";
import { isExpected, reasonOf } from "./reason.ts";
import { sideEffectOf } from "./side-effect.ts";

type Layers = LayerVerdict["layers"];

const REACHED: Layers = { ...UNOBSERVED, transport: "passed", protocol: "passed", authorization: "passed" };
const RETURNED: Layers = { ...REACHED, execution: "passed" };
const ANSWERED: Layers = { ...UNOBSERVED, transport: "passed", authorization: "passed" };

const REACHING: readonly Cause[] = ["returned", "tool_error", "handler_error", "server_reached", "invalid_output"];

/** The layers that the evidence shows the call got through. */
function layersPassed(evidence: readonly Evidence[]): Layers {
  if (REACHING.some((cause) => hasCause(evidence, cause))) return REACHED;
  return hasCause(evidence, "http_answered") ? ANSWERED : UNOBSERVED;
}

function layersAtFailure(evidence: readonly Evidence[], failed: Layer | "undetermined"): Layers {
  const passed = layersPassed(evidence);
  const hasResult = hasCause(evidence, "error_result") || hasCause(evidence, "returned_error");
  if (failed === "execution") return { ...(hasResult ? REACHED : passed), execution: "failed" };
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

function judgeFailure(call: Call, contract: ToolContract, diagnosis: Diagnosis): LayerVerdict {
  const { rule, item, code } = diagnosis;
  const { evidence } = call;
  const { effect, isUncertain, nextAction } = retrySafetyOf(call, contract, diagnosis);
  const reason = reasonOf(call, diagnosis);
  const hasWritten = effect.sideEffect === "partial" || effect.sideEffect === "committed";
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
    expected: (!hasWritten && isExpected(call, contract, diagnosis, reason)) || undefined,
    channel: channelOf(evidence, diagnosis),
    boundary: boundaryOf(call, contract, diagnosis, reason),
    ...advise(nextAction),
    requiredScope: rule.layer === "authorization" ? evidence.find(({ scope }) => scope)?.scope : undefined,
    ...effect,
  };
}

function judgeReturn(call: Call, contract: ToolContract): LayerVerdict {
  const evidenceSpanId = call.evidence.find(({ cause }) => cause === "returned")?.spanId ?? call.spanId;
  const returned: LayerVerdict = {
    state: "unverified",
    layers: RETURNED,
    rule: "returned",
    evidenceSpanId,
    confidence: "high",
    ...sideEffectOf(call, contract, "all"),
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
    ...advise("inspect_tool"),
  };
}

/** The call neither failed nor gave a result to go by. */
function judgeOpenEnd(call: Call, contract: ToolContract): LayerVerdict {
  const { ending, evidence } = call;
  const layers = layersPassed(evidence.filter(({ cause }) => cause !== "returned"));
  if (ending !== "waiting" && ending !== "cancelled") {
    const isUnanswered = ending === "unanswered";
    const change = sideEffectOf(call, contract, call.writes.length > 0 ? "all" : "unknown");
    const rule = isUnanswered ? "no_answer" : hasCause(evidence, "error_or_data") ? "error_or_data" : "no_evidence";
    return { state: isUnanswered ? "uncertain" : "unverified", layers, rule, ...change };
  }
  const item = evidence.find(({ cause }) => cause === "declined") ?? evidence.find(({ cause }) => cause === ending);
  const change = sideEffectOf(call, contract, item?.cause === "declined" ? "none" : "some");
  const mayHaveWritten = ending === "cancelled" && change.sideEffect !== "none" && declaredWrites(call, contract);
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
  const verdict = { exitCode: exit && Number(exit.code), ...judge(call, contract) };
  const { outcome, outcomeMethod = "" } = call.hints;
  if (outcome === undefined) return verdict;
  const method = isIdentifier(outcomeMethod) ? outcomeMethod : "hint";
  return withOutcome(verdict, { outcome, method, confidence: "high", checkedAtMs: call.endMs });
}
