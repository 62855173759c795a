// Finds the log records and spans that show one and the same call.
import { z } from "zod";
import { stringifyJson, valueToJson } from "../../src/base/json/json.ts";
import { stringAt } from "../../src/base/model/common.ts";
import { toMs, type Span } from "../../src/base/model/span.ts";
import { groupBy } from "../../src/base/util/group-by.ts";
import { unwrapArguments } from "../../src/calls/dialects/arguments.ts";
import { ToolSpan } from "../../src/calls/dialects/tool-span.ts";
import { isLoggedEvidence, logKindOf } from "../../src/sdk/attributes/log-calls.ts";

/** What is compared, and remembered, of a tool call or a model call. */
export const callKey = z.object({
  spanId: z.string(),
  /** Undefined for a model call. */
  tool: z.string().optional(),
  callId: z.string().optional(),
  startMs: z.number(),
  endMs: z.number(),
  isLogged: z.boolean(),
  hasTokens: z.boolean().optional(),
});

/** One log record or span that shows a call. It has no `span` if it was released in an earlier part. */
export interface View {
  readonly key: z.infer<typeof callKey>;
  readonly span?: Span;
  readonly arguments?: string | undefined;
}

const MODEL_OPERATIONS = ["chat", "generate_content", "llm_call"];
const MAX_KEY_LENGTH = 256;
/** How far apart a log record and its span may be. The record is written a moment after the span has ended. */
const SLACK_MS = 1000;
/** A record and its span end at about the same time, so each call is compared with only this many that end after it. */
const NEIGHBOURS = 32;

export function viewOf(span: Span): View | undefined {
  if (isLoggedEvidence(span)) return undefined;
  const tool = ToolSpan.of(span);
  const isModelCall = MODEL_OPERATIONS.includes(stringAt(span.attributes, "gen_ai.operation.name") ?? "");
  if (tool ? tool.role === "part" : !isModelCall) return undefined;
  const sent = tool?.value("arguments");
  const key = {
    spanId: span.spanId,
    tool: tool && (tool.name ?? "").slice(0, MAX_KEY_LENGTH),
    callId: tool?.text("callId")?.slice(0, MAX_KEY_LENGTH),
    startMs: toMs(span.startTimeUnixNano),
    endMs: toMs(span.endTimeUnixNano),
    isLogged: logKindOf(span) !== undefined,
    hasTokens: !tool && span.attributes.has("gen_ai.usage.input_tokens"),
  };
  const args = sent === undefined ? undefined : stringifyJson(unwrapArguments(valueToJson(sent)).arguments, true);
  return { key, span, arguments: args };
}

/**
 * The view with the lowest rank is kept for the call: one that was released already, else the sender's span, else the
 * log record of the call's end, else that of the decision to run it.
 */
const rank = ({ span, key }: View): number => (!span ? 0 : !key.isLogged ? 1 : logKindOf(span) === "decision" ? 3 : 2);

const byRank = (a: View, b: View): number =>
  rank(a) - rank(b) || a.key.startMs - b.key.startMs || (a.key.spanId < b.key.spanId ? -1 : 1);

/** How unlike two views are: the lower, the more likely that they show one call. Undefined where they cannot. */
function distance(a: View, b: View): number | undefined {
  if (a.key.isLogged === b.key.isLogged || (a.key.callId && b.key.callId)) return undefined;
  if (a.key.startMs > b.key.endMs + SLACK_MS || b.key.startMs > a.key.endMs + SLACK_MS) return undefined;
  const haveOtherArguments = a.arguments && b.arguments && a.arguments !== b.arguments;
  return Math.abs(a.key.endMs - b.key.endMs) + (haveOtherArguments ? SLACK_MS : 0);
}

/** Pairs records with spans by name and time, the closest first. */
function pairByTime(views: readonly View[]): View[][] {
  const candidates: { pair: View[]; distance: number }[] = [];
  for (const named of groupBy(views, ({ key }) => key.tool).values()) {
    named.sort((a, b) => a.key.endMs - b.key.endMs || byRank(a, b));
    named.forEach((view, index) => {
      for (const other of named.slice(index + 1, index + NEIGHBOURS)) {
        const apart = distance(view, other);
        if (apart !== undefined) candidates.push({ pair: [view, other], distance: apart });
      }
    });
  }
  const taken = new Set<View>();
  const pairs: View[][] = [];
  for (const { pair } of candidates.sort((a, b) => a.distance - b.distance)) {
    if (pair.some((view) => taken.has(view))) continue;
    for (const view of pair) taken.add(view);
    pairs.push(pair);
  }
  return pairs;
}

/** Maps each view that repeats a call to the one that stands for it. A sender's own spans are never joined here. */
export function findDuplicates(views: readonly View[]): Map<View, View> {
  const duplicates = new Map<View, View>();
  const join = (same: View[]): void => {
    const [first, ...others] = same.sort(byRank) as [View, ...View[]];
    for (const other of others) if (other.key.isLogged || first.key.isLogged) duplicates.set(other, first);
  };
  for (const [callId, same] of groupBy(views, ({ key }) => key.callId)) if (callId !== undefined) join(same);
  const matched = new Set(
    [...duplicates].flatMap((pair) => (pair[0].key.isLogged === pair[1].key.isLogged ? [pair[0]] : pair)),
  );
  pairByTime(views.filter((view) => !matched.has(view))).forEach(join);
  return duplicates;
}
