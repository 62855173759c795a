import { getHeapStatistics, setFlagsFromString } from "node:v8";

const GARBAGE_BYTES = 64 * 2 ** 20;
/** In a small process the heap may grow to this, because marking the program itself costs the same each time. */
const SMALL_HEAP_BYTES = 192 * 2 ** 20;
const SMALL_PROCESS_BYTES = 340 * 2 ** 20;
const [MIN_PERCENT, MAX_PERCENT] = [20, 250];
const CHECK_MS = 250;

/**
 * V8 lets the heap grow to several times its live data before it collects, which would not fit the memory budget. One
 * low factor costs much CPU while the heap is small, so the factor follows the heap's size.
 */
export function boundGarbage(): void {
  // Some objects always outlive a request. Left to guess from those, V8 puts every later span in the old generation.
  setFlagsFromString("--no-allocation-site-pretenuring");
  let current = 0;
  const adjust = (): void => {
    const used = getHeapStatistics().used_heap_size;
    const room = process.memoryUsage.rss() < SMALL_PROCESS_BYTES ? SMALL_HEAP_BYTES - used : 0;
    const wanted = 10 * Math.round((10 * Math.max(GARBAGE_BYTES, room)) / used);
    const percent = Math.max(MIN_PERCENT, Math.min(MAX_PERCENT, wanted));
    if (percent !== current) setFlagsFromString(`--heap-growing-percent=${(current = percent)}`);
  };
  adjust();
  setInterval(adjust, CHECK_MS).unref();
}
