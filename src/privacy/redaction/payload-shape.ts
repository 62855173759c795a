import { isJsonObject, stringifyJson, type Json } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { ELLIPSIS } from "../../base/text/truncate.ts";
import { idKindOf } from "../../calls/fields/field-names.ts";
import { embeddedJson, MAX_JSON_LAYERS } from "./embedded-json.ts";
import { pathsInto } from "./keep-paths.ts";
import { keysOf } from "./key-table.ts";
import { endOf, isPseudonym, type Pseudonyms } from "./pseudonyms.ts";
import { hashed, isFieldName, MAX_NAME_LENGTH, type Hash } from "./words.ts";

/** More items than this say nothing new about a list's shape. */
const MAX_SHAPED_ITEMS = 16;

/** Fields of messages that are kept when they hold one of these values. */
const STRUCTURE = new Map<string, Json[]>([
  ["role", keysOf("system developer user assistant tool model")],
  [
    "type",
    keysOf("text json image audio resource function reasoning tool_call tool_call_response tool-call tool-result"),
  ],
  ["finish_reason", keysOf("stop length content_filter tool_call tool_calls error")],
]);

const PLACEHOLDER = /^(?:<(?:string:\d{1,9}|number|boolean|\d{1,9} more)>|…(?:\d{1,9} more)?)$/;

/** Only ids get a pseudonym, which shows what is equal. Paths and names also identify a record, but say more about it. */
const getsPseudonym = (field: string): boolean => idKindOf(field) !== null && /(?<![ug]u)ids?$/i.test(field);

/** Reduces a payload to its structure, its pseudonyms and the paths that the user keeps. */
export function payloadShaper(hash: Hash, pseudonyms: Pseudonyms): (payload: Json, kept: string[][]) => Json {
  const safeKey = memoizeByName((key) => {
    if (key === ELLIPSIS || isFieldName(key) || isPseudonym(key)) return key;
    const pseudonym = key.length <= MAX_NAME_LENGTH ? pseudonyms.inText(key) : key;
    return isPseudonym(pseudonym) ? pseudonym : hashed(key, hash);
  });

  function placeholder(value: string | number | bigint, field: string): string {
    const text = String(value);
    if (PLACEHOLDER.test(text) || isPseudonym(text)) return text;
    if (text !== "" && text.length <= MAX_NAME_LENGTH) {
      const pseudonym = String(pseudonyms.inScalar(value, field));
      if (isPseudonym(pseudonym)) return pseudonym;
      if (getsPseudonym(endOf(field))) return pseudonyms.of("id", text);
    }
    return typeof value === "string" ? `<string:${value.length}>` : "<number>";
  }

  /** `paths` are the kept ones that lead through this value, and `layers` counts the strings of JSON around it. */
  function shape(value: Json, paths: string[][], field = "", layers = 0): Json {
    if (value === null) return value;
    if (Array.isArray(value)) {
      // One more is let through, as it may be the count that an earlier pass wrote.
      const isWhole = paths.length > 0 || value.length <= MAX_SHAPED_ITEMS + 1;
      const items = (isWhole ? value : value.slice(0, MAX_SHAPED_ITEMS)).map((item) =>
        shape(item, paths, field, layers),
      );
      return isWhole ? items : [...items, `<${value.length - MAX_SHAPED_ITEMS} more>`];
    }
    const isKept = paths.some((keys) => keys.length === 0);
    if (isJsonObject(value)) {
      const entries = Object.entries(value).map(([key, item]) => {
        const isNamed = paths.some(([first]) => first === key);
        const name = isNamed ? key : isKept ? pseudonyms.inText(key) : safeKey(key);
        return [name, shape(item, pathsInto(key, paths), key, layers)] as const;
      });
      return Object.fromEntries(entries);
    }
    const inner = typeof value === "string" && layers < MAX_JSON_LAYERS ? embeddedJson(value) : undefined;
    if (inner !== undefined) return stringifyJson(shape(inner, paths, field, layers + 1));
    if (STRUCTURE.get(field)?.includes(value)) return value;
    if (typeof value === "boolean") return isKept ? value : "<boolean>";
    return isKept ? pseudonyms.inScalar(value, field) : placeholder(value, field);
  }

  return shape;
}
