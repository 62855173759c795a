import { LRUCache } from "lru-cache";
import { re2, re2Finder } from "../text/re2.ts";

const MAX_PATTERN_LENGTH = 2048;
const MAX_PATTERN_SIZE = 10_000;
// JSON Schema has no inline flags, and folding the case of a wide range is slow.
const CASE_FLAG = /\(\?[msU-]*i/;
const TOKEN = /\\[pPu]\{\w*\}|\\[^]|\[(?:\\[^]|[^\\\]])*\]?|\{(\d+)(?:,(\d*))?\}|[^]/g;

/** About how many instructions the pattern compiles to: `(ab){500}` is short to write and long to build. */
function patternSize(pattern: string): number {
  if (pattern.length > MAX_PATTERN_LENGTH) return Infinity;
  const outer: number[] = [];
  let size = 0;
  let last = 0;
  for (const [token, min, max] of pattern.matchAll(TOKEN)) {
    if (token === "(") {
      outer.push(size);
      size = 0;
    } else if (token === ")") {
      last = size;
      size += outer.pop() ?? 0;
    } else if (min !== undefined) {
      size += last * Number(max || min);
    } else {
      size += last = 1;
    }
  }
  return outer.reduce((total, part) => total + part, size + 1);
}

const stepsByPattern = new LRUCache<string, number>({
  max: 1024,
  memoMethod: (pattern) => {
    // A Unicode class is a table of hundreds of ranges.
    const unicodeClasses = pattern.split(/\\p/i).length - 1;
    const size = patternSize(pattern);
    return 200 + pattern.length + 400 * unicodeClasses + (size <= MAX_PATTERN_SIZE ? 4 * size : 0);
  },
});

/** The work of compiling, in a validation's steps. */
export const compileSteps = (pattern: string): number =>
  pattern.length > MAX_PATTERN_LENGTH ? 0 : stepsByPattern.memo(pattern);

interface Pattern {
  readonly size: number;
  test(text: string): boolean;
}

const cache = new LRUCache<string, Pattern | false>({
  max: 1024,
  maxSize: 20 * MAX_PATTERN_SIZE,
  sizeCalculation: (pattern, source) => source.length + (pattern ? pattern.size : 1),
});

/** Undefined for a pattern that is too large, or that needs backtracking, such as a look-ahead. */
export function compilePattern(source: string): Pattern | undefined {
  let pattern = cache.get(source);
  if (pattern === undefined) cache.set(source, (pattern = compile(source)));
  return pattern || undefined;
}

function compile(source: string): Pattern | false {
  const size = patternSize(source);
  if (!(size <= MAX_PATTERN_SIZE) || CASE_FLAG.test(source)) return false;
  try {
    const test = re2Finder(re2().translateRegExp(source));
    return test ? { size, test } : false;
  } catch {
    return false;
  }
}
