import { stringifyJson } from "../../base/json/json.ts";
import { StatusCode } from "../../base/model/span.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { idKindOf } from "../../calls/fields/field-names.ts";
import type { TracedCall } from "../../calls/model/call.ts";
import type { CallVerdict, RetryViolation } from "../../sdk/attributes/call-verdict.ts";
import type { Channel, ErrorReason, NextAction } from "../../sdk/attributes/layers.ts";
import { entitiesOf, type ToolContract } from "../../sdk/tools/contracts.ts";
import { leavesOf, type Leaf } from "../flow/leaves.ts";
import { intentOf, type Intent } from "../layers/side-effect.ts";

/** `unjudged`: it may have returned, but nothing shows that it did its work. */
type StepEnding = "verified" | "returned" | "failed" | "uncertain" | "waiting" | "cancelled" | "unjudged";

/** How a call relates to earlier attempts. It is stored with the call, since those may be dropped from memory first. */
export interface RetryHistory {
  attempt: number;
  repeats: number;
  recovered?: boolean;
  /** A later call continued this one: it resumed after the wait, or tried again and did not fail. */
  takenUp?: boolean;
  violation?: RetryViolation;
  /** The run records what its tools return, so a call that ended well with no output had none. */
  hasNoOutput?: boolean;
}

export const noHistory = (): RetryHistory => ({ attempt: 1, repeats: 0 });

/** What a run remembers of one call: what the earlier stages found, and hashes. To save room, false flags are left out. */
export interface Step {
  readonly id: string;
  readonly spanId: string;
  readonly tool: string;
  readonly startMs: number;
  readonly endMs: number;
  /** Absent where the arguments were not recorded. */
  readonly argumentsHash?: string;
  /** The hash of the arguments that say which record or recipient the call is about. Absent where none does. */
  readonly subjectHash?: string;
  /** The hash of the first such argument. It usually names the record, and the others only describe it. */
  readonly recordHash?: string;
  /** The hash of the path, where the call is meant to write a file. */
  readonly writtenFileHash?: string;
  /** The ids of the calls whose results its arguments came from. */
  readonly sources: readonly string[];
  readonly intent?: Intent;
  /** The tool only hands over the agent's final answer, as `final_answer` does. */
  readonly isAnswer?: boolean;
  /** Its span says that it ended well, or holds a null, and nothing else shows how it went. */
  readonly isSilent?: boolean;
  readonly ending: StepEnding;
  readonly tier?: string;
  readonly resultInDoubt?: boolean;
  /** The doubt, or the failure, rests on wording, a name or what was learned. */
  readonly isGuess?: boolean;
  readonly failure?: Failure;
  /** The same key makes a repeat harmless. It is `*` for a tool that is always safe to repeat. */
  readonly idempotency?: string;
  history: RetryHistory;
}

interface Failure {
  readonly channel?: Channel;
  readonly nextAction?: NextAction;
  /** Whether the arguments are known to be at fault, can be, or cannot be because the tool never looked at them. */
  readonly arguments: "invalid" | "suspect" | "blameless";
  readonly mayHaveWritten: boolean;
  readonly reason?: ErrorReason;
  /** It is an ordinary answer of the tool: by its contract, or by the kind of error. */
  readonly expected?: "declared" | "inferred";
  /** Something that was to be changed is missing or half done. */
  readonly isWrite?: boolean;
}

interface StepContext {
  readonly spanId: string;
  readonly contract: ToolContract;
  readonly sources: readonly string[];
  readonly hash: (text: string) => string;
}

const FINAL_ANSWER_TOOL = /^final_(?:answer|result)(?:_|$)/;
const KEY_OF_A_FILE = /^(?:file_?)?path$|^file(?:_?name)?$/i;
const KEY_OF_A_TARGET = /^(?:to|recipients?|email|path|file|url|uri)$/i;

