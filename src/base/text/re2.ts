import type { RE2JS } from "re2js";
import { loadDependency } from "../util/package.ts";

/** The engine for users' patterns, which runs in linear time. Most configs have none, so it is loaded on first use. */
export const re2 = (): typeof RE2JS => loadDependency<typeof import("re2js")>("re2js").RE2JS;

/** What to tell someone whose pattern does not compile. */
export const RE2_FIX = "Close every bracket, and use no lookaround or backreference.";

/** Undefined for a pattern that is not valid RE2. */
export function compileRe2(pattern: string): RE2JS | undefined {
  try {
    return re2().compile(pattern);
  } catch {
    return undefined;
  }
}

/** A test for whether the pattern is found anywhere in a text. Undefined for a pattern that is not valid RE2. */
export function re2Finder(pattern: string): ((text: string) => boolean) | undefined {
  const compiled = compileRe2(pattern);
  // `test` would grow a state cache of up to 8 MB for each pattern; `find` keeps none.
  return compiled && ((text) => compiled.matcher(text).find());
}
