// What goes wrong in a run outside its tool calls.
import { z } from "zod";
import { StatusCode, toMs, type Span } from "../../src/base/model/span.ts";
import { keepNewest } from "../../src/base/model/trace-memory.ts";
import { isModelSpan } from "../../src/calls/dialects/turns.ts";
import { CONTROL_FLOW } from "../../src/calls/evidence/error-tables.ts";
import { evidenceOfType } from "../../src/calls/evidence/errors.ts";
import { errorsOf } from "../../src/calls/model/facts.ts";
import type { Step } from "../../src/judge/runs/step.ts";

const MAX_FAILED_TURNS = 64;

export const runErrors = z.object({
  /** A span shows a model or an agent at work. */
  isAgentRun: z.boolean().optional(),
  lastModelCall: z.object({ endMs: z.number(), hasFailed: z.boolean() }).optional(),
  /** The spans of the agent's turns that failed after their model call had answered. */
  failedTurns: z.array(z.object({ id: z.string(), startMs: z.number(), endMs: z.number() })),
});
type RunErrors = z.output<typeof runErrors>;

/** Whether a span ended in a real error. Frameworks also throw to pause, to cancel and to hand over. */
function hasFailed(span: Span): boolean {
  const isSteering = (type: string): boolean =>
    CONTROL_FLOW.test(type) || ["waiting", "cancelled"].includes(evidenceOfType(type).cause);
  return span.statusCode === StatusCode.error && !errorsOf(span).types.some(isSteering);
}

export function noteRunErrors(known: RunErrors, spans: readonly Span[]): void {
  const models = new Set(spans.filter(isModelSpan));
  known.isAgentRun ||= models.size > 0;
  const answeredUnder = new Set<string>();
  for (const span of models) {
    const call = { endMs: toMs(span.endTimeUnixNano), hasFailed: hasFailed(span) };
    const lastEndMs = known.lastModelCall?.endMs ?? -1;
    // A root that was made for a run ends with the run's last span, and must not hide its failure.
    if (call.endMs > lastEndMs || (call.endMs === lastEndMs && call.hasFailed)) known.lastModelCall = call;
    if (!call.hasFailed) answeredUnder.add(span.parentSpanId);
  }
  for (const span of spans) {
    const { spanId: id, parentSpanId, startTimeUnixNano, endTimeUnixNano } = span;
    if (!answeredUnder.has(id) || parentSpanId === "" || models.has(span) || !hasFailed(span)) continue;
    if (known.failedTurns.some((turn) => turn.id === id)) continue;
    known.failedTurns.push({ id, startMs: toMs(startTimeUnixNano), endMs: toMs(endTimeUnixNano) });
    keepNewest(known.failedTurns, MAX_FAILED_TURNS);
  }
}

/** Whether the last thing that the run did was a model call that failed. */
export const endedInModelError = ({ lastModelCall: last }: RunErrors, steps: readonly Step[]): boolean =>
  last?.hasFailed === true && steps.every(({ endMs }) => endMs <= last.endMs);

/** Whether a turn failed, and no call in it tells how. */
export const hasFailedTurn = ({ failedTurns }: RunErrors, steps: readonly Step[]): boolean =>
  failedTurns.some(
    (turn) =>
      !steps.some((step) => step.ending !== "returned" && step.startMs <= turn.endMs && step.endMs >= turn.startMs),
  );
