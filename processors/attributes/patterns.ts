import type { RE2JS } from "re2js";
import { re2 } from "../../src/base/text/re2.ts";

export const NOT_RE2 = "this is not an RE2 pattern. Close every bracket, and use no lookaround or backreference.";

/** Undefined for an invalid pattern. RE2 is the Collector's syntax, and it runs in linear time. */
export function compile(pattern: string): RE2JS | undefined {
  try {
    return re2().compile(pattern);
  } catch {
    return undefined;
  }
}

/** Whether a valid pattern is found anywhere in a text. */
export function finder(pattern: string): (text: string) => boolean {
  const compiled = re2().compile(pattern);
  return (text) => compiled.matcher(text).find();
}
