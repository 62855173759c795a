import type { Counts, RunVerdict } from "../../sdk/attributes/run.ts";
import { countSteps, isBlocked, isFailedWrite, isFault, stillFailed } from "./counts.ts";
import { firstCause, type FirstCause } from "./first-cause.ts";
import { linkRetries } from "./retries.ts";
import { noHistory, revised, type Step } from "./step.ts";

/** What a set of calls adds up to. */
export interface StepTotals {
  readonly counts: Counts;
  readonly causeOfFailure: FirstCause | undefined;
  readonly causeOfBlock: FirstCause | undefined;
  readonly causeOfFault?: FirstCause;
}

/** The calls of one run. */
export interface RunSteps {
  /** In start order. */
  steps: Step[];
  /** The totals of the steps that were dropped to make room for newer ones. */
  folded?: StepTotals;
}

export const MAX_STEPS = 1024;

const byStart = (a: Step, b: Step): number => a.startMs - b.startMs || a.endMs - b.endMs || (a.id < b.id ? -1 : 1);

/** A new verdict for a call. One that is not `isFirst` is a resend or a correction, and never adds to the counts. */
export interface StepUpdate {
  readonly step: Step;
  readonly isFirst: boolean;
}

/** Adds calls to the run, and returns all its calls by id. */
export function addSteps(run: RunSteps, updates: readonly StepUpdate[], maxRetries: number): ReadonlyMap<string, Step> {
  const byId = new Map<string, Step>();
  for (const step of run.steps) byId.set(step.id, step);
  for (const { step, isFirst } of updates) {
    const earlier = byId.get(step.id);
    if (earlier) byId.set(step.id, revised(earlier, step));
    else if (isFirst || !run.folded) byId.set(step.id, step);
  }
  run.steps = [...byId.values()].sort(byStart);
  // A correction can undo a link. But once old steps are folded into totals, links to them cannot be found again.
  if (!run.folded) for (const step of run.steps) step.history = noHistory();
  linkRetries(run.steps, byId, maxRetries);
  const recordsResults = run.steps.some(({ ending, tier }) => ending === "returned" && tier !== "unscored");
  for (const step of run.steps) if (step.isSilent && (recordsResults || step.isAnswer)) step.history.hasNoOutput = true;
  return byId;
}

/** Bounds the run's size. Its totals stay the same. */
export function foldOldSteps(run: RunSteps): void {
  if (run.steps.length <= MAX_STEPS) return;
  run.folded = addUp(run.steps.slice(0, -MAX_STEPS), run);
  run.steps = run.steps.slice(-MAX_STEPS);
}

function addUp(counted: readonly Step[], { steps, folded }: RunSteps): StepTotals {
  const causeOf = (step: Step | undefined): FirstCause | undefined => step && firstCause(step, steps);
  return {
    counts: countSteps(counted, folded?.counts),
    causeOfFailure: folded?.causeOfFailure ?? causeOf(counted.find(isFailedWrite)),
    causeOfBlock: folded?.causeOfBlock ?? causeOf(counted.find(isBlocked)),
    causeOfFault: folded?.causeOfFault ?? causeOf(counted.find(isFault)),
  };
}

/** The run's last call, if it failed. At the end even an ordinary answer counts, unless `expected_errors` lists it. */
function failedLastCall(steps: readonly Step[]): Step | undefined {
  const last = steps
    .filter(({ isAnswer }) => !isAnswer)
    .sort((a, b) => a.endMs - b.endMs)
    .at(-1);
  return last && stillFailed(last) && last.failure?.expected !== "declared" ? last : undefined;
}

/** What the trace shows of a run apart from its calls. */
export interface RunContext {
  readonly endedInError: boolean;
  readonly hasFailedTurn: boolean;
  readonly hasFinding: boolean;
  readonly evidenceLost: boolean;
}

export function judgeRun(
  run: RunSteps,
  context: RunContext,
): { verdict: RunVerdict; counts: Counts; cause?: FirstCause } {
  const { counts, causeOfFailure, causeOfBlock, causeOfFault } = addUp(run.steps, run);
  const last = failedLastCall(run.steps);
  const verdicts: [RunVerdict, applies: boolean][] = [
    ["failed", context.endedInError || counts.failed_writes > 0 || last !== undefined],
    ["blocked", counts.blocked_calls > 0],
    ["review", counts.review_calls > 0 || context.hasFinding],
    ["degraded", counts.degraded_calls > 0 || context.hasFailedTurn],
    ["unobserved", counts.calls === 0 || counts.unobserved_calls > 0 || context.evidenceLost],
  ];
  const cause = causeOfFailure ?? (last && firstCause(last, run.steps)) ?? causeOfBlock ?? causeOfFault;
  return { verdict: verdicts.find(([, applies]) => applies)?.[0] ?? "clear", counts, cause };
}
