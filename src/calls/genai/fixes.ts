import { DEPRECATED, KEY_TYPES, type ValueType } from "./conventions.ts";

const EXPECTED: Record<ValueType, string> = {
  string: "a string",
  int: "an integer",
  count: "an integer of 0 or more",
  double: "a finite number",
  boolean: "a boolean",
  strings: "an array of strings",
  messages: "a JSON array of messages, each with a role and parts",
  list: "a JSON array of objects",
  any: "a value that the conventions allow",
};

/** What a sender should change, for one `kind:key` of `spanward.genai.findings`. */
export function fixFor(finding: string): string {
  const [kind, key = ""] = finding.split(/:(.*)/);
  const successor = DEPRECATED.get(key);
  if (kind === "deprecated")
    return successor ? `send ${successor} instead` : "send gen_ai.input.messages and gen_ai.output.messages instead";
  if (kind === "missing_required") return `set ${key}`;
  if (kind === "unknown_key") return "use a key that the conventions define, or a prefix of your own";
  return `send ${EXPECTED[KEY_TYPES.get(key) ?? "any"]}`;
}
