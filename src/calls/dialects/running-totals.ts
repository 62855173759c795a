import type { Span } from "../../base/model/span.ts";
import { bySpanStart } from "../../base/model/trace.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { isModelSpan } from "./turns.ts";

/** Whether it is a tool span of Spring AI 1. Version 2 names its spans `execute_tool`. */
const isSpringAi1Tool = ({ name, attributes }: Span): boolean =>
  attributes.get("spring.ai.kind") === "tool_call" && name.startsWith("tool_call");

/**
 * In Spring AI 1, the tokens of a model call that follows a tool call include those of the model call before it. Maps
 * the span id of each such call to that of the one before.
 */
export function runningTotals(spans: readonly Span[]): Map<string, string> {
  const included = new Map<string, string>();
  if (!spans.some(isSpringAi1Tool)) return included;
  const steps = spans.filter((span) => isModelSpan(span) || isSpringAi1Tool(span)).sort(bySpanStart);
  for (const siblings of groupBy(steps, ({ parentSpanId }) => parentSpanId).values()) {
    let earlier: Span | undefined;
    for (const [index, span] of siblings.entries()) {
      if (isSpringAi1Tool(span)) continue;
      if (earlier && earlier !== siblings[index - 1]) included.set(span.spanId, earlier.spanId);
      earlier = span;
    }
  }
  return included;
}
