// Merges log records into the spans that they are about, so that each call appears once.
import { z } from "zod";
import type { Span } from "../../src/base/model/span.ts";
import { keepNewest, type MemorySlot } from "../../src/base/model/trace-memory.ts";
import { inseparableSpans } from "../../src/calls/model/inseparable.ts";
import {
  isLoggedEvidence,
  LOG_KIND,
  LOG_OUTCOME,
  LOG_OUTCOMES,
  logKindOf,
  SAME_CALL,
} from "../../src/sdk/attributes/log-calls.ts";
import { callKey, findDuplicates, viewOf, type View } from "./duplicates.ts";

const MAX_CALLS = 256;
const MAX_SPAN_IDS = 1024;

const schema = z.object({
  /** The calls that were released in earlier parts. Another record or span of one may still come. */
  calls: z.array(callKey),
  /**
   * The spans that were released. One that is sent again is dropped, since it would lack what was merged into the first
   * copy.
   */
  spanIds: z.array(z.string()),
});
type Merged = z.infer<typeof schema>;

export const MERGED: MemorySlot<Merged> = {
  name: "merged",
  version: 1,
  schema,
  create: () => ({ calls: [], spanIds: [] }),
};

const viewsOf = (spans: readonly Span[]): View[] => spans.flatMap((span) => viewOf(span) ?? []);

/** Adds the attributes and events that `into` lacks. */
export function mergeInto(into: Span, from: Span): void {
  const outcomes = [into, from].map(({ attributes }) => attributes.get(LOG_OUTCOME));
  for (const [key, value] of from.attributes) {
    if (key !== LOG_KIND && !into.attributes.has(key)) into.attributes.set(key, value);
  }
  const outcome = LOG_OUTCOMES.find((each) => outcomes.includes(each));
  if (outcome) into.attributes.set(LOG_OUTCOME, outcome);
  const hasException = into.events.some(({ name }) => name === "exception");
  into.events.push(...from.events.filter(({ name }) => name !== "exception" || !hasException));
}

/** Whether a call has a decision to run it, and no record or span of its end. */
export function hasRunningCall(spans: readonly Span[]): boolean {
  const views = viewsOf(spans);
  const duplicates = findDuplicates(views);
  const decided = views.filter(({ span, key }) => key.callId && span?.attributes.get(LOG_OUTCOME) === "allowed");
  return decided.some((view) => !duplicates.has(view));
}

/** As `inseparableSpans`, with each record in the group of the span that it will be merged into. */
export function inseparableWithRecords(spans: Span[]): Span[][] {
  if (!spans.some(logKindOf)) return inseparableSpans(spans);
  const ids = new Set(spans.map(({ spanId }) => spanId));
  const targetIds = new Map<Span, string>();
  for (const [{ span }, { key }] of findDuplicates(viewsOf(spans))) targetIds.set(span!, key.spanId);
  for (const span of spans)
    if (isLoggedEvidence(span) && ids.has(span.parentSpanId)) targetIds.set(span, span.parentSpanId);
  const groups = inseparableSpans(spans.filter((span) => !targetIds.has(span)));
  const groupOf = new Map(groups.flatMap((group) => group.map(({ spanId }) => [spanId, group] as const)));
  for (const [span, targetId] of targetIds) groupOf.get(targetId)?.push(span);
  return groups;
}

/**
 * Merges each log record that is evidence about a span into that span, and returns the spans that are left. An
 * evaluation or an outcome whose span is not in this part stays as a span, but only if `isTraceKnown`, which says that
 * the trace has real spans.
 */
export function mergeEvidence(spans: readonly Span[], isTraceKnown: boolean): Span[] {
  const byId = new Map(spans.filter((span) => !isLoggedEvidence(span)).map((span) => [span.spanId, span]));
  return spans.filter((span) => {
    if (!isLoggedEvidence(span)) return true;
    const subject = byId.get(span.parentSpanId);
    if (subject) mergeInto(subject, span);
    // Without its span, only a tool's own exception is sure to be a failure.
    else if (span.attributes.has(LOG_OUTCOME)) span.attributes.set(SAME_CALL, span.parentSpanId);
    return !subject && isTraceKnown && (logKindOf(span) === "evaluation" || span.attributes.has(SAME_CALL));
  });
}

/**
 * Merges the records and spans that show one call, and returns the spans that are left. One that repeats a call of an
 * earlier part stays, and points to that call.
 */
export function mergeCalls(part: readonly Span[], memory: Merged): Span[] {
  const seen = new Set(memory.spanIds);
  const spans = new Set(part.filter(({ spanId }) => !seen.has(spanId)));
  const views = [...memory.calls.map((key): View => ({ key })), ...viewsOf([...spans])];
  const duplicates = findDuplicates(views);
  for (const { spanId } of spans) memory.spanIds.push(spanId);
  for (const [{ span, key }, first] of duplicates) {
    if (!span) continue;
    if (first.span) mergeInto(first.span, span);
    // A model call's record adds only the token counts, so it is dropped if the released span had those.
    if (first.span || (key.isLogged && first.key.hasTokens)) spans.delete(span);
    else span.attributes.set(SAME_CALL, first.key.spanId);
  }
  // Remember the calls that may get another view. A call with an id may have any number, and one that was paired by
  // time has only two.
  const paired = new Set([...duplicates].flatMap(([view, first]) => (view.key.callId ? [view] : [view, first])));
  memory.calls = views.filter((view) => !paired.has(view)).map(({ key }) => key);
  keepNewest(memory.calls, MAX_CALLS);
  keepNewest(memory.spanIds, MAX_SPAN_IDS);
  return [...spans];
}
