import { stringifyJson, type Json } from "../../base/json/json.ts";
import { stringAt } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { TraceMemory } from "../../base/model/trace-memory.ts";
import { bySpanStart } from "../../base/model/trace.ts";
import { truncateText } from "../../base/text/truncate.ts";
import { callsOf } from "../../calls/model/calls-of.ts";
import { contentOf } from "../../calls/model/content.ts";
import { removeVerdicts, type JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import type { ContentView } from "./types.ts";

const MAX_BYTES = 2 ** 18;

function shown(value: Json | undefined): string | undefined {
  if (value === undefined) return undefined;
  const text = typeof value === "string" ? value : stringifyJson(value);
  const cut = truncateText(text, MAX_BYTES);
  return cut === text ? text : `${cut}\n[cut here; spanward vault get prints it all]`;
}

/** One call's payloads, out of its trace's full spans, in whichever dialect they are. */
export function shownContent(
  spans: readonly Span[],
  judged: JudgedCall,
  tools: ToolContracts,
): ContentView | undefined {
  const once = [...new Map(spans.map((span) => [span.spanId, span])).values()].sort(bySpanStart);
  once.forEach(removeVerdicts);
  const trace = { traceId: once[0]?.traceId ?? "", spans: once, memory: new TraceMemory(), isLastPart: true };
  // A span can show several calls that have no span of their own.
  const onSpan = callsOf(trace, tools).filter(({ span }) => span.spanId === judged.span.spanId);
  const call = onSpan.find(({ name }) => name === judged.tool) ?? onSpan[0];
  if (!call) return undefined;
  const evidenceId = stringAt(judged.verdict, "spanward.layer.evidence_span_id");
  const evidence = once.find(({ spanId }) => spanId === evidenceId);
  const { arguments: sent, result, errors } = contentOf(call, evidence);
  return { arguments: shown(sent), result: shown(result), error: shown(errors.join("\n") || undefined) };
}
