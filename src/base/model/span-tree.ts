import { groupBy } from "../util/group-by.ts";
import type { Span } from "./span.ts";

interface TreeRow {
  readonly span: Span;
  readonly depth: number;
  readonly hasChildren: boolean;
  readonly isLastChild: boolean;
}

/** Each span of one trace once, with its children right after it. */
export function* inTreeOrder(spans: readonly Span[]): Generator<TreeRow> {
  const childrenOf = groupBy(spans, ({ parentSpanId }) => parentSpanId);
  const ids = new Set(spans.map(({ spanId }) => spanId));
  // Spans whose parents form a cycle are under no root, so every span is tried after the roots.
  const roots = [...spans.filter(({ parentSpanId }) => !ids.has(parentSpanId)), ...spans];
  const stack = roots.reverse().map((span) => ({ span, depth: 0, isLastChild: true }));
  const seen = new Set<Span>();
  for (let next = stack.pop(); next; next = stack.pop()) {
    if (seen.has(next.span)) continue;
    seen.add(next.span);
    const children = childrenOf.get(next.span.spanId) ?? [];
    yield { ...next, hasChildren: children.length > 0 };
    for (const span of children.toReversed()) {
      stack.push({ span, depth: next.depth + 1, isLastChild: span === children.at(-1) });
    }
  }
}
