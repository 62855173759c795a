// Runs spans through classification, and reads the verdicts back as a later reader would.
import { classifyLayers } from "../../processors/classify-layers/index.ts";
import { bySpanStart } from "../../src/base/model/trace.ts";
import { TraceMemory } from "../../src/base/model/trace-memory.ts";
import { judgedCalls } from "../../src/sdk/attributes/judged-calls.ts";
import { readLayerVerdict } from "../../src/sdk/attributes/layers.ts";
import { TRACE_ID, traces } from "./builders.ts";
import { runPipeline } from "./pipeline.ts";

export const CLASSIFYING = ["group_by_trace", classifyLayers];

export const verdictsIn = (spans) =>
  judgedCalls(spans).map(({ span, verdict, tool, supersedes, countsAsCall }) => ({
    ...readLayerVerdict(verdict),
    tool,
    spanId: span.spanId,
    isEvent: verdict !== span.attributes,
    server: verdict.get("spanward.call.server"),
    memoryLost: verdict.get("spanward.call.memory_lost"),
    supersedes,
    countsAsCall,
  }));

export async function judge(spans, { tools = {}, before = [] } = {}) {
  const out = await runPipeline({ processors: [...before, ...CLASSIFYING], tools, batches: [traces(spans)] });
  return verdictsIn(out.spans);
}

/** The verdict of a trace that must hold exactly one call. */
export async function judgeOne(spans, options = {}) {
  const verdicts = await judge(spans, options);
  if (verdicts.length !== 1) throw new Error(`expected one call, found ${verdicts.length}`);
  return verdicts[0];
}

export const traceOf = (spans, memory = new TraceMemory()) => ({
  traceId: TRACE_ID,
  spans: spans.flat().toSorted(bySpanStart),
  memory,
  isLastPart: true,
});
