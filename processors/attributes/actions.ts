import { copyValue, type Attributes, type Value } from "../../src/base/model/common.ts";
import { memoizeByName } from "../../src/base/text/memoize.ts";
import { compileRe2, re2Finder } from "../../src/base/text/re2.ts";
import { AttributeScrubber } from "../../src/privacy/secrets/attributes.ts";
import { Scrubber } from "../../src/privacy/secrets/scrubber.ts";
import type { StageContext } from "../../src/sdk/components/context.ts";
import type { Action } from "./action-settings.ts";
import { CONVERSIONS, hashOf } from "./values.ts";

type Edit = (attributes: Attributes) => void;

/** A value from the config that is set after scrubbing must not bring a secret back. */
function withoutSecrets(key: string, value: Value, { upstream, key: { hash }, logger }: StageContext): Value {
  if (!upstream.has("scrub_secrets") && !upstream.has("redact")) return value;
  const onScrub = (rule: string): void => logger.warn("a value to set holds a secret, which is scrubbed", { rule });
  const attributes: Attributes = new Map([[key, copyValue(value)]]);
  new AttributeScrubber(new Scrubber({ hash }), { onScrub }).map(attributes);
  return [...attributes.values()][0]!;
}

function setter({ action, key = "", from_attribute, value, default_value }: Action, context: StageContext): Edit {
  const written = value ?? default_value;
  const fixed = written === undefined ? undefined : withoutSecrets(key, written, context);
  return (attributes) => {
    if (action !== "upsert" && attributes.has(key) !== (action === "update")) return;
    const found = from_attribute && attributes.has(from_attribute) ? attributes.get(from_attribute) : fixed;
    if (found !== undefined) attributes.set(key, copyValue(found));
  };
}

function extractor({ key = "", pattern = "" }: Action): Edit {
  const compiled = compileRe2(pattern)!;
  const groups = Object.entries(compiled.namedGroups());
  return (attributes) => {
    const value = attributes.get(key);
    if (typeof value !== "string") return;
    const match = compiled.matcher(value);
    if (match.find()) for (const [name, index] of groups) attributes.set(name, match.group(index) ?? "");
  };
}

/** Acts on `key`, and then on each key in which `pattern` is found. */
function onKeys({ key, pattern }: Action, act: (attributes: Attributes, key: string, value: Value) => void): Edit {
  const isPicked = pattern && memoizeByName(re2Finder(pattern)!);
  return (attributes) => {
    if (key && attributes.has(key)) act(attributes, key, attributes.get(key) as Value);
    if (isPicked) for (const [other, value] of attributes) if (isPicked(other)) act(attributes, other, value);
  };
}

function editFor(action: Action, context: StageContext): Edit {
  switch (action.action) {
    case "delete":
      return onKeys(action, (attributes, key) => attributes.delete(key));
    case "hash":
      return onKeys(action, (attributes, key, value) => attributes.set(key, hashOf(value)));
    case "convert":
      return onKeys(action, (attributes, key, value) =>
        attributes.set(key, CONVERSIONS[action.converted_type!](value)),
      );
    case "extract":
      return extractor(action);
    default:
      return setter(action, context);
  }
}

export function editor(actions: readonly Action[], context: StageContext): Edit {
  const edits = actions.map((action) => editFor(action, context));
  return (attributes) => edits.forEach((edit) => edit(attributes));
}
