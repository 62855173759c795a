import { z } from "zod";
import type { Signal } from "../../src/base/model/batch.ts";
import { SpanKind } from "../../src/base/model/span.ts";
import { compileRe2, RE2_FIX } from "../../src/base/text/re2.ts";
import { attributeValue } from "../../src/sdk/settings/attribute-value.ts";
import { checkedBy, ignored } from "../../src/sdk/settings/values.ts";

/** By the kind's number. */
export const KIND_NAMES = Object.keys(SpanKind).map((kind) => `SPAN_KIND_${kind.toUpperCase()}`);

const texts = (what: string) => z.array(z.string()).default([]).describe(`${what} matches one of these.`);

const attributes = z
  .array(
    z.strictObject({
      key: z.string().min(1).describe("The key, which is never a pattern."),
      value: attributeValue.describe("Its value, of the same type. Without it, any value matches."),
    }),
  )
  .default([]);

const NO_CACHE = "matches are not cached";

const matchKeys = z.strictObject({
  match_type: z
    .enum(["strict", "regexp"])
    .optional()
    .describe("Whether texts are compared whole, or are RE2 patterns that may be found anywhere."),
  regexp: ignored(
    z.strictObject({ cacheenabled: ignored(z.boolean(), NO_CACHE), cachemaxnumentries: ignored(z.int(), NO_CACHE) }),
    NO_CACHE,
  ),
  services: texts("A span's `service.name`"),
  span_names: texts("A span's name"),
  span_kinds: texts("A span's kind, such as `SPAN_KIND_CLIENT`,"),
  log_bodies: texts("A log record's body"),
  log_severity_texts: texts("A log record's severity text"),
  log_severity_number: z
    .strictObject({
      min: z.int().default(0).describe("The lowest that matches, such as 13 for warnings."),
      match_undefined: z.boolean().default(false).describe("Whether a record with no severity number matches."),
    })
    .optional()
    .describe("A log record's severity number."),
  metric_names: texts("A metric's name"),
  attributes: attributes.describe("A span or log record has all of these."),
  resources: attributes.describe("Its resource has all of these."),
  libraries: z
    .array(
      z.strictObject({
        name: z.string().default("").describe("The scope's name."),
        version: z.string().optional().describe("Its version. Without it, any version matches."),
      }),
    )
    .default([])
    .describe("Its scope matches all of these."),
});
export type MatchSettings = z.output<typeof matchKeys>;

/** The Collector takes `resources` for metrics too, but then ignores it. */
const CONDITIONS: Record<Signal, readonly (keyof MatchSettings)[]> = {
  traces: ["services", "span_names", "span_kinds", "attributes", "resources", "libraries"],
  logs: ["log_bodies", "log_severity_texts", "log_severity_number", "attributes", "resources", "libraries"],
  metrics: ["metric_names"],
};

function conditionsIn(match: MatchSettings): (keyof MatchSettings)[] {
  const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : value !== undefined);
  return [...new Set(Object.values(CONDITIONS).flat())].filter((key) => isSet(match[key]));
}

function problemOf(match: MatchSettings): string | undefined {
  if (conditionsIn(match).length === 0) return "there is no condition. Add one, such as span_names or attributes.";
  const compared = [
    ...[match.services, match.span_names, match.span_kinds].flat(),
    ...[match.log_bodies, match.log_severity_texts, match.metric_names].flat(),
    ...[...match.attributes, ...match.resources].map(({ value }) => value),
    ...match.libraries.flatMap(({ name, version }) => [name, version]),
  ].filter((value) => value !== undefined);
  switch (match.match_type) {
    case "regexp":
      if (!compared.every((value) => typeof value === "string")) return "a pattern must be text. Put it in quotes.";
      return compared.every(compileRe2) ? undefined : `this is not an RE2 pattern. ${RE2_FIX}`;
    case "strict":
      if (match.span_kinds.every((kind) => KIND_NAMES.includes(kind))) return undefined;
      return `this is not a span kind. Use ${KIND_NAMES.join(", ")}.`;
    default:
      return compared.length > 0 ? "match_type is missing. Set it to strict or regexp." : undefined;
  }
}

export const matchSettings = matchKeys.superRefine(checkedBy(problemOf)).optional();

/** The fix, where one of the conditions cannot apply to the items of this signal. */
export function fixForSignal(signal: Signal, matches: readonly (MatchSettings | undefined)[]): string | undefined {
  const foreign = matches
    .flatMap((match) => (match ? conditionsIn(match) : []))
    .find((key) => !CONDITIONS[signal].includes(key));
  return (
    foreign &&
    `${foreign} cannot match ${signal}. Give them a processor of their own, with ${CONDITIONS[signal].join(", ")}.`
  );
}
