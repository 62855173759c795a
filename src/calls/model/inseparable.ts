import type { Span } from "../../base/model/span.ts";
import { ToolSpan } from "../dialects/tool-span.ts";
import { descend } from "./tree.ts";

/** Every span exactly once: a tool span with all that is beneath it, and any other span by itself. */
export function inseparableSpans(spans: Span[]): Span[][] {
  const groups: Span[][] = [];
  descend<Span, Span[] | undefined>(
    spans,
    (span) => span.spanId,
    (span) => span.parentSpanId,
    (span, call) => {
      if (call) {
        call.push(span);
        return call;
      }
      const group = [span];
      groups.push(group);
      return ToolSpan.of(span) && group;
    },
  );
  return groups;
}
