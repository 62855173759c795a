/** A secret that was found, and where it is in the text that was searched. */
export interface Detection {
  start: number;
  end: number;
  rule: string;
  /** Decoded, so that one secret has one hash however it was spelled. */
  secret: string;
  /** Where detections overlap, the highest gives the rule, since a format says more than the words around it. */
  rank: number;
  /** Goes on both sides of the marker where it replaces a JSON number. */
  quote: string;
}

/** A rule with no literal to look for first. It reads every text and every integer. */
export type PatternRule = (text: string, found: Detection[]) => void;

export const detectionAt = (text: string, start: number, end: number, rule: string, rank = 0): Detection => ({
  start,
  end,
  rule,
  secret: text.slice(start, end),
  rank,
  quote: "",
});

/** Moves detections that were made in a slice beginning at `offset`, and adds them. */
export function addShifted(found: Detection[], inner: readonly Detection[], offset: number): void {
  for (const detection of inner) {
    detection.start += offset;
    detection.end += offset;
    found.push(detection);
  }
}

/** Sorts the detections, and joins each group that overlaps into one. */
export function mergeOverlaps(found: Detection[]): Detection[] {
  if (found.length < 2) return found;
  const merged: Detection[] = [];
  found.sort((a, b) => a.start - b.start || b.end - a.end || a.secret.length - b.secret.length);
  for (const detection of found) {
    const last = merged.at(-1);
    if (!last || detection.start >= last.end) {
      merged.push(detection);
      continue;
    }
    const winner = detection.rank > last.rank ? detection : last;
    winner.end = Math.max(last.end, detection.end);
    winner.start = last.start;
    merged[merged.length - 1] = winner;
  }
  return merged;
}
