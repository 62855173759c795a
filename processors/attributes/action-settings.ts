import { z } from "zod";
import { compileRe2, RE2_FIX } from "../../src/base/text/re2.ts";
import { attributeValue } from "../../src/sdk/settings/attribute-value.ts";
import { checkedBy, refused, wordInAnyCase } from "../../src/sdk/settings/values.ts";

const name = z.string().min(1).optional();

const actionKeys = z.strictObject({
  action: wordInAnyCase(["insert", "update", "upsert", "delete", "hash", "extract", "convert"]).describe(
    "`insert` sets a key that is absent, `update` one that is there, and `upsert` either. `hash` is SHA-256 with no key, so a value that can be guessed can be found again.",
  ),
  key: name.describe("The attribute to act on. Of the `spanward.*` keys, only hints can be set."),
  value: attributeValue.describe("The value to set. A secret is scrubbed, as it is in a sender's value."),
  from_attribute: name.describe(
    "The attribute to copy the value from. Like `extract`, it must come after any scrubbing.",
  ),
  default_value: attributeValue.describe("The value to set where there is no other."),
  from_context: refused(
    "Stages see no request headers or addresses. Keep this action in a Collector in front of spanward.",
  ),
  pattern: name.describe(
    "RE2. For `delete` and `hash`, it picks keys. For `extract`, each named group becomes an attribute.",
  ),
  converted_type: z.enum(["string", "int", "double"]).optional().describe("The type for `convert`."),
});
export type Action = z.output<typeof actionKeys>;

const SOURCES = ["value", "from_attribute", "default_value"] as const;

/** The keys that each action takes. Each inner list needs at least one of its keys. */
const KEYS: Record<Action["action"], readonly (readonly (keyof Action)[])[]> = {
  insert: [["key"], SOURCES],
  update: [["key"], SOURCES],
  upsert: [["key"], SOURCES],
  delete: [["key", "pattern"]],
  hash: [["key", "pattern"]],
  extract: [["key"], ["pattern"]],
  convert: [["key"], ["converted_type"]],
};

/** `redact` and every reader of a verdict trust that our own stages wrote these. */
const RESERVED_KEY = /^spanward\.(?!hint\.)/;

function problemOf(settings: Action): string | undefined {
  const { action, key = "", pattern } = settings;
  const given = (Object.keys(settings) as (keyof Action)[]).filter((one) => settings[one] !== undefined);
  const missing = KEYS[action].find((keys) => !keys.some((one) => given.includes(one)));
  if (missing) return `${action} needs ${missing.join(" or ")}. Add it.`;
  const unused = given.find((one) => one !== "action" && !KEYS[action].flat().includes(one));
  if (unused) return `${action} does not use ${unused}. Remove it.`;
  if (given.includes("value") && given.includes("from_attribute")) {
    return "value and from_attribute are both set. Keep one, or write default_value for a fallback.";
  }
  if (KEYS[action].includes(SOURCES) && RESERVED_KEY.test(key)) {
    return "only spanward's own stages set this key. Use another prefix, or a spanward.hint.* key.";
  }
  if (pattern === undefined) return undefined;
  const compiled = compileRe2(pattern);
  if (!compiled) return `this is not an RE2 pattern. ${RE2_FIX}`;
  const named = Object.keys(compiled.namedGroups()).length;
  if (action === "extract" && (named === 0 || named < compiled.groupCount())) {
    return "extract needs groups, each with a name. Write (?P<name>…) to keep a part, and (?:…) for any other.";
  }
  return undefined;
}

export const actionList = z
  .array(actionKeys.superRefine(checkedBy(problemOf)))
  .min(1, "the list is empty. Add an action.")
  .describe("What to do, in order.");

export const copiesValues = (actions: readonly Action[]): boolean =>
  actions.some(({ action, from_attribute }) => action === "extract" || from_attribute !== undefined);
