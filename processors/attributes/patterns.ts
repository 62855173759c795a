import { RE2JS } from "re2js";

export const NOT_RE2 = "this is not an RE2 pattern. Close every bracket, and use no lookaround or backreference.";

/** Undefined for an invalid pattern. RE2 is the Collector's syntax, and it runs in linear time. */
export function compile(pattern: string): RE2JS | undefined {
  try {
    return RE2JS.compile(pattern);
  } catch {
    return undefined;
  }
}

/** Whether a valid pattern is found anywhere in a text. */
export function finder(pattern: string): (text: string) => boolean {
  const compiled = RE2JS.compile(pattern);
  return (text) => compiled.matcher(text).find();
}
