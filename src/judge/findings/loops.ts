import { z } from "zod";
import { stringifyJson } from "../../base/json/json.ts";
import { findJson } from "../../base/json/walk.ts";
import type { TracedCall } from "../../calls/model/call.ts";
import { ownWordsOf } from "../../calls/profile/verbs.ts";
import { actionOf } from "../flow/action.ts";
import { fingerprinter } from "../flow/fingerprint.ts";
import { originalSpanId } from "../flow/flows-of.ts";
import { MAX_OVERLAP_MS, type FlowOptions } from "../flow/run-values.ts";

/** What is compared of one call to find a loop. */
export const callDigest = z.object({
  id: z.string(),
  spanId: z.string(),
  tool: z.string(),
  startMs: z.number(),
  endMs: z.number(),
  /** Fingerprints of the arguments, and of the result or error. Each is absent where it was not recorded. */
  request: z.number().optional(),
  answer: z.number().optional(),
  failed: z.boolean(),
  mayWrite: z.boolean(),
  /** Whether the call waits, or its result says that work is still going on. */
  isPoll: z.boolean(),
});
export type CallDigest = z.output<typeof callDigest>;

/** An agent that lets this long pass before it asks again is waiting for something. */
const POLL_GAP_MS = 60_000;
const WAITS = /^(?:wait|sleep|poll|watch|pause)$/;
const SLEEPS = /\bsleep \d/;
const UNDER_WAY =
  /\b(?:pending|queued|running|in.progress|processing|waiting|starting|building|provisioning|not (?:yet )?(?:ready|finished))\b/i;
const MAX_STATE_LENGTH = 120;

export function digestOf(call: TracedCall, { hash, tools }: FlowOptions): CallDigest {
  const fingerprint = fingerprinter(hash);
  const { id, name: tool, startMs, endMs, result, verdict } = call;
  const failed = verdict.layer ? verdict.layer.failed !== undefined : call.ending === "failed";
  const action = actionOf(call, tools.for(tool));
  const request = call.arguments === undefined ? undefined : stringifyJson(call.arguments, true);
  const error = failed && (call.span.statusMessage || verdict.layer?.errorCode);
  const answer = result !== undefined || error ? stringifyJson([result ?? null, error || null]) : undefined;
  const waits = call.ending === "waiting" || ownWordsOf(tool).some((word) => WAITS.test(word));
  return {
    id,
    spanId: originalSpanId(call),
    tool,
    startMs,
    endMs,
    request: request === undefined ? undefined : fingerprint(request).value,
    answer: answer === undefined ? undefined : fingerprint(answer).value,
    failed,
    // A failed call is taken to have written nothing, unless it ran a script, which may have done much before it
    // failed.
    mayWrite: action === "execute" || (action !== "read" && !failed),
    isPoll: waits || SLEEPS.test(request ?? "") || (!failed && isUnderWay(call)),
  };
}

/** Whether the result says that work is still going on. Only its top levels count, since a list's rows are other things. */
const isUnderWay = ({ result }: TracedCall): boolean =>
  findJson(result, ({ key, value, depth }) => {
    if (depth > 2) return false;
    if (typeof value === "string") return value.length <= MAX_STATE_LENGTH && UNDER_WAY.test(value);
    return value === false ? /done|ready|complete|finished/i.test(key) : /progress|percent/i.test(key);
  }) !== undefined;

const isSameCall = (a: CallDigest, b: CallDigest): boolean =>
  a.tool === b.tool && a.request !== undefined && a.request === b.request;

/** The first call of a loop, if `call` is the third to get the same answer. `earlier` is in start order. */
export function startOfLoop(call: CallDigest, earlier: readonly CallDigest[]): CallDigest | undefined {
  if (call.answer === undefined || call.isPoll) return undefined;
  let latest = call;
  for (let at = earlier.length - 1; at >= 0; at--) {
    const other = earlier[at]!;
    if (other.isPoll || latest.startMs - other.endMs >= POLL_GAP_MS) return undefined;
    // Calls that were made together could not have learned from each other.
    if (other.endMs > latest.startMs + MAX_OVERLAP_MS) continue;
    const isAgain = isSameCall(other, call);
    const isSameError = other.tool === call.tool && other.failed && call.failed && !other.mayWrite;
    if (other.answer === call.answer && (isAgain || isSameError)) {
      if (latest !== call) return other;
      latest = other;
    } else if (
      isAgain ||
      (other.tool === call.tool && call.failed && !other.failed) ||
      mayHaveChangedState(other, earlier, at)
    ) {
      return undefined;
    }
  }
  return undefined;
}

/**
 * Whether the call may have changed something. A write that repeats an earlier one has not, so two calls that take
 * turns are a loop too.
 */
const mayHaveChangedState = (call: CallDigest, calls: readonly CallDigest[], at: number): boolean =>
  call.mayWrite && !calls.slice(0, at).some((other) => isSameCall(other, call) && other.answer === call.answer);

/**
 * Whether the call met a passing fault, and the tool later worked. Such retries are no loop: the verdict advises them,
 * and `max_retries` bounds them.
 */
export const isOutageThatEnded = (call: TracedCall, calls: readonly TracedCall[]): boolean =>
  call.verdict.layer?.nextAction === "retry_bounded" &&
  calls.some(({ name, startMs, ending }) => name === call.name && startMs > call.startMs && ending === "returned");
