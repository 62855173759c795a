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
      return history.takenUp && (!history.recovered || argumentsHash === undefined);
    default:
      return (ending === "unjudged" && !history.hasNoOutput) || (ending === "returned" && tier === "unscored");
  }
}

/** Each is `spanward.run.<name>`: the number of the run's calls for which the test holds. */
export const COUNTS = {
  calls: [() => true, "Tool calls, with each attempt counted."],
  failed_calls: [stillFailed, "Calls that failed and were not tried again with a better ending."],
  failed_writes: [isFailedWrite, "Of those, the calls that were to change something. They fail the run."],
  degraded_calls: [isFault, "Of those, the other faults. They leave the run `degraded`."],
  recovered_calls: [
    ({ failure, history }) => failure !== undefined && history.recovered,
    "Calls that failed and that a later attempt made good.",
  ],
  blocked_calls: [isBlocked, "Calls at tier `block`."],
  review_calls: [needsReview, "Calls at tier `review`, with an uncertain outcome, or retried when they should not be."],
  unobserved_calls: [isUnobserved, "Calls that could not be judged, or that never finished."],
  protocol_errors: [({ failure }) => failure?.channel === "protocol", "Calls answered with a JSON-RPC error."],
  tool_errors: [({ failure }) => failure?.channel === "tool", "Calls answered with `isError`."],
  retries: [({ history }) => history.attempt > 1, "Calls that were a second or later attempt."],
  repeats: [({ history }) => history.repeats > 0, "Calls with the same tool and arguments as an earlier one."],
  retry_violations: [({ history }) => history.violation !== undefined, "Retries that should not have been made."],
} satisfies Record<string, [holds: (step: Step) => boolean, description: string]>;

export type Counts = Record<keyof typeof COUNTS, number>;

export function countSteps(steps: readonly Step[], start: Partial<Counts> = {}): Counts {
  const counts = Object.entries(COUNTS).map(([name, [holds]]) => [
    name,
    (start[name as keyof Counts] ?? 0) + steps.filter(holds).length,
  ]);
  return Object.fromEntries(counts) as Counts;
}
