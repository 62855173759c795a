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
}

export const findingAt = (text: string, start: number, end: number, rule: string, rank = 0): Finding => ({
  start,
  end,
  rule,
  secret: text.slice(start, end),
  rank,
  quote: "",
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