export function stepOf(call: TracedCall, context: StepContext): Step {
  const { spanId, contract, sources, hash } = context;
  const { verdict } = call;
  const intent = intentOf(call, contract);
  const { ending, failure } = endingOf(verdict, intent, contract);
  const leaves = call.arguments === undefined ? [] : leavesOf(call.arguments);
  const subjects = subjectsOf(leaves, contract);
  const file = intent === "write" ? leaves.find(({ key }) => KEY_OF_A_FILE.test(key)) : undefined;
  const tier = verdict.calibration?.tier;
  return {
    id: call.id,
    spanId,
    tool: call.name,
    startMs: call.startMs,
    endMs: call.endMs,
    argumentsHash: call.arguments === undefined ? undefined : hash(stringifyJson(call.arguments, true)),
    subjectHash: subjects.length > 0 ? hash(JSON.stringify(subjects.toSorted())) : undefined,
    recordHash: subjects[0] && hash(subjects[0]),
    writtenFileHash: file && hash(file.text),
    sources,
    intent,
    isAnswer: FINAL_ANSWER_TOOL.test(call.name) || undefined,
    isSilent: (ending === "unjudged" && isSilent(call)) || undefined,
    isGuess: failure ? verdict.layer?.confidence !== "high" : verdict.calibration?.basis !== "declared",
    ending,
    failure,
    tier,
    resultInDoubt: tier === "review" || tier === "block" || verdict.calibration?.contradiction || undefined,
    idempotency: idempotencyOf(call, leaves, context),
    history: noHistory(),
  };
}

function isSilent({ span, members, result, arguments: sent, verdict }: TracedCall): boolean {
  if (verdict.layer?.rule !== "no_evidence" || members.length === 0) return false;
  return result === undefined
    ? sent !== undefined && span.statusCode === StatusCode.ok
    : result === null || result === "null";
}

/** Merges a new verdict into a step. The arguments and result may be gone by then, so what they showed is kept. */
export function revised(earlier: Step, later: Step): Step {
  const { argumentsHash, subjectHash, recordHash, writtenFileHash, sources, idempotency } =
    later.argumentsHash === undefined ? earlier : later;
  const { tier, resultInDoubt, isGuess } = later.tier === undefined || later.tier === "unscored" ? earlier : later;
  const kept = { argumentsHash, subjectHash, recordHash, writtenFileHash, sources, idempotency, tier, resultInDoubt };
  return { ...later, ...kept, isGuess: later.failure ? later.isGuess : isGuess, history: earlier.history };
}

/** How the call ended. This is the part of a step that a later correction of its layer verdict replaces. */
export function endingOf(
  verdict: CallVerdict,
  intent: Intent | undefined,
  contract: ToolContract,
): Pick<Step, "ending" | "failure"> {
  const { layer } = verdict;
  if (layer === undefined) return { ending: "unjudged", failure: undefined };
  const { state, failed, layers } = layer;
  if (state === "failed" || state === "uncertain")
    return { ending: failed ? "failed" : state, failure: failureOf(verdict, intent, contract) };
  const ending = state !== "unverified" ? state : layers.execution === "passed" ? "returned" : "unjudged";
  return { ending, failure: undefined };
}

function failureOf(verdict: CallVerdict, intent: Intent | undefined, contract: ToolContract): Failure {
  const { state, failed, channel, nextAction, boundary, sideEffect, reason, expected } = verdict.layer!;
  const hasWritten = sideEffect === "committed" || sideEffect === "partial";
  const isInDoubt = state === "uncertain" && nextAction === "reconcile_before_retry";
  const neverLookedAt = failed === "transport" || failed === "authorization" || nextAction === "refresh_discovery";
  const isCallersFault = nextAction === "fix_request" || boundary === "model" || boundary === "client";
  const refused = isCallersFault || verdict.schemas?.arguments?.valid === false;
  return {
    channel,
    nextAction,
    arguments: neverLookedAt ? "blameless" : refused ? "invalid" : "suspect",
    // A read or a command may be retried after an unknown outcome, unless its contract says that it writes.
    mayHaveWritten: hasWritten || (isInDoubt && (intent !== "look" || contract.writes !== undefined)),
    reason,
    expected: expected ? (reason && contract.expected_errors?.includes(reason) ? "declared" : "inferred") : undefined,
    isWrite: intent === "write" || failed === "outcome" || hasWritten,
  };
}

const roleOf = memoizeByName((key) => {
  if (KEY_OF_A_TARGET.test(key) || idKindOf(key) === "record") return "subject";
  return /^idempotency[_-]?key$/i.test(key) ? "idempotency" : null;
});

function subjectsOf(leaves: readonly Leaf[], contract: ToolContract): string[] {
  const entities = entitiesOf(contract);
  return leaves
    .filter(({ key }) => roleOf(key) === "subject" || entities.some((fields) => fields.includes(key)))
    .map(({ text }) => text.toLowerCase());
}

function idempotencyOf(call: TracedCall, leaves: readonly Leaf[], { contract, hash }: StepContext): string | undefined {
  if (contract.idempotent ?? call.definition?.annotations?.idempotentHint) return "*";
  const key = call.hints.idempotencyKey ?? leaves.find((leaf) => roleOf(leaf.key) === "idempotency")?.text;
  return key === undefined ? undefined : hash(key);
}
