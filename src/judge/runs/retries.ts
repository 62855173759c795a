import type { RetryViolation } from "../../sdk/attributes/call-verdict.ts";
import type { NextAction } from "../../sdk/attributes/layers.ts";
import { MAX_OVERLAP_MS } from "../flow/run-values.ts";
import type { Step } from "./step.ts";

/** How often a call may be tried again after each kind of failure. The rest share the configured budget. */
const RETRIES_ALLOWED: Partial<Record<NextAction, number>> = {
  refresh_token_once: 1,
  refresh_discovery: 1,
  request_scope: 0,
};

/** The attempts at one task, from the first that did not succeed. */
class RetryChain {
  last: Step;
  over = false;
  readonly #failed: Step[] = [];
  readonly #failuresByAction = new Map<NextAction | undefined, number>();
  /** The first attempt that may have written something. */
  #writer: Step | undefined;

  constructor(first: Step) {
    this.last = first;
    this.#note(first);
  }

  continueWith(step: Step, maxRetries: number): void {
    const { last } = this;
    const resumes = last.ending === "waiting";
    step.history.attempt = last.history.attempt + Number(!resumes);
    if (!last.failure) last.history.takenUp = true;
    if (last.failure) step.history.violation = this.#violation(step, maxRetries);
    this.last = step;
    this.#note(step);
    if (!this.over || this.#failed.length === 0) return;

    // After a success that the destination did not show, only a verified retry counts as a recovery.
    const needsProof = this.#failuresByAction.has("verify_destination");
    const recovered = step.ending === "verified" || (step.ending === "returned" && !needsProof);
    step.history.recovered = recovered;
    for (const { history } of this.#failed) Object.assign(history, { recovered, takenUp: true });
  }

  #note(step: Step): void {
    const { failure } = step;
    this.over = wentThrough(step);
    if (!failure) return;
    this.#failed.push(step);
    this.#failuresByAction.set(failure.nextAction, (this.#failuresByAction.get(failure.nextAction) ?? 0) + 1);
    if (failure.mayHaveWritten) this.#writer ??= step;
  }

  #violation({ idempotency, argumentsHash }: Step, maxRetries: number): RetryViolation | undefined {
    if (this.#writer && (idempotency === undefined || idempotency !== this.#writer.idempotency)) {
      return "after_side_effect";
    }
    const { nextAction: action, expected } = this.last.failure ?? {};
    const unchanged = argumentsHash !== undefined && argumentsHash === this.last.argumentsHash;
    // It is no blind retry to change a request that the tool turned down, or to run a failing test again.
    if (action === "inspect_tool" && (expected || (argumentsHash !== undefined && !unchanged))) return undefined;
    const allowed = action === "fix_request" && unchanged ? 0 : ((action && RETRIES_ALLOWED[action]) ?? maxRetries);
    return (this.#failuresByAction.get(action) ?? 0) > allowed ? "over_budget" : undefined;
  }
}

const wentThrough = ({ ending }: Step): boolean =>
  ending === "verified" || ending === "returned" || ending === "unjudged";

const hadWrongDetail = ({ failure }: Step): boolean =>
  !failure?.mayHaveWritten && (failure?.reason === "not_found" || failure?.reason === "invalid_argument");

/**
 * Whether the next call of a tool, with other arguments, corrects the failed one. Success with another record is no
 * recovery, unless the first request was itself refused, or the agent has looked the record up since.
 */
function corrects(step: Step, failed: Step, byId: ReadonlyMap<string, Step>): boolean {
  const { failure } = failed;
  // The next command is another command, unless its arguments show it to be the same.
  if (failure?.reason === "command_failed") return false;
  if (step.argumentsHash === undefined || failed.argumentsHash === undefined) return true;
  if (!failure || failure.arguments === "blameless") return false;
  if (failure.arguments === "invalid") return true;
  if (failure.mayHaveWritten || failure.nextAction === "verify_destination") return false;
  if (hadWrongDetail(failed) && step.recordHash === failed.recordHash) return true;
  const lookedUpSince = (id: string): boolean => (byId.get(id)?.startMs ?? -Infinity) >= failed.startMs;
  return failed.subjectHash === undefined || step.sources.some(lookedUpSince);
}

function countRepeats(steps: readonly Step[]): void {
  const identical = new Map<string, Step>();
  for (const step of steps) {
    if (step.argumentsHash === undefined) continue;
    const key = step.argumentsHash + step.tool;
    const twin = identical.get(key);
    if (twin) step.history.repeats = twin.history.repeats + Number(twin.ending !== "waiting");
    identical.set(key, step);
  }
}

/**
 * Finds the calls that try an earlier one again, and fills in each step's history. The steps are in start order.
 * Servers are not compared: one that gave no answer is known only by its address, and one that did by its name.
 */
export function linkRetries(steps: readonly Step[], byId: ReadonlyMap<string, Step>, maxRetries: number): void {
  countRepeats(steps);
  /**
   * Each open chain has four keys: its arguments, its subject, its file and, while it is the tool's latest, its tool.
   */
  const chains = new Map<string, RetryChain>();

  for (const step of steps) {
    if (chains.size === 0 && wentThrough(step)) continue;
    const { tool, argumentsHash, subjectHash } = step;
    const argumentsKey = `arguments ${argumentsHash} ${tool}`;
    const subjectKey = `subject ${subjectHash ?? step.id} ${tool}`;
    const fileKey = `file ${step.writtenFileHash ?? step.id}`;
    const toolKey = `tool ${tool}`;

    const find = (key: string, fits: (last: Step) => boolean): RetryChain | undefined => {
      const chain = chains.get(key);
      return chain && !chain.over && fits(chain.last) ? chain : undefined;
    };
    const hadEnded = (last: Step): boolean => last.endMs <= step.startMs + MAX_OVERLAP_MS;
    const isCorrected = (last: Step): boolean => hadEnded(last) && corrects(step, last, byId);
    const earlier =
      find(argumentsKey, (last) => argumentsHash !== undefined || isCorrected(last)) ??
      find(subjectKey, hadEnded) ??
      // An edit that did not fit is made good by any tool that then writes the file.
      find(fileKey, (last) => hadEnded(last) && hadWrongDetail(last)) ??
      find(toolKey, isCorrected);
    earlier?.continueWith(step, maxRetries);

    if (wentThrough(step)) {
      chains.delete(toolKey);
    } else {
      const chain = earlier ?? new RetryChain(step);
      for (const key of [argumentsKey, subjectKey, fileKey, toolKey]) chains.set(key, chain);
    }
  }
}
