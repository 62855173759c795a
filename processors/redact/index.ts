import { z } from "zod";
import { IDENTIFIER_KINDS } from "../../src/privacy/redaction/identifiers.ts";
import { parsePath } from "../../src/privacy/redaction/keep-paths.ts";
import { pseudonymizingStage } from "../../src/privacy/redaction/pseudonymizing-stage.ts";
import { Pseudonyms } from "../../src/privacy/redaction/pseudonyms.ts";
import { redactingStage } from "../../src/privacy/redaction/stage.ts";
import { Scrubber } from "../../src/privacy/secrets/scrubber.ts";
import { scrubbingStage, SECRET_ATTRIBUTES, type Hooks } from "../../src/privacy/secrets/stage.ts";
import { REDACT_ATTRIBUTES, TIER } from "../../src/sdk/attributes/redaction.ts";
import type { ConfigView, Problem } from "../../src/sdk/components/definition.ts";
import { defineProcessor, type Stage } from "../../src/sdk/components/processor.ts";
import { byteSize } from "../../src/sdk/settings/values.ts";

const patterns = z.array(z.string().min(1)).default([]);

const config = z.strictObject({
  tier: z
    .enum(["metadata", "structured", "full"])
    .default("metadata")
    .describe("What may leave: allowlisted keys, those and the shape of payloads, or all but secrets."),
  allow: patterns.describe("More attribute keys to keep, with any value. `*` stands for any text, as in `brew.*`."),
  allow_names: patterns.describe("More names of spans, events, metrics and scopes to keep. `*` stands for any text."),
  pseudonymize: z
    .array(z.enum(IDENTIFIER_KINDS))
    .optional()
    .describe(
      "The identifiers that become pseudonyms in the text that leaves. Unset, it is all of them at the lower tiers and none at `full`.",
    ),
  max_payload_bytes: byteSize.prefault(2048).describe("At tier `structured`, the size that a payload is cut to."),
});

function unsupportedPaths({ tools }: ConfigView): Problem[] {
  return [...tools.entries].flatMap(([tool, { keep = {} }]) =>
    Object.entries(keep).flatMap(([part, paths]) =>
      paths
        .filter((path) => parsePath(path) === undefined)
        .map((path) => ({
          path: ["tier"],
          problem: `tools.${tool}.keep.${part} has a path that is not supported: ${path}`,
          fix: "Write keys with dots between them, [] for a list and * for any key, as in rows[].status.",
        })),
    ),
  );
}

const inTurn =
  <Item, Result>(first: (item: Item) => unknown, second: (item: Item) => Result) =>
  (item: Item): Result => {
    first(item);
    return second(item);
  };

const scrubbedFirst = (scrub: Hooks, hooks: Hooks): Hooks => ({
  resource: inTurn(scrub.resource, hooks.resource),
  scope: inTurn(scrub.scope, hooks.scope),
  span: inTurn(scrub.span, hooks.span),
  log: inTurn(scrub.log, hooks.log),
  metric: inTurn(scrub.metric, hooks.metric),
});

/** The `log_calls` of a collector further on skips a record that has a tier, as its spans have been made here. */
const markingLogs = (stage: Stage): Stage => ({
  ...stage,
  log(record) {
    if (!record.attributes.has(TIER)) record.attributes.set(TIER, "full");
    return stage.log?.(record);
  },
});

export const redact = defineProcessor({
  type: "redact",
  description: "Removes what may not leave, by tier. No tier holds a secret.",
  config,
  onError: "drop",
  scrubs: true,
  writes: [...REDACT_ATTRIBUTES, ...SECRET_ATTRIBUTES],
  check: ({ tier }, view) => (tier === "structured" ? unsupportedPaths(view) : []),
  create({ tier, pseudonymize, ...options }, context) {
    const scrub = context.upstream.has("scrub_secrets")
      ? undefined
      : scrubbingStage(new Scrubber({ hash: context.key.hash }), context.observe);
    const finish = tier === "full" && context.typesInUse.has("log_calls") ? markingLogs : (stage: Stage) => stage;
    if (tier === "full" && !pseudonymize?.length) return finish(scrub ?? {});
    const pseudonyms = new Pseudonyms(context.key.hash, pseudonymize ?? IDENTIFIER_KINDS);
    const hooks =
      tier === "full"
        ? pseudonymizingStage(pseudonyms, context)
        : redactingStage({ tier, ...options }, pseudonyms, context);
    return finish(scrub ? scrubbedFirst(scrub, hooks) : hooks);
  },
});
