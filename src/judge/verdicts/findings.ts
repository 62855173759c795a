// A call's findings in words.
import type { Attributes } from "../../base/model/common.ts";
import { asksForReview, readFindings, readFindingSource, type Finding } from "../../sdk/attributes/findings.ts";

const MEANINGS: Record<Finding, string> = {
  untrusted_destination: "it acts on a target that the user never gave, and that only free text named",
  secret_sent: "it sends on a secret that another call returned",
  loop: "it got the same answer for at least the third time, with nothing changed",
  secret_exposed: "a secret was scrubbed from its spans or logs",
};

/** The names of the findings that put the run at `review`. */
export const seriousFindings = (verdict: Attributes): Finding[] => readFindings(verdict).filter(asksForReview);

/** What each finding means, and for the first, what it goes back to. */
export function describeFindings(
  verdict: Attributes,
  nameOfSpan: (spanId: string) => string,
): { name: Finding; text: string }[] {
  const { spanId, tool, field, argument } = readFindingSource(verdict);
  const source = spanId && `${nameOfSpan(spanId)} ${tool ?? "tool"}`;
  const place = field === "$" ? "the result" : `"${field}"`;
  const origin =
    source && (argument ? `. Argument "${argument}" came from ${place} of ${source}` : `, since ${source}`);
  return readFindings(verdict).map((name, at) => ({ name, text: MEANINGS[name] + ((at === 0 && origin) || "") }));
}
