import { memoizeByName } from "../../base/text/memoize.ts";
import { fieldName } from "../fields/field-names.ts";
import {
  ALSO_NOUNS,
  CONJUNCTIONS,
  DATA_ENDINGS,
  LOOKING_VERBS,
  READ_ENDINGS,
  READ_VERBS,
  SEND_VERBS,
  WRITE_VERBS,
} from "../fields/vocabulary.ts";

const isVerb = (word: string): boolean => READ_VERBS.has(word) || SEND_VERBS.has(word) || WRITE_VERBS.has(word);

/** In `mcp__search__refund_order`, `search` is the server. */
export const ownWordsOf = memoizeByName((tool) => fieldName(tool.split(/__|[./:]/).at(-1) ?? tool).words);

/** The first known verb in a tool's name, or the write that follows it in `find_or_create`. Null where it has none. */
export const verbOf = memoizeByName((tool): string | null => {
  const own = ownWordsOf(tool);
  // In `get_refund_and_return_policy`, two nouns are joined.
  const second = own.find(
    (word, at) =>
      WRITE_VERBS.has(word) &&
      CONJUNCTIONS.has(own[at - 1] ?? "") &&
      !(ALSO_NOUNS.has(word) && ALSO_NOUNS.has(own[at - 2] ?? "")),
  );
  if (second !== undefined) return second;
  // To undo or repeat a write is to write: `unarchive`, `reissue`.
  const isDerived = /^(?:un|re)/.test(own[0] ?? "") && WRITE_VERBS.has(own[0]!.slice(2));
  const verb =
    isDerived && !isVerb(own[0]!) ? own[0]!.slice(2) : (own.find(isVerb) ?? fieldName(tool).words.find(isVerb));
  if (verb === "check" && /^(?:in|out)$/.test(own[own.indexOf(verb) + 1] ?? "")) return "update";
  return ALSO_NOUNS.has(verb ?? "") && READ_ENDINGS.has(own.at(-1) ?? "") ? "get" : (verb ?? null);
});

/** What the tool's name suggests. Undefined where it has no verb that we know. */
export function writesByName(tool: string): boolean | undefined {
  const verb = verbOf(tool);
  if (verb !== null) return !READ_VERBS.has(verb);
  const words = ownWordsOf(tool);
  const last = words.at(-1) ?? "";
  return LOOKING_VERBS.has(words[0] ?? "") || READ_ENDINGS.has(last) || DATA_ENDINGS.has(last) ? false : undefined;
}
