// Tells a burst of bad results, which must not become normal, from a change that has come to stay.
import { SURE_RUNS } from "./learned-tool.ts";

const LASTING_MS = 10 * 60_000;
/** So many runs in a row are a change, however fast they came. */
const LASTING_IN_A_ROW = 50;
/** So many runs are a change, even with usual ones among them. */
const LASTING_RUNS = 100;

/** One way in which results have departed from what was learned. */
export interface Deviation {
  runs: number;
  /** The runs since the first that were as usual. */
  usualRuns: number;
  inARow: number;
  readonly firstMs: number;
  rowStartMs: number;
}

export const newDeviation = (atMs: number): Deviation => ({
  runs: 0,
  usualRuns: 0,
  inARow: 0,
  firstMs: atMs,
  rowStartMs: atMs,
});

/** Counts one more run that shows it. Once it has lasted, returns when it began. */
export function countDeviatingRun(deviation: Deviation, atMs: number): number | undefined {
  if (deviation.inARow === 0) deviation.rowStartMs = atMs;
  const inARow = ++deviation.inARow;
  const hasLasted = inARow >= LASTING_IN_A_ROW || (inARow >= SURE_RUNS && atMs - deviation.rowStartMs >= LASTING_MS);
  if (hasLasted) return deviation.rowStartMs;
  return ++deviation.runs >= LASTING_RUNS ? deviation.firstMs : undefined;
}

/** Counts a run that was as usual. Returns whether the deviation has become so rare that it can be forgotten. */
export function countUsualRun(deviation: Deviation): boolean {
  deviation.inARow = 0;
  return ++deviation.usualRuns > 4 * deviation.runs;
}
