import { stringifyJson } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { idKindOf } from "../../calls/fields/field-names.ts";
import type { Call } from "../../calls/model/call.ts";
import type { CallVerdict, RetryViolation } from "../../sdk/attributes/call-verdict.ts";
import type { Channel, LayerVerdict, NextAction } from "../../sdk/attributes/layers.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { leavesOf, type Leaf } from "../flow/leaves.ts";

/** `unjudged`: it may have returned, but nothing shows that it did its work. */
type Ending = "verified" | "returned" | "failed" | "uncertain" | "waiting" | "cancelled" | "unjudged";

/** What follows from a call's place among the others. It is stored with the call, so that it outlives them. */
export interface History {
  attempt: number;
  repeats: number;
  recovered: boolean;
  /** A later call took this one up: it resumed after the wait, or tried again and did not fail. */
  takenUp: boolean;
  violation?: RetryViolation;
}

export const noHistory = (): History => ({
  attempt: 1,
  repeats: 0,
  recovered: false,
  takenUp: false,
  violation: undefined,
});

/** What a run remembers of one call: the findings of the earlier stages, and hashes. */
export interface Step {
  readonly id: string;
  readonly spanId: string;
  readonly tool: string;
  readonly startMs: number;
  readonly endMs: number;
  /** Absent where the arguments were not recorded. */
  readonly argumentsHash?: string;
  /** Of the arguments that say which record or recipient the call is about. Absent where none does. */
  readonly subjectHash?: string;
  /** The ids of the calls whose results its arguments came from. */
  readonly sources: readonly string[];
  readonly ending: Ending;
  readonly tier?: string;
  readonly resultInDoubt: boolean;
  readonly failure?: Failure;
  /** The same key makes a repeat harmless. It is `*` for a tool that is always safe to repeat. */
  readonly idempotency?: string;
  history: History;
}

export interface Failure {
  readonly channel?: Channel;
  readonly nextAction?: NextAction;
  /** Whether the arguments are known to be at fault, can be, or cannot be because the tool never looked at them. */
  readonly arguments: "invalid" | "suspect" | "blameless";
  readonly mayHaveWritten: boolean;
}

interface Surroundings {
  readonly spanId: string;
  readonly verdict: CallVerdict;
  readonly contract: ToolContract;
  readonly sources: readonly string[];
  readonly hash: (text: string) => string;
}

const KEY_OF_THE_REQUEST = /^(?:idempotency|request|correlation|trace)[_-]?(?:key|id)$/i;
const KEY_OF_A_TARGET = /^(?:to|recipients?|email|path|file|url|uri)$/i;

export function stepOf(call: Call, { spanId, verdict, contract, sources, hash }: Surroundings): Step {
  const { ending, failure } = layerFindings(verdict);
  const leaves = call.arguments === undefined ? [] : leavesOf(call.arguments);
  const tier = verdict.calibration?.tier;
  return {
    id: call.id,
    spanId,
    tool: call.name,
    startMs: call.startMs,
    endMs: call.endMs,
    argumentsHash: call.arguments === undefined ? undefined : hash(stringifyJson(call.arguments, true)),
    subjectHash: subjectHashOf(leaves, contract, hash),
    sources,
    ending,
    failure,
    tier,
    resultInDoubt: tier === "review" || tier === "block" || verdict.calibration?.contradiction === true,
    idempotency: idempotencyOf(call, leaves, contract, hash),
    history: noHistory(),
  };
}

/** What stands after a call is judged again. Its payloads may have left by then, and what they showed still holds. */
export function revised(earlier: Step, later: Step): Step {
  const { argumentsHash, subjectHash, sources, idempotency } = later.argumentsHash === undefined ? earlier : later;
  const { tier, resultInDoubt } = later.tier === undefined || later.tier === "unscored" ? earlier : later;
  return { ...later, argumentsHash, subjectHash, sources, idempotency, tier, resultInDoubt, history: earlier.history };
}

/** The part of a step that a later correction of its layer verdict replaces. */
export function layerFindings(verdict: CallVerdict): Pick<Step, "ending" | "failure"> {
  const layers = verdict.layer;
  const ending = endingOf(layers);
  const wentWrong = layers !== undefined && (ending === "failed" || ending === "uncertain");
  return { ending, failure: wentWrong ? failureOf(layers, verdict) : undefined };
}

function endingOf(verdict: LayerVerdict | undefined): Ending {
  if (verdict === undefined) return "unjudged";
  if (verdict.state === "uncertain" && verdict.failed !== undefined) return "failed";
  if (verdict.state !== "unverified") return verdict.state;
  return verdict.layers.execution === "passed" ? "returned" : "unjudged";
}

function failureOf({ failed, channel, nextAction, boundary, sideEffect }: LayerVerdict, verdict: CallVerdict): Failure {
  const neverLookedAt = failed === "transport" || failed === "authorization" || nextAction === "refresh_discovery";
  const refused =
    nextAction === "fix_request" ||
    boundary === "model" ||
    boundary === "client" ||
    verdict.schemas?.arguments?.valid === false;
  return {
    channel,
    nextAction,
    arguments: neverLookedAt ? "blameless" : refused ? "invalid" : "suspect",
    mayHaveWritten: nextAction === "reconcile_before_retry" || sideEffect === "committed" || sideEffect === "partial",
  };
}

const roleOf = memoizeByName((key) => {
  if (KEY_OF_A_TARGET.test(key) || (idKindOf(key) === "record" && !KEY_OF_THE_REQUEST.test(key))) return "subject";
  return /^idempotency[_-]?key$/i.test(key) ? "idempotency" : null;
});

function subjectHashOf(
  leaves: readonly Leaf[],
  { entity }: ToolContract,
  hash: Surroundings["hash"],
): string | undefined {
  const values: string[] = [];
  for (const { key, text } of leaves)
    if (roleOf(key) === "subject" || entity?.flat().includes(key)) values.push(text.toLowerCase());
  return values.length === 0 ? undefined : hash(JSON.stringify(values.length > 1 ? values.sort() : values));
}

function idempotencyOf(
  call: Call,
  leaves: readonly Leaf[],
  contract: ToolContract,
  hash: Surroundings["hash"],
): string | undefined {
  if (contract.idempotent ?? call.definition?.annotations?.idempotentHint) return "*";
  const key = call.hints.idempotencyKey ?? leaves.find((leaf) => roleOf(leaf.key) === "idempotency")?.text;
  return key === undefined ? undefined : hash(key);
}
