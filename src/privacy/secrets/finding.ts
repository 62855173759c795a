/** A secret's place in the text that was searched. */
export interface Finding {
  start: number;
  end: number;
  rule: string;
  /** Decoded, so that one secret has one hash however it was spelled. */
  secret: string;
  /** Where findings overlap, the highest names them: a format says more than the words around it. */
  rank: number;
  /** Goes on both sides of the marker where it replaces a JSON number. */
  quote: string;
  /** Replacing it is known to bring no other secret to light. */
  isFinal: boolean;
}

export const findingAt = (text: string, start: number, end: number, rule: string, rank = 0): Finding => ({
  start,
  end,
  rule,
  secret: text.slice(start, end),
  rank,
  quote: "",
  isFinal: false,
});

/** Moves findings that were made in a slice beginning at `offset`, and adds them. */
export function addShifted(found: Finding[], inner: readonly Finding[], offset: number): void {
  for (const finding of inner) {
    finding.start += offset;
    finding.end += offset;
    found.push(finding);
  }
}

/** In order, with each group that overlaps joined into one. */
export function mergeOverlaps(found: Finding[]): Finding[] {
  if (found.length < 2) return found;
  const merged: Finding[] = [];
  for (const finding of found.sort((a, b) => a.start - b.start || b.end - a.end || a.secret.length - b.secret.length)) {
    const last = merged.at(-1);
    if (!last || finding.start >= last.end) {
      merged.push(finding);
      continue;
    }
    const namer = finding.rank > last.rank ? finding : last;
    namer.end = Math.max(last.end, finding.end);
    namer.start = last.start;
    merged[merged.length - 1] = namer;
  }
  return merged;
}

/** The findings are in order, and do not overlap. */
export function replaced(text: string, found: readonly Finding[], markerOf: (finding: Finding) => string): string {
  const parts: string[] = [];
  let copiedTo = 0;
  for (const finding of found) {
    parts.push(text.slice(copiedTo, finding.start), finding.quote, markerOf(finding), finding.quote);
    copiedTo = finding.end;
  }
  parts.push(text.slice(copiedTo));
  return parts.join("");
}
