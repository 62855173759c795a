// A call's findings in words.
import type { Attributes } from "../../base/model/common.ts";
import { asksForReview, readFindings, readFindingSource, type Finding } from "../../sdk/attributes/findings.ts";
import { FINDING_WORDS, type Namer } from "./wording.ts";

/** The names of the findings that put the run at `review`. */
export const seriousFindings = (verdict: Attributes): Finding[] => readFindings(verdict).filter(asksForReview);

/** What each finding means, and for the first, what it goes back to. */
export function describeFindings(verdict: Attributes, nameOfSpan: Namer): { name: Finding; text: string }[] {
  const { spanId, tool, field, argument } = readFindingSource(verdict);
  const source = spanId && `${nameOfSpan(spanId)} ${tool ?? "tool"}`;
  const place = field === "$" ? "the result" : `"${field}"`;
  const origin =
    source && (argument ? `. Argument "${argument}" came from ${place} of ${source}` : `, since ${source}`);
  return readFindings(verdict).map((name, at) => ({
    name,
    text: FINDING_WORDS[name].meaning + ((at === 0 && origin) || ""),
  }));
}
