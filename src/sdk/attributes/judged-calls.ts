import { stringAt, type Attributes } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";

/** The event that carries the verdict of a call with no span of its own, or a correction. */
export const CALL_EVENT = "spanward.call";

/** A call as its exported attributes show it. This is all that is known of one after `redact`, or in a file. */
export interface JudgedCall {
  readonly span: Span;
  readonly verdict: Attributes;
  readonly tool: string | undefined;
  /** On a correction, the id of the span whose verdict this one replaces. */
  readonly supersedes: string | undefined;
  /** False for a correction and for a span that was sent twice. */
  readonly countsAsCall: boolean;
}

const hasVerdict = (attributes: Attributes): boolean =>
  attributes.has("spanward.call.state") || attributes.has("spanward.calibration.tier");

export function judgedCalls(spans: Iterable<Span>): JudgedCall[] {
  const calls: JudgedCall[] = [];
  const add = (span: Span, verdict: Attributes): void => {
    if (!hasVerdict(verdict)) return;
    const supersedes = stringAt(verdict, "spanward.call.supersedes");
    const countsAsCall = supersedes === undefined && verdict.get("spanward.call.resent") !== true;
    calls.push({ span, verdict, tool: stringAt(verdict, "gen_ai.tool.name"), supersedes, countsAsCall });
  };
  for (const span of spans) {
    add(span, span.attributes);
    for (const event of span.events) if (event.name === CALL_EVENT) add(span, event.attributes);
  }
  return calls;
}

const VERDICT_KEY =
  /^spanward\.(?:(?:call|layer|error|change|outcome|calibration|tool)\.|(?:next_action|retry_owner|required_scope|side_effect)$)/;

/** Removes the verdicts that a span came with, since a file may be processed twice and a sender may write anything. */
export function removeVerdicts(span: Span): void {
  for (const key of span.attributes.keys()) {
    if (key.startsWith("spanward.") && VERDICT_KEY.test(key)) span.attributes.delete(key);
  }
  if (span.events.some(({ name }) => name === CALL_EVENT)) {
    span.events = span.events.filter(({ name }) => name !== CALL_EVENT);
  }
}
