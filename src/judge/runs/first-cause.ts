import type { Confidence } from "../../sdk/attributes/layers.ts";
import type { CAUSE_BASES } from "../../sdk/attributes/run.ts";
import type { Step } from "./step.ts";

export interface FirstCause {
  readonly spanId: string;
  readonly tool: string;
  readonly basis: (typeof CAUSE_BASES)[number];
  readonly confidence: Confidence;
  /** Span ids along the flow edges, from the cause to the call that failed. */
  readonly chain: readonly string[];
}

const MAX_CHAIN_LENGTH = 32;

/** The call to look at first when `failing` has failed or was blocked. The steps are in start order. */
export function firstCause(failing: Step, steps: readonly Step[]): FirstCause {
  const blameless = failing.failure?.arguments === "blameless";
  const towardsFailure =
    blameless || failing.sources.length === 0 ? new Map<Step, Step>() : ancestorsOf(failing, steps);
  const ancestors = steps.filter((step) => towardsFailure.has(step));
  const doubtful = ancestors.find((step) => step.resultInDoubt || step.failure !== undefined);
  const cause = doubtful ?? ancestors[0] ?? failing;

  const chain: string[] = [];
  for (let step: Step | undefined = cause; step; step = towardsFailure.get(step)) chain.push(step.spanId);
  chain.splice(MAX_CHAIN_LENGTH / 2, chain.length - MAX_CHAIN_LENGTH);

  const found = (basis: FirstCause["basis"], confidence: Confidence): FirstCause => {
    return { spanId: cause.spanId, tool: cause.tool, chain, basis, confidence };
  };
  if (doubtful) return found("doubtful_source", doubtful.isGuess || doubtful.failure?.expected ? "low" : "high");
  if (cause !== failing) return found("value_origin", "low");
  const nothingUnseen = failing.argumentsHash !== undefined && failing.sources.length === 0;
  return found("own_failure", (blameless || nothingUnseen) && !failing.isGuess ? "high" : "low");
}

/** Every call that the failing one's arguments descend from, each with the next call on the shortest way there. */
function ancestorsOf(failing: Step, steps: readonly Step[]): Map<Step, Step> {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const next = new Map<Step, Step>();
  const queue = [failing];
  for (const step of queue) {
    for (const id of step.sources) {
      const source = byId.get(id);
      if (!source || source === failing || next.has(source)) continue;
      next.set(source, step);
      queue.push(source);
    }
  }
  return next;
}
