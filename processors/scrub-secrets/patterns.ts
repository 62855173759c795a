import { z } from "zod";
import { re2 } from "../../src/base/text/re2.ts";
import { detectionAt, type PatternRule } from "../../src/privacy/secrets/text/detection.ts";

/** What is wrong with a pattern, without quoting it: it may spell out a secret. */
function faultOf(source: string): string | undefined {
  try {
    return re2().compile(source).matches("")
      ? "the pattern matches empty text; make it require a character"
      : undefined;
  } catch (error) {
    const cause = /^error parsing regexp: ([^:]+)/.exec((error as Error).message)?.[1] ?? "invalid syntax";
    return `not an RE2 pattern (${cause}); RE2 has no lookaround and no backreferences`;
  }
}

export const pattern = z.string().superRefine((source, context) => {
  const message = faultOf(source);
  if (message) context.addIssue({ code: "custom", message });
});

/** The whole match is the secret, unless the pattern has a group named `secret`. */
export function patternRule(name: string, source: string): PatternRule {
  const compiled = re2().compile(source);
  const group = compiled.namedGroups()["secret"] ?? 0;
  return (text, found) => {
    const matcher = compiled.matcher(text);
    while (matcher.find()) {
      const [start, end] = [matcher.start(group), matcher.end(group)];
      if (end > start) found.push(detectionAt(text, start, end, name, 3));
    }
  };
}

export function wholeMatch(source: string): (text: string) => boolean {
  const compiled = re2().compile(source);
  return (text) => compiled.matches(text);
}
