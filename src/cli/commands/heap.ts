import { getHeapStatistics, setFlagsFromString } from "node:v8";

const MIB = 2 ** 20;
const MAX_PERCENT = 250;
const CHECK_MS = 100;

/** Marking the program itself costs the same each time, so collections are rare for as long as there is room. */
function allowedGarbage(heapBytes: number, budgetBytes: number): number {
  const fullness = process.memoryUsage.rss() / budgetBytes;
  if (fullness > 0.8) return Math.max(24 * MIB, heapBytes / 5);
  return Math.max(64 * MIB, heapBytes / 5, fullness < 2 / 3 ? 192 * MIB - heapBytes : 0);
}

/**
 * V8 lets the heap grow to several times its live data before it collects, which would not fit the memory budget. One
 * low factor costs much CPU while the heap is small, so the factor follows the heap's size.
 */
export function boundGarbage(budgetBytes: number): void {
  // Some objects always outlive a request. Left to guess from those, V8 puts every later span in the old generation.
  setFlagsFromString("--no-allocation-site-pretenuring");
  let current = 0;
  const adjust = (): void => {
    const used = getHeapStatistics().used_heap_size;
    const percent = Math.min(MAX_PERCENT, 10 * Math.round((10 * allowedGarbage(used, budgetBytes)) / used));
    if (percent !== current) setFlagsFromString(`--heap-growing-percent=${(current = percent)}`);
  };
  adjust();
  setInterval(adjust, CHECK_MS).unref();
}
