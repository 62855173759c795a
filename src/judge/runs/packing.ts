// A step as a short row, since every trace's memory is serialized, encrypted and stored.
import { trimmed, type Gap } from "../../base/json/rows.ts";
import { noHistory, type Failure, type History, type Step } from "./step.ts";

export type StepRow = [
  id: string,
  tool: string,
  startMs: number,
  endMs: number,
  ending: Step["ending"],
  tier: string | Gap,
  argumentsHash: string | Gap,
  subjectHash: string | Gap,
  sources: readonly string[] | Gap,
  failure: Failure | Gap,
  resultInDoubt: true | Gap,
  history: History | Gap,
  /** Where it is not the id. */
  spanId: string | Gap,
  idempotency: string | Gap,
];

const isEventful = ({ attempt, repeats, recovered, takenUp, violation }: History): boolean =>
  attempt > 1 || repeats > 0 || recovered || takenUp || violation !== undefined;

export const packStep = (step: Step): StepRow =>
  trimmed([
    step.id,
    step.tool,
    step.startMs,
    step.endMs,
    step.ending,
    step.tier,
    step.argumentsHash,
    step.subjectHash,
    step.sources.length > 0 ? step.sources : undefined,
    step.failure,
    step.resultInDoubt || undefined,
    isEventful(step.history) ? step.history : undefined,
    step.spanId === step.id ? undefined : step.spanId,
    step.idempotency,
  ]);

export function unpackStep(row: StepRow): Step {
  const [id, tool, startMs, endMs, ending, tier, argumentsHash, subjectHash, ...seldom] = row;
  const [sources, failure, resultInDoubt, history, spanId, idempotency] = seldom;
  return {
    id,
    spanId: spanId ?? id,
    tool,
    startMs,
    endMs,
    argumentsHash: argumentsHash ?? undefined,
    subjectHash: subjectHash ?? undefined,
    sources: sources ?? [],
    ending,
    failure: failure ?? undefined,
    tier: tier ?? undefined,
    resultInDoubt: resultInDoubt ?? false,
    idempotency: idempotency ?? undefined,
    history: history ?? noHistory(),
  };
}
