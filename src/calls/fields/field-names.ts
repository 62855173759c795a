import { isJsonObject, type Json } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import * as vocabulary from "./vocabulary.ts";

/** What a field is for. `generic` (`status`) and `specific` (`claim_status`) fields state something about a record. */
export type FieldRole = "id" | "qualifier" | "time" | "noise" | "generic" | "specific";

export interface FieldName {
  /** The same for `claimStatus`, `claim_status` and `Claim Status`. */
  readonly key: string;
  readonly words: readonly string[];
  readonly role: FieldRole;
}

/** A longer key is data, not a name. */
const MAX_NAME_LENGTH = 128;
const NOT_A_NAME: FieldName = { key: "", words: [], role: "noise" };

export const fieldName = memoizeByName((written): FieldName => {
  if (written.length > MAX_NAME_LENGTH) return NOT_A_NAME;
  const spaced = written.replace(/(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, " ");
  const words = spaced.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const key = words.join("_");
  return { key, words, role: roleOf(key, words) };
});

function roleOf(key: string, words: readonly string[]): FieldRole {
  const [first, last] = [words[0], words.at(-1)];
  if (first === undefined || last === undefined) return "noise";
  if (vocabulary.QUALIFIERS.has(key)) return "qualifier";
  if (vocabulary.FALLBACK_IDS.has(key)) return "specific";
  if (vocabulary.BOOKKEEPING.has(key)) return "noise";
  if (vocabulary.NOISE_BEGINNINGS.has(first) || key.includes("rate_limit")) return "noise";
  if (vocabulary.ID_ENDINGS.has(last)) return vocabulary.EXCHANGE_WORDS.has(words.at(-2) ?? "") ? "noise" : "id";
  if (vocabulary.TIME_ENDINGS.has(last) || key.endsWith("as_of")) return "time";
  if (vocabulary.NOISE_ENDINGS.has(last)) return "noise";
  return words.every((word) => vocabulary.GENERIC_WORDS.has(word)) ? "generic" : "specific";
}

/** The singular of most English nouns. A wrong one does no harm: at worst, two names fail to match. */
export function singular(word: string): string {
  if (!word.endsWith("s")) return word;
  if (word.endsWith("ies")) return `${word.slice(0, -3)}y`;
  if (/(?:ss|x|ch|sh)es$/.test(word)) return word.slice(0, -2);
  return /(?:ss|us)$/.test(word) ? word : word.slice(0, -1);
}

const FILLERS = [vocabulary.READ_VERBS, vocabulary.NOT_NOUNS, vocabulary.GENERIC_WORDS, vocabulary.WRAPPERS];

/** The kind of record that a tool returns: `order` for `shop.listOrdersByCustomer` and for `get_order_status`. */
export const nounOf = memoizeByName((tool): string => {
  let noun = "";
  for (const word of fieldName(tool).words) {
    if (noun !== "" && vocabulary.PREPOSITIONS.has(word)) break;
    if (!FILLERS.some((fillers) => fillers.has(word)) && !/^v?\d+$/.test(word)) noun = word;
  }
  return singular(noun);
});

/** Whether the value under this name is beside the answer, like `meta` or `history`. */
export const isAside = (name: FieldName): boolean => name.role === "noise" && !vocabulary.WRAPPERS.has(name.key);

/** Whether a field leads to another page, and so is missing from the first page or the last. */
export const isPaging = memoizeByName((written) =>
  /(?:^|_)(?:cursor|continuation|page_token)(?:_|$)|^(?:next|prev|previous)(?:_(?:page|token|link|url|offset).*)?$/.test(
    fieldName(written).key,
  ),
);

/** The key of the field that a path ends in: `member_id` for `claims[].memberId`. */
export const fieldKey = (path: string): string => fieldName(path.slice(path.lastIndexOf(".") + 1)).key;

/**
 * What a field identifies, going by its name alone: a `record` (`order_id`, `userIds`, `sku`), or the `exchange` itself
 * (`request_id`, `idempotency_key`). Null for any other field. A tool's profile also heeds its contract.
 */
export const idKindOf = memoizeByName((written): "record" | "exchange" | null => {
  const { words } = fieldName(written.replace(/IDs$/, "Ids"));
  const last = singular(words.at(-1) ?? "");
  if (!vocabulary.ID_ENDINGS.has(last) && !["key", "login", "handle"].includes(last)) return null;
  return vocabulary.EXCHANGE_WORDS.has(words.at(-2) ?? "") ? "exchange" : "record";
});

/** Whether a key is the id of the record beneath it, as in `{"8940227": {…}}` and `{"ada": {"login": "ada"}}`. */
export const isMapKey = (key: string, value: Json): boolean =>
  isJsonObject(value) &&
  (/^\d|\d{3}|-\d|@/.test(key) || Object.keys(value).some((field) => value[field] === key && idKindOf(field) !== null));
