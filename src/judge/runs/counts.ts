import type { Counts } from "../../sdk/attributes/run.ts";
import type { Step } from "./step.ts";

export const stillFailed = ({ ending, history }: Step): boolean => ending === "failed" && !history.takenUp;
export const isFailedWrite = (step: Step): boolean =>
  stillFailed(step) && !step.failure?.expected && !!step.failure?.isWrite;
export const isFault = (step: Step): boolean => stillFailed(step) && !step.failure?.expected && !step.failure?.isWrite;
export const isBlocked = ({ tier }: Step): boolean => tier === "block";

function needsReview({ tier, ending, history }: Step): boolean {
  return tier === "review" || (ending === "uncertain" && !history.recovered) || history.violation !== undefined;
}

function isUnobserved({ ending, tier, history, argumentsHash }: Step): boolean {
  switch (ending) {
    case "waiting":
    case "cancelled":
      return !history.takenUp;
    case "failed":
    case "uncertain":
      // With no arguments to compare, that the later call was a retry is only a guess.
      return !!history.takenUp && (!history.recovered || argumentsHash === undefined);
    default:
      return (ending === "unjudged" && !history.hasNoOutput) || (ending === "returned" && tier === "unscored");
  }
}

const TESTS: Record<keyof Counts, (step: Step) => boolean> = {
  calls: () => true,
  failed_calls: stillFailed,
  failed_writes: isFailedWrite,
  degraded_calls: isFault,
  recovered_calls: ({ failure, history }) => failure !== undefined && !!history.recovered,
  blocked_calls: isBlocked,
  review_calls: needsReview,
  unobserved_calls: isUnobserved,
  protocol_errors: ({ failure }) => failure?.channel === "protocol",
  tool_errors: ({ failure }) => failure?.channel === "tool",
  retries: ({ history }) => history.attempt > 1,
  repeats: ({ history }) => history.repeats > 0,
  retry_violations: ({ history }) => history.violation !== undefined,
};

const NAMES = Object.keys(TESTS) as (keyof Counts)[];

export function countSteps(steps: readonly Step[], start: Partial<Counts> = {}): Counts {
  const counts = {} as Counts;
  for (const name of NAMES) counts[name] = (start[name] ?? 0) + steps.filter(TESTS[name]).length;
  return counts;
}
