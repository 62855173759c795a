import { setFlagsFromString } from "node:v8";

/** Keeps the collector's heap close to its live data. */
export function boundGarbage(): void {
  // V8 would let the heap grow to several times its live data before it collects, which does not fit the memory budget.
  setFlagsFromString("--heap-growing-percent=100");
  // Some objects always outlive a request. Left to guess from those, V8 puts every later span in the old generation.
  setFlagsFromString("--no-allocation-site-pretenuring");
}
