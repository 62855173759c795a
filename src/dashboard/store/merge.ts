import { stringAt, stringsAt } from "../../base/model/common.ts";
import { isRoot, StatusCode, type Span } from "../../base/model/span.ts";
import { encodeProto } from "../../base/otlp/codec.ts";
import { latestSummary, RUN_PREFIX } from "../../sdk/attributes/run.ts";
import { readFindings } from "../../sdk/attributes/findings.ts";
import { judgedCalls } from "../../sdk/attributes/judged-calls.ts";
import { errorReasonOf, failedLayerOf, isDoubted, secretRulesOf, tierOf } from "../views/read-spans.ts";

/** Each new part of a trace rewrites the whole, so the whole is bounded. */
const MAX_SPANS = 2000;
/** The root and the summary are always kept. */
const MIN_SPANS = 2;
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

/** What is wrong on a span, in the terms that pages, filters and counts tell apart. Empty where nothing is. */
function problemsOn(span: Span): string {
  const ofCalls = judgedCalls([span]).flatMap((call) => [
    failedLayerOf(call),
    errorReasonOf(call),
    isDoubted(call) && tierOf(call),
    ...readFindings(call.verdict),
  ]);
  return [span.statusCode === StatusCode.error, ...secretRulesOf(span), ...ofCalls].filter(Boolean).join();
}

/**
 * First come the root and the summary, then the chain of the first cause, the first span of each tool with each
 * problem, other spans with a problem, and the first span of each tool.
 */
function byImportance(spans: readonly Span[]): Span[] {
  const summary = latestSummary(spans);
  const root = spans.find(isRoot);
  const causes = summary ? stringsAt(summary, `${RUN_PREFIX}first_cause_chain`) : [];
  const kinds = new Set<string>();
  const ranked = spans.map((span) => {
    const problems = problemsOn(span);
    const kind = JSON.stringify([stringAt(span.attributes, "gen_ai.tool.name"), problems]);
    const isFirstOfKind = !kinds.has(kind);
    kinds.add(kind);
    const claims = [
      span === root || span.attributes === summary,
      causes.includes(span.spanId),
      isFirstOfKind && !!problems,
      !!problems,
      isFirstOfKind,
      true,
    ];
    return { span, rank: claims.indexOf(true) };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ span }) => span);
}

/** Each span once. Past the limits, those that matter most are kept. */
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
  let ranked: Span[] | undefined;
  for (let limit = Math.min(all.length, MAX_SPANS); ;) {
    const spans = limit < all.length ? (ranked ??= byImportance(all)).slice(0, limit) : all;
    const encoded = encodeProto({ signal: "traces", items: spans });
    if (encoded.length <= MAX_BYTES || limit <= MIN_SPANS) return { spans, encoded, isCut: spans.length < all.length };
    limit = Math.max(MIN_SPANS, Math.floor(0.9 * limit * (MAX_BYTES / encoded.length)));
  }
}
