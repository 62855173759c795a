import { ELLIPSIS, fitsBytes, truncateText } from "../text/truncate.ts";
import { parseJson, stringifyJson, type Json } from "./json.ts";

/** Tried in turn. Long strings go first, as the structure says more than one string's middle. */
const DEPTHS = [Infinity, 6, 4, 3, 2, 1];
/** Ids, pseudonyms and secret markers are shorter than this, so they stay whole and still join. */
const MIN_STRING_BYTES = 56;

interface Limits {
  stringBytes: number;
  width: number;
  depth: number;
}

/** At most `maxBytes` of UTF-8. A JSON object or array stays valid JSON, with `…` where something was cut. */
export function truncateJson(text: string, maxBytes: number): string {
  if (fitsBytes(text, maxBytes)) return text;
  const value = /^\s*[[{"]/.test(text) ? parseJson(text) : undefined;
  if (value === undefined) return truncateText(text, maxBytes);

  const attempt = (limits: Limits): string | undefined => {
    const cut = shrink(value, limits, { left: maxBytes });
    const written = cut === undefined ? undefined : stringifyJson(cut);
    return written !== undefined && fitsBytes(written, maxBytes) ? written : undefined;
  };
  const whole = { width: Infinity, depth: Infinity };
  let best = largest(MIN_STRING_BYTES, maxBytes, (stringBytes) => attempt({ ...whole, stringBytes }));
  for (const depth of DEPTHS) {
    best ??= largest(1, maxBytes, (width) => attempt({ stringBytes: MIN_STRING_BYTES, width, depth }));
  }
  return best ?? (typeof value === "string" ? '""' : Array.isArray(value) ? "[]" : "{}");
}

/** The result for the largest limit that gives one, by bisection. */
function largest(low: number, high: number, attempt: (limit: number) => string | undefined): string | undefined {
  let best = attempt(low);
  while (best !== undefined && low < high) {
    const middle = Math.ceil((low + high) / 2);
    const found = attempt(middle);
    if (found === undefined) high = middle - 1;
    else [best, low] = [found, middle];
  }
  return best;
}

/** Undefined as soon as the result is sure to be too long, so that an attempt costs no more than the limit. */
function shrink(value: Json, limits: Limits, budget: { left: number }, depth = 0): Json | undefined {
  if (typeof value !== "object" || value === null || depth >= limits.depth) {
    const isContainer = typeof value === "object" && value !== null;
    const leaf = isContainer ? ELLIPSIS : typeof value === "string" ? truncateText(value, limits.stringBytes) : value;
    budget.left -= typeof leaf === "string" ? leaf.length + 2 : 1;
    return budget.left < 0 ? undefined : leaf;
  }
  if (--budget.left < 0) return undefined;
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const size = keys?.length ?? (value as Json[]).length;
  const kept: [string, Json][] = [];
  for (let index = 0; index < Math.min(size, limits.width); index++) {
    const key = keys?.[index] ?? String(index);
    const child = shrink((value as Record<string, Json>)[key] ?? null, limits, budget, depth + 1);
    if (child === undefined) return undefined;
    kept.push([key, child]);
  }
  if (size > kept.length) kept.push([ELLIPSIS, `${ELLIPSIS}${size - kept.length} more`]);
  return keys ? Object.fromEntries(kept) : kept.map(([, child]) => child);
}
