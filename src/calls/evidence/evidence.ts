import type { Cause } from "../dialects/cause.ts";

/** One piece of evidence. It holds no message text, so it may be remembered. */
export interface Evidence {
  readonly cause: Cause;
  /** A status, a JSON-RPC code or an error's class. For `insufficient_scope`, `scope` is what the server asked for. */
  readonly code?: string;
  readonly scope?: string;
  /** Read from words, not from a code. */
  readonly inText?: boolean;
  /** Read from a result that may have succeeded. It counts only once something else says that the call failed. */
  readonly suspected?: boolean;
  /** It is about something that the tool itself called. */
  readonly downstream?: boolean;
  readonly spanId?: string;
}

/** `unknown`: it ended with no error and no result to go by. `unanswered`: it was proposed, and nothing followed. */
export type Ending = "returned" | "unknown" | "failed" | "waiting" | "cancelled" | "unanswered";

export const NO_EVIDENCE: readonly Evidence[] = [];
const MAX_EVIDENCE = 24;

type NewEvidence = { -readonly [Field in keyof Evidence]: Evidence[Field] };

export const evidenceOf = (cause: Cause, code?: string, spanId?: string): NewEvidence => ({
  cause,
  code,
  scope: undefined,
  inText: undefined,
  suspected: undefined,
  downstream: undefined,
  spanId,
});

export function wordedEvidence(cause: Cause, code?: string, spanId?: string): NewEvidence {
  const item = evidenceOf(cause, code, spanId);
  item.inText = true;
  return item;
}

export function seenOn(
  { cause, code, scope, inText, suspected, downstream }: Evidence,
  spanId: string | undefined,
): NewEvidence {
  return { cause, code, scope, inText, suspected, downstream, spanId };
}

/** A copy with one field changed. */
export function altered<Field extends keyof Evidence>(item: Evidence, field: Field, value: Evidence[Field]): Evidence {
  const copy = seenOn(item, item.spanId);
  copy[field] = value;
  return copy;
}

export const asSuspected = (item: Evidence): Evidence => altered(item, "suspected", true);
export const asDownstream = (item: Evidence): Evidence => altered(item, "downstream", true);

/** One evidence of each kind, so that a span with many exceptions is no bigger than any other. */
export function distinctEvidence(evidence: readonly Evidence[]): Evidence[] {
  const distinct: Evidence[] = [];
  for (const item of evidence) {
    const { cause, code, scope, inText } = item;
    const index = distinct.findIndex(
      (other) => other.cause === cause && other.code === code && other.scope === scope && other.inText === inText,
    );
    if (index !== -1) distinct[index] = item;
    else if (distinct.length < MAX_EVIDENCE) distinct.push(item);
  }
  return distinct;
}
