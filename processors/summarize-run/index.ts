import { z } from "zod";
import type { Trace } from "../../src/base/model/trace.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import { callsOf } from "../../src/calls/model/calls-of.ts";
import { flowsOf, originalSpanId } from "../../src/judge/flow/flows-of.ts";
import { addSteps, foldOldSteps, type StepUpdate, type RunSteps } from "../../src/judge/runs/run.ts";
import { endingOf, stepOf, type RetryHistory } from "../../src/judge/runs/step.ts";
import { RUN_ATTRIBUTES } from "../../src/sdk/attributes/run.ts";
import { HISTORY_ATTRIBUTES, recordVerdict } from "../../src/sdk/attributes/call-verdict.ts";
import { FINDING_ATTRIBUTES } from "../../src/sdk/attributes/findings.ts";
import type { StageContext } from "../../src/sdk/components/context.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";
import { recordFindings } from "./findings.ts";
import { noteRunFacts, RUN_MEMORY } from "./memory.ts";
import { digestLastSummary, publishSummary, removeSummaries } from "./publish.ts";

/** The most calls that are remembered as the sources of one call's arguments. */
const MAX_SOURCES = 16;

export const summarizeRun = defineProcessor({
  type: "summarize_run",
  description: "Gives the run a verdict, names the first cause of its failure, and counts attempts and repeats.",
  signals: ["traces"],
  needs: { group_by_trace: "it sums up the calls of one trace" },
  after: {
    normalize_genai: "it sums the standard token counts",
    classify_layers: "it weighs the calls that failed",
    calibrate: "a blocked result blocks the run",
  },
  before: { redact: "it compares the arguments that redact removes" },
  onError: "mark",
  writes: [...HISTORY_ATTRIBUTES, ...FINDING_ATTRIBUTES, ...RUN_ATTRIBUTES],
  config: z.strictObject({
    max_retries: z
      .int()
      .nonnegative()
      .default(3)
      .describe("The retries allowed after one kind of failure, where the layer has no stricter budget."),
  }),
  create: ({ max_retries }, context) => ({
    trace(trace) {
      removeSummaries(trace);
      const calls = callsOf(trace, context.tools);
      const memory = trace.memory.open(RUN_MEMORY);
      digestLastSummary(memory, context.key.hash);
      noteRunFacts(memory, trace, context.tools);
      memory.findings = recordFindings(trace, { hash: context.key.hash, tools: context.tools }, memory.findings);
      const updates = readBacks(calls, memory, context).concat(stepsOf(trace, calls, context));
      const steps = addSteps(memory, updates, max_retries);
      for (const call of calls) writeHistory(call, steps.get(call.id)?.history);
      publishSummary(trace, memory, context.key.hash);
      foldOldSteps(memory);
    },
  }),
});

function stepsOf(trace: Trace, calls: readonly TracedCall[], { key: { hash }, tools }: StageContext): StepUpdate[] {
  const flows = flowsOf(trace, { hash, tools });
  return calls.map((call) => {
    const sources = [...new Set(flows.get(call.id)?.map((flow) => flow.sourceCallId))].slice(0, MAX_SOURCES);
    const context = { spanId: originalSpanId(call), contract: tools.for(call.name), sources, hash };
    return { step: stepOf(call, context), isFirst: !call.seenBefore };
  });
}

/** A verifier may correct the verdict of a call that has left, on the span of the call that read its write back. */
function readBacks(calls: readonly TracedCall[], { steps }: RunSteps, { tools }: StageContext): StepUpdate[] {
  const corrections = calls.flatMap((call) => call.verdict.corrects ?? []);
  if (corrections.length === 0) return [];
  const bySpan = new Map(steps.map((step) => [`${step.spanId} ${step.tool}`, step]));
  return corrections.flatMap(({ verdict, spanId, tool }) => {
    const step = bySpan.get(`${spanId} ${tool}`);
    return step ? { step: { ...step, ...endingOf(verdict, step.intent, tools.for(tool)) }, isFirst: false } : [];
  });
}

function writeHistory(call: TracedCall, history: RetryHistory | undefined): void {
  if (!history) return;
  const { attempt, recovered, violation } = history;
  const repeats = call.arguments === undefined ? undefined : history.repeats;
  recordVerdict(call, { history: { attempt, repeats, recovered: recovered || undefined, violation } });
}
