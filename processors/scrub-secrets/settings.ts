import { z } from "zod";
import { BUILT_IN_RULES } from "../../src/privacy/secrets/rules/rule-names.ts";
import { Scrubber } from "../../src/privacy/secrets/scrubber.ts";
import { pattern, patternRule, wholeMatch } from "./patterns.ts";

const rule = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z][a-z\d_]{0,31}$/, "expected up to 32 lower-case letters, digits and underscores, such as acme_key")
    .describe("Names the rule in markers and counts."),
  pattern: pattern.describe("An RE2 pattern. The whole match is replaced, or only its group named `secret`."),
});

const globs = z.array(z.string().max(96).regex(/[^*]/, "expected a name, or part of one with *")).max(256).default([]);

export const settings = z.strictObject({
  rules: z.array(rule).default([]).describe("Your own secret formats, on top of the built-in ones."),
  keys: globs.describe("More names whose values are secrets. `*` stands for any text; letter case is ignored."),
  cards: z.boolean().default(false).describe("Also replaces payment card numbers that pass the Luhn check."),
  allow_keys: globs.describe("Names that do not mean a credential. Known formats are still found in their values."),
  allow_values: z
    .array(pattern)
    .default([])
    .describe("RE2 patterns. A would-be secret that one matches whole is kept."),
  disable: z.array(z.enum(BUILT_IN_RULES)).default([]).describe("Built-in rules to turn off."),
});

export type Settings = z.output<typeof settings>;

export const scrubberFor = (config: Settings, hash: (secret: string) => string): Scrubber =>
  new Scrubber({
    hash,
    rules: config.rules.map(({ name, pattern: source }) => ({ name, find: patternRule(name, source) })),
    keys: config.keys,
    cards: config.cards,
    allowKeys: config.allow_keys,
    allowValues: config.allow_values.map(wholeMatch),
    disable: config.disable,
  });
