import { isJsonObject, stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { ELLIPSIS } from "../../base/text/truncate.ts";
import { idKindOf } from "../../calls/fields/field-names.ts";
import { embeddedJson, MAX_JSON_LAYERS } from "./embedded-json.ts";
import { ANY_KEY, type KeepTree } from "./keep-paths.ts";
import { keysOf } from "./key-table.ts";
import { endOf, isPseudonym, type Pseudonyms } from "./pseudonyms.ts";
import { hashed, isFieldName, MAX_NAME_LENGTH, type Hash } from "./words.ts";

/** More items than this say nothing new about a list's shape. */
const MAX_SHAPED_ITEMS = 16;

/** Fields of messages that are kept when they hold one of these values. */
const STRUCTURE: ReadonlyMap<string, ReadonlySet<Json>> = new Map(
  Object.entries({
    role: keysOf("system developer user assistant tool model"),
    type: keysOf(
      "text json image audio resource function reasoning tool_call tool_call_response tool-call tool-result",
    ),
    finish_reason: keysOf("stop length content_filter tool_call tool_calls error"),
  }).map(([field, values]) => [field, new Set<Json>(values)]),
);

const PLACEHOLDER = /^(?:<(?:string:\d{1,9}|number|boolean|\d{1,9} more)>|…(?:\d{1,9} more)?)$/;

/** A pseudonym shows which values are equal. That may be known of ids, but not of the paths and names that identify too. */
const getsPseudonym = (field: string): boolean => idKindOf(field) !== null && /(?<![ug]u)ids?$/i.test(field);

/** Where a walk stands in a payload. */
interface Place {
  readonly field: string;
  /** How many strings of JSON it is inside. */
  readonly layers: number;
  /** The kept paths that lead through here. */
  readonly paths: readonly KeepTree[];
  readonly isKept: boolean;
}

function placeOf(field: string, { layers, paths, isKept }: Place): Place {
  const next = paths.flatMap(({ children }) =>
    [children.get(field) ?? [], field === ANY_KEY ? [] : (children.get(ANY_KEY) ?? [])].flat(),
  );
  return { field, layers, paths: next, isKept: isKept || next.some((path) => path.isKept) };
}

/** Reduces a payload to its structure, its pseudonyms and the paths that the user keeps. */
export class PayloadShaper {
  readonly #pseudonyms: Pseudonyms;
  readonly #safeKey: (key: string) => string;

  constructor(hash: Hash, pseudonyms: Pseudonyms) {
    this.#pseudonyms = pseudonyms;
    this.#safeKey = memoizeByName((key) => {
      if (key === ELLIPSIS || isFieldName(key) || isPseudonym(key)) return key;
      const pseudonym = key.length <= MAX_NAME_LENGTH ? pseudonyms.inText(key) : key;
      return isPseudonym(pseudonym) ? pseudonym : hashed(key, hash);
    });
  }

  shape(payload: Json, keep?: KeepTree): Json {
    return this.#walk(payload, {
      field: "",
      layers: 0,
      paths: keep ? [keep] : [],
      isKept: keep?.isKept ?? false,
    });
  }

  #walk(value: Json, place: Place): Json {
    if (value === null) return value;
    if (Array.isArray(value)) return this.#list(value, place);
    if (isJsonObject(value)) return this.#object(value, place);
    const inner = typeof value === "string" && place.layers < MAX_JSON_LAYERS ? embeddedJson(value) : undefined;
    if (inner !== undefined) return stringifyJson(this.#walk(inner, { ...place, layers: place.layers + 1 }));
    if (STRUCTURE.get(place.field)?.has(value)) return value;
    if (typeof value === "boolean") return place.isKept ? value : "<boolean>";
    return place.isKept ? this.#pseudonyms.inScalar(value, place.field) : this.#reduced(value, place.field);
  }

  #list(items: Json[], place: Place): Json {
    // One more is let through, as it may be the count that an earlier pass wrote.
    const isWhole = place.isKept || place.paths.length > 0 || items.length <= MAX_SHAPED_ITEMS + 1;
    const shaped = (isWhole ? items : items.slice(0, MAX_SHAPED_ITEMS)).map((item) => this.#walk(item, place));
    return isWhole ? shaped : [...shaped, `<${items.length - MAX_SHAPED_ITEMS} more>`];
  }

  #object(object: JsonObject, place: Place): Json {
    return Object.fromEntries(
      Object.entries(object).map(([key, value]) => {
        const isNamed = place.paths.some(({ children }) => children.has(key));
        const safeKey = isNamed ? key : place.isKept ? this.#pseudonyms.inText(key) : this.#safeKey(key);
        return [safeKey, this.#walk(value, placeOf(key, place))];
      }),
    );
  }

  #reduced(value: string | number | bigint, field: string): string {
    const text = String(value);
    if (PLACEHOLDER.test(text) || isPseudonym(text)) return text;
    if (text !== "" && text.length <= MAX_NAME_LENGTH) {
      const pseudonym = String(this.#pseudonyms.inScalar(value, field));
      if (isPseudonym(pseudonym)) return pseudonym;
      if (getsPseudonym(endOf(field))) return this.#pseudonyms.of("id", text);
    }
    return typeof value === "string" ? `<string:${value.length}>` : "<number>";
  }
}
