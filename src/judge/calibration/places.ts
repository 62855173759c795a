// What a value's place in a result says about it: which records it belongs to, and under what name.
import type { Json, JsonObject } from "../../base/json/json.ts";
import { fieldName, isMapKey, singular } from "../../calls/fields/field-names.ts";
import { WRAPPERS } from "../../calls/fields/vocabulary.ts";
import { comparableId } from "./comparable.ts";
import type { Id, Identity } from "./identity.ts";

/** The most ids, and the most qualifiers, that one record has. */
export const MAX_SCOPE = 32;

export interface Fact {
  /** From the record, as the tool spelled it. */
  readonly path: string;
  readonly written: Json;
  /** As `comparableValue` gives it. */
  readonly value: string;
  /** Every kind of record has a field of this name. */
  readonly isGeneric: boolean;
  /** Where the field belongs to a part with an identity of its own, such as one of a member's claims: that identity. */
  readonly part: string | undefined;
}

export interface ResultRecord {
  readonly identity: Identity;
  /** Differs between the records of one result. */
  readonly id: string;
  readonly kinds: string[][];
  /** Where it is in the result: `items[]`, or "" for the record that the result is about. */
  readonly at: string;
  /** Its own ids, then those of what holds it and of the arguments. */
  ids: readonly Id[];
  /** What else says which question was answered: its `currency` or `date`, and the other arguments. */
  qualifiers: ReadonlyMap<string, string>;
  /** By a name that is the same for `claim.status` and `claimStatus`. Null where the result gives several values. */
  readonly facts: Map<string, Fact | null>;
}

/** A record that the values at some place are facts of, and the way from it to there. */
export interface Owner extends Pick<Fact, "path" | "part"> {
  readonly record: ResultRecord;
  /** The start of those facts' names, such as `claim_`. */
  readonly prefix: string;
}

/** An object or a list in a result. `at`, `ids` and `qualifiers` are those that a record found here has. */
export interface Place extends Readonly<Pick<ResultRecord, "at" | "ids" | "qualifiers">> {
  /** The kind of record that is expected here. */
  readonly noun: string;
  /** The key that leads here. */
  readonly key: string;
  /** That key is the id of what it holds, as in `{"8940227": {…}}`. */
  readonly isKeyed: boolean;
  /** Only wrappers and lists lie between the result and here. */
  readonly isOutermost: boolean;
  /** It is one of several, in a list or a map. */
  readonly isListed: boolean;
  /** The nearest object has ids of its own. */
  readonly hasIds: boolean;
  readonly owners: readonly Owner[];
}

/** Any other key may be data, such as an e-mail address, whose pieces would pass for names in a path. */
export const isOneWord = (written: string): boolean => /^[\w$]+$/.test(written);

export const isQualifier = (key: string): boolean => key === "date" || fieldName(key).role === "qualifier";

/** `outer`, and over it the object's texts and numbers whose keys pass the test. */
export function withQualifiers(
  outer: ReadonlyMap<string, string>,
  object: JsonObject,
  isWanted: (key: string) => boolean,
): ReadonlyMap<string, string> {
  let values: Map<string, string> | undefined;
  for (const written of Object.keys(object)) {
    const { key } = fieldName(written);
    const value = isWanted(key) ? comparableId(object[written]) : undefined;
    if (value !== undefined && (values ??= new Map(outer)).size < MAX_SCOPE) values.set(key, value);
  }
  return values ?? outer;
}

export const wholeResult = (noun: string, ids: Place["ids"], qualifiers: Place["qualifiers"]): Place => ({
  at: "",
  ids,
  qualifiers,
  noun,
  key: "",
  isKeyed: false,
  isOutermost: true,
  isListed: false,
  hasIds: false,
  owners: [],
});

/** Not a spread: in Node 20 each spread of a spread gives objects a new hidden class, and all their uses slow down. */
export const changed = <T extends object>(base: T, changes: Partial<T>): T => Object.assign({}, base, changes);

/** The items of a user's cart are not the user, so their fields get a prefix. */
const ownersOfItems = ({ owners, noun }: Place): Owner[] =>
  owners.map((owner) => (owner.prefix ? owner : changed(owner, { prefix: `${noun}_` })));

export const inList = (outer: Place): Place =>
  changed(outer, { at: `${outer.at}[]`, isListed: true, owners: ownersOfItems(outer) });

/** A field holds an item of a map, the answer itself in a wrapper, or a part of the record that has the field. */
export function inField(outer: Place, written: string, value: Json): Place {
  const isKeyed = isMapKey(written, value);
  const at = `${outer.at}${outer.at && "."}${isKeyed || !isOneWord(written) ? "*" : written}`;
  if (isKeyed) return changed(outer, { at, key: written, isKeyed, isListed: true, owners: ownersOfItems(outer) });

  const { key } = fieldName(written);
  const noun = singular(key);
  // `{"order": {…}}` from `get_order` is a wrapper too, unless it stands beside another record's id.
  const isWrapper = WRAPPERS.has(key) || (outer.isOutermost && !outer.hasIds && noun === outer.noun);
  if (isWrapper) return changed(outer, { at, key, isKeyed });

  const owners = outer.owners.map((owner) =>
    changed(owner, { path: `${owner.path}${written}.`, prefix: `${owner.prefix}${noun}_` }),
  );
  return changed(outer, { at, key, isKeyed, noun, isOutermost: false, owners });
}
