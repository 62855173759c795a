import { isJsonObject, type Json } from "../../base/json/json.ts";
import { walkJson } from "../../base/json/walk.ts";
import { fieldName, isAside, nounOf, singular } from "../../calls/fields/field-names.ts";
import { WRAPPERS } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";

/** A sentence that opens by saying that there is none: "No orders match.", "You have no open tickets." */
const SAYS_NONE =
  /^\s*(?:(?:there \w+|you have|found) )?(?:no|0|none|nothing)(?:\.?$|(?: [\w-]+){0,4} (?:found|match\w*|\w+[^\Wsu]s)\b)/i;
const COUNT = /^(?:total|count|(?:total|num|result)_(?:count|size|results|items|hits).*)$/;

/**
 * An empty answer with no list in it: a sentence, or a count of 0 alone. Protocol Buffers leave an empty list out, and
 * Go writes it as null.
 */
export function saysNothingFound(result: Json): boolean {
  if (!isJsonObject(result)) return typeof result === "string" && SAYS_NONE.test(result);
  const keys = Object.keys(result);
  return (
    keys.some((key) => result[key] === 0 && COUNT.test(fieldName(key).key)) &&
    keys.every((key) => fieldName(key).role !== "id")
  );
}

/** `[]`, or an empty list with nothing that was asked for beside it: `{"member_id": 7, "claims": [], "total": 0}`. */
export function isEmptyAnswer({ result, name: tool }: Call, requested: readonly string[]): boolean {
  if (Array.isArray(result)) return result.length === 0;
  if (!isJsonObject(result)) return false;
  const seen = { answer: false, emptyAnswer: false, otherEmptyList: false, otherFact: false };
  walkJson(result, ({ value, key, parent }) => {
    const name = fieldName(key);
    if (isJsonObject(value)) return parent && isAside(name) ? "skip" : undefined;
    if (Array.isArray(value)) {
      // `errors: []` is not the answer, but `messages: []` from `list_messages` is.
      const isAnswer = WRAPPERS.has(name.key) || singular(name.words.at(-1) ?? "") === nounOf(tool);
      if (!isAnswer && isAside(name)) return "skip";
      if (value.length === 0) seen[isAnswer ? "emptyAnswer" : "otherEmptyList"] = true;
      else seen[isAnswer || isJsonObject(value[0]) ? "answer" : "otherFact"] = true;
    } else if (value !== null && (name.role === "specific" || name.role === "generic")) {
      seen.answer ||= requested.some((field) => fieldName(field).key === name.key);
      seen.otherFact ||= name.role === "specific";
    }
    return seen.answer ? "stop" : "skip";
  });
  return !seen.answer && (seen.emptyAnswer || (seen.otherEmptyList && !seen.otherFact));
}
