/** A secret's place in the text that was searched. */
export interface Detection {
  start: number;
  end: number;
  rule: string;
  /** Decoded, so that one secret has one hash however it was spelled. */
  secret: string;
  /** Where detections overlap, the highest names them: a format says more than the words around it. */
  rank: number;
  /** Goes on both sides of the marker where it replaces a JSON number. */
  quote: string;
  /** Replacing it is known to bring no other secret to light. */
  isFinal: boolean;
}

export const detectionAt = (text: string, start: number, end: number, rule: string, rank = 0): Detection => ({
  start,
  end,
  rule,
  secret: text.slice(start, end),
  rank,
  quote: "",
  isFinal: false,
});

/** Moves detections that were made in a slice beginning at `offset`, and adds them. */
export function addShifted(found: Detection[], inner: readonly Detection[], offset: number): void {
  for (const detection of inner) {
    detection.start += offset;
    detection.end += offset;
    found.push(detection);
  }
}

/** In order, with each group that overlaps joined into one. */
export function mergeOverlaps(found: Detection[]): Detection[] {
  if (found.length < 2) return found;
  const merged: Detection[] = [];
  for (const detection of found.sort(
    (a, b) => a.start - b.start || b.end - a.end || a.secret.length - b.secret.length,
  )) {
    const last = merged.at(-1);
    if (!last || detection.start >= last.end) {
      merged.push(detection);
      continue;
    }
    const namer = detection.rank > last.rank ? detection : last;
    namer.end = Math.max(last.end, detection.end);
    namer.start = last.start;
    merged[merged.length - 1] = namer;
  }
  return merged;
}

/** The detections are in order, and do not overlap. */
export function replaced(
  text: string,
  found: readonly Detection[],
  markerOf: (detection: Detection) => string,
): string {
  const parts: string[] = [];
  let copiedTo = 0;
  for (const detection of found) {
    parts.push(text.slice(copiedTo, detection.start), detection.quote, markerOf(detection), detection.quote);
    copiedTo = detection.end;
  }
  parts.push(text.slice(copiedTo));
  return parts.join("");
}
