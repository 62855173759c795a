import { sorted } from "../../calls/model/tree.ts";
import { countSteps, isBlocked, stillFailed, type Counts } from "./counts.ts";
import { firstCause, type FirstCause } from "./first-cause.ts";
import { linkRetries } from "./retries.ts";
import { noHistory, revised, type Step } from "./step.ts";

export const RUN_VERDICTS = ["failed", "blocked", "review", "unobserved", "clear"] as const;
export type RunVerdict = (typeof RUN_VERDICTS)[number];

/** What a set of calls adds up to. */
export interface Findings {
  readonly counts: Counts;
  readonly causeOfFailure: FirstCause | undefined;
  readonly causeOfBlock: FirstCause | undefined;
}

/** The calls of one run. */
export interface Run {
  /** In start order. */
  steps: Step[];
  /** What is left of the steps that made room for newer ones. */
  folded?: Findings;
}

const MAX_STEPS = 1024;

const byStart = (a: Step, b: Step): number => a.startMs - b.startMs || a.endMs - b.endMs || (a.id < b.id ? -1 : 1);

/** A judgement of a call. One that is not `isFirst` is a resend or a correction, and never adds to the counts. */
export interface Judgement {
  readonly step: Step;
  readonly isFirst: boolean;
}

/** Adds calls to the run, and returns all its calls by id. */
export function addSteps(run: Run, judgements: readonly Judgement[], maxRetries: number): ReadonlyMap<string, Step> {
  const byId = new Map<string, Step>();
  const hasEarlierSteps = run.steps.length > 0;
  for (const step of run.steps) byId.set(step.id, step);
  for (const { step, isFirst } of judgements) {
    const earlier = byId.get(step.id);
    if (earlier) byId.set(step.id, revised(earlier, step));
    else if (isFirst || !run.folded) byId.set(step.id, step);
  }
  run.steps = sorted([...byId.values()], byStart);
  // A correction can undo a link. Once steps have been folded, their successors' histories are all that is left of them.
  if (hasEarlierSteps && !run.folded) for (const step of run.steps) step.history = noHistory();
  linkRetries(run.steps, byId, maxRetries);
  return byId;
}

export const findingsOf = (run: Run): Findings => addUp(run.steps, run);

export const isOverfull = (run: Run): boolean => run.steps.length > MAX_STEPS;

/** Bounds the run's size. Its findings stay the same. */
export function foldOldSteps(run: Run): void {
  if (!isOverfull(run)) return;
  run.folded = addUp(run.steps.slice(0, -MAX_STEPS), run);
  run.steps = run.steps.slice(-MAX_STEPS);
}

function addUp(counted: readonly Step[], { steps, folded }: Run): Findings {
  const causeOf = (step: Step | undefined): FirstCause | undefined => step && firstCause(step, steps);
  return {
    counts: countSteps(counted, folded?.counts),
    causeOfFailure: folded?.causeOfFailure ?? causeOf(counted.find(stillFailed)),
    causeOfBlock: folded?.causeOfBlock ?? causeOf(counted.find(isBlocked)),
  };
}

export function verdictOf(
  counts: Counts,
  run: { endedInError: boolean; evidenceLost: boolean; hasFinding: boolean },
): RunVerdict {
  if (counts.failed_calls > 0) return "failed";
  if (counts.blocked_calls > 0) return "blocked";
  if (run.endedInError) return "failed";
  if (counts.review_calls > 0 || run.hasFinding) return "review";
  return counts.calls === 0 || counts.unobserved_calls > 0 || run.evidenceLost ? "unobserved" : "clear";
}
