import type { ErrorReason } from "../../sdk/attributes/layers.ts";
import { PROGRESS_CAUSES, type Cause } from "../dialects/cause.ts";

/** One piece of evidence of how a call went. It holds no message text, so it may be remembered. */
export interface Evidence {
  readonly cause: Cause;
  /** A status, an exit code, a JSON-RPC code or an error's class. */
  readonly code?: string;
  /** The OAuth scope that the server asked for. */
  readonly scope?: string;
  /** What the words of a message or a class say went wrong. */
  readonly reason?: ErrorReason;
  /** Read from words, not from a code. */
  readonly inText?: boolean;
  /** It counts only once something else says that the call failed. */
  readonly suspected?: boolean;
  /** It is about something that the tool itself called. */
  readonly downstream?: boolean;
  readonly spanId?: string;
}

/** `unknown`: it ended with no error and no result to go by. `unanswered`: it was proposed, and nothing followed. */
export type Ending = "returned" | "unknown" | "failed" | "waiting" | "cancelled" | "unanswered";

const MAX_EVIDENCE = 24;

const PROGRESS = new Set<Cause>(PROGRESS_CAUSES);

/** Whether the evidence says that the call stopped short of a result. */
export const isStop = (item: Evidence): boolean => !item.suspected && !PROGRESS.has(item.cause);

export const hasCause = (evidence: readonly Evidence[], cause: Cause): boolean =>
  evidence.some((item) => item.cause === cause && !item.downstream);

export const asSuspected = (item: Evidence): Evidence => ({ ...item, suspected: true });
export const asDownstream = (item: Evidence): Evidence => ({ ...item, downstream: true });

const areAlike = (a: Evidence, b: Evidence): boolean =>
  a.cause === b.cause && a.code === b.code && a.scope === b.scope && a.reason === b.reason && a.inText === b.inText;

/** The last piece of each kind, so that a span with many exceptions is no bigger than any other. */
export function distinctEvidence(evidence: readonly Evidence[]): Evidence[] {
  const distinct: Evidence[] = [];
  for (const item of evidence) {
    const at = distinct.findIndex((other) => areAlike(other, item));
    if (at !== -1) distinct[at] = item;
    else if (distinct.length < MAX_EVIDENCE) distinct.push(item);
  }
  return distinct;
}
