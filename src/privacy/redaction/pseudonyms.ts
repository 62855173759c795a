import { jsonToValue, parseJson, stringifyJson, valueToJson } from "../../base/json/json.ts";
import type { Value } from "../../base/model/common.ts";
import { BriefMap } from "../../base/text/memoize.ts";
import { embeddedJson, MAX_JSON_LAYERS } from "./embedded-json.ts";
import { IDENTIFIER_KINDS, replaceIdentifiers, type IdentifierKind } from "./identifiers.ts";
import { hashed, type Hash } from "./words.ts";

const PSEUDONYM = new RegExp(String.raw`^\[(?:id|${IDENTIFIER_KINDS.join("|")}):h_[0-9a-f]{16}\]$`);

/** Fields whose name says what a bare run of digits is. */
const KIND_BY_FIELD: readonly [field: RegExp, kind: IdentifierKind][] = [
  [/(?:phone|mobile|msisdn|fax|(?<![a-z])tel)[_.-]?(?:number|no)?s?$/i, "phone"],
  [/(?:^|[_.-])ssns?$|(?:social_?security|national_?id|passport|tax_?id)_?(?:number|no)?s?$/i, "national_id"],
];

/** All that says what a field is. A key may be huge, and it is tested for each item of its list. */
export const endOf = (field: string): string => field.slice(-32);

export const isPseudonym = (text: string): boolean => PSEUDONYM.test(text);

/** Some senders encode a result that is text, or JSON already, as a JSON string. Its escapes can hide an identifier. */
const jsonIn = (text: string) => (text.startsWith('"') ? parseJson(text) : embeddedJson(text));

/** Replaces what identifies a person with `[kind:h_…]`. The same identifier under the same key gives the same text. */
export class Pseudonyms {
  readonly #hash: Hash;
  readonly #kinds: readonly IdentifierKind[];
  readonly #fields: typeof KIND_BY_FIELD;
  /** By the original text. A conversation repeats its messages in every model span. */
  readonly #replaced = new BriefMap<string, string>();

  constructor(hash: Hash, kinds: readonly IdentifierKind[]) {
    this.#hash = hash;
    this.#kinds = kinds;
    this.#fields = KIND_BY_FIELD.filter(([, kind]) => kinds.includes(kind));
  }

  of(kind: IdentifierKind | "id", canonical: string): string {
    return `[${kind}:${hashed(canonical, this.#hash)}]`;
  }

  inText(text: string): string {
    const known = this.#replaced.get(text);
    if (known !== undefined) return known;
    const replaced = replaceIdentifiers(text, this.#kinds, this.of.bind(this));
    this.#replaced.set(text, replaced);
    return replaced;
  }

  /** A number stays a number unless it is an identifier, such as a card. */
  inScalar<Scalar extends string | number | bigint>(value: Scalar, field: string): Scalar | string {
    const text = String(value);
    let result = this.inText(text);
    if (result === text && /\d{4}/.test(text) && !isPseudonym(text)) {
      const kind = this.#fields.find(([name]) => name.test(endOf(field)))?.[1];
      if (kind) result = this.of(kind, text.replace(/[^\p{L}\p{N}]/gu, ""));
    }
    return result === text ? value : result;
  }

  /** The value itself where nothing in it changes, so that a caller can tell. JSON in a string stays valid. */
  inValue(value: Value, field: string, layers = 0): Value {
    if (value === null || typeof value === "boolean" || value instanceof Uint8Array) return value;
    const json = typeof value === "string" && layers < MAX_JSON_LAYERS ? jsonIn(value) : undefined;
    if (json !== undefined) {
      const inner = jsonToValue(json);
      const replaced = this.inValue(inner, field, layers + 1);
      return replaced === inner ? value : stringifyJson(valueToJson(replaced));
    }
    if (typeof value !== "object") return this.inScalar(value, field);
    if (Array.isArray(value)) {
      const items = value.map((item) => this.inValue(item, field, layers));
      return items.every((item, index) => Object.is(item, value[index])) ? value : items;
    }
    const entries = Array.from(value, ([key, item]) => [this.inText(key), this.inValue(item, key, layers)] as const);
    return entries.every(([key, item]) => Object.is(value.get(key), item)) ? value : new Map(entries);
  }
}
