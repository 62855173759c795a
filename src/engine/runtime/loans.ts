// What a hold does about spans that were only lent to it.
import { isRoot, type Span } from "../../base/model/span.ts";
import type { Lender, Loan } from "../../sdk/components/lending.ts";

/** Stands for any loan that was made before a restart. */
export const LAPSED: Loan = {
  lender: { heardUntilMs: 0, tookOverAtMs: 0, isRecalled: true },
  position: 0,
  hasEarlierParts: false,
};

interface Lent {
  readonly loan: Loan | undefined;
}

/** Whether every lender of these fragments has been heard up to that time. */
export function isHeard(fragments: Iterable<Lent>, untilMs: number): boolean {
  for (const { loan } of fragments) {
    if (loan && (loan.lender.isRecalled || loan.lender.heardUntilMs < untilMs)) return false;
  }
  return true;
}

/** The loan that covers all these fragments. A mix of sources has none, and is kept like acknowledged data. */
export function commonLoan(fragments: readonly Lent[]): Loan | undefined {
  let earliest = fragments[0]?.loan;
  for (const { loan } of fragments) {
    if (!loan || loan.lender !== earliest?.lender) return undefined;
    if (loan.position < earliest.position) earliest = loan;
  }
  return earliest;
}

/** A run that outlasts `maxWaitMs` leaves in parts, and those from before a takeover were judged elsewhere. */
export function straddlesTakeover(spans: readonly Span[], { tookOverAtMs }: Lender, maxWaitMs: number): boolean {
  return spans.some(
    (span) =>
      isRoot(span) &&
      Number(span.startTimeUnixNano) / 1e6 < tookOverAtMs &&
      Number(span.endTimeUnixNano - span.startTimeUnixNano) / 1e6 > maxWaitMs,
  );
}
