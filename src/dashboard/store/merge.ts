import { isRoot, type Span } from "../../base/model/span.ts";
import { encodeProto } from "../../base/otlp/codec.ts";
import { latestSummary, RUN_PREFIX } from "../../sdk/attributes/run.ts";

/** Each new part of a trace rewrites the whole, so the whole is bounded. */
const MAX_SPANS = 2000;
export const MAX_BYTES = 4 * 2 ** 20;

/** Whether merging a trace's first part would leave it as it is, given that it is within `MAX_BYTES`. */
export const needsNoMerging = (part: readonly Span[]): boolean =>
  part.length <= MAX_SPANS && new Set(part.map(({ spanId }) => spanId)).size === part.length;

/** The first copy of a span has the verdicts that count, so a later copy gives only its newer summary. */
function withSummaryOf(later: Span, first: Span): Span {
  const kept = [...first.attributes].filter(([key]) => !key.startsWith(RUN_PREFIX));
  const summary = [...later.attributes].filter(([key]) => key.startsWith(RUN_PREFIX));
  return { ...first, attributes: new Map([...kept, ...summary]) };
}

/** Each span once. Past the limits, the first spans are kept, with the root and the newest summary. */
export function mergeSpans(
  stored: readonly Span[],
  part: readonly Span[],
): { spans: Span[]; encoded: Uint8Array; isCut: boolean } {
  const byId = new Map(stored.map((span) => [span.spanId, span]));
  for (const span of part) {
    const known = byId.get(span.spanId);
    if (!known) byId.set(span.spanId, span);
    else if (latestSummary([span, known]) === span.attributes) byId.set(span.spanId, withSummaryOf(span, known));
  }
  const all = [...byId.values()];
  const summary = latestSummary(all);
  const root = all.find(isRoot);
  for (let limit = Math.min(all.length, MAX_SPANS); ;) {
    const spans = all.filter((span, index) => index < limit || span === root || span.attributes === summary);
    const encoded = encodeProto({ signal: "traces", items: spans });
    if (encoded.length <= MAX_BYTES || limit === 1) return { spans, encoded, isCut: spans.length < all.length };
    limit = Math.max(1, Math.floor(0.9 * limit * (MAX_BYTES / encoded.length)));
  }
}
