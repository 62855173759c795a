// Tracks where a walk through a result is: which records the values there belong to, and under what names.
import type { Json, JsonObject } from "../../base/json/json.ts";
import { fieldName, isMapKey, singular } from "../../calls/fields/field-names.ts";
import { WRAPPERS } from "../../calls/fields/vocabulary.ts";
import { comparableId } from "./comparable.ts";
import type { RecordId, RecordIdentity } from "./identity.ts";

/** The most ids, and the most qualifiers, that one record has. */
export const MAX_SCOPE = 32;

export interface RecordFact {
  /** The path from the record to the field, as the tool spelled it. */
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
  readonly identity: RecordIdentity;
  /** Differs between the records of one result. */
  readonly id: string;
  readonly kinds: string[][];
  /** Where it is in the result: `items[]`, or "" for the record that the result is about. */
  readonly at: string;
  /** Its own ids, then those of what holds it and of the arguments. */
  ids: readonly RecordId[];
  /** What else says which question was answered: its `currency` or `date`, and the other arguments. */
  qualifiers: ReadonlyMap<string, string>;
  /** By a name that is the same for `claim.status` and `claimStatus`. Null where the result gives several values. */
  readonly facts: Map<string, RecordFact | null>;
}

/** A record that owns the values at some position. `path` leads from the record to that position. */
export interface FactOwner extends Pick<RecordFact, "path" | "part"> {
  readonly record: ResultRecord;
  /** The start of those facts' names, such as `claim_`. */
  readonly prefix: string;
}

/** Where an object or a list is in a result. A record that is found here gets this `at`, `ids` and `qualifiers`. */
export interface ResultPosition extends Readonly<Pick<ResultRecord, "at" | "ids" | "qualifiers">> {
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
  readonly owners: readonly FactOwner[];
}

/** Whether a key may go into a path. Any other may be data, such as an e-mail address. */
export const isOneWord = (written: string): boolean => /^[\w$]+$/.test(written);

export const isQualifier = (key: string): boolean => key === "date" || fieldName(key).role === "qualifier";

/** Adds to `outer` those of the object's texts and numbers whose keys pass the test. */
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

export const wholeResult = (
  noun: string,
  ids: ResultPosition["ids"],
  qualifiers: ResultPosition["qualifiers"],
): ResultPosition => ({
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

/** A copy with some changes. A spread would do, but in Node 20 repeated spreads make every use of the objects slow. */
export const changed = <T extends object>(base: T, changes: Partial<T>): T => Object.assign({}, base, changes);

/** The items of a user's cart are not the user, so their fields get a prefix. */
const ownersOfItems = ({ owners, noun }: ResultPosition): FactOwner[] =>
  owners.map((owner) => (owner.prefix ? owner : changed(owner, { prefix: `${noun}_` })));

export const inList = (outer: ResultPosition): ResultPosition =>
  changed(outer, { at: `${outer.at}[]`, isListed: true, owners: ownersOfItems(outer) });

/** The position inside a field. That holds an item of a map, the answer in a wrapper, or a part of the outer record. */
export function inField(outer: ResultPosition, written: string, value: Json): ResultPosition {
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
