// Reads a result as records: what it states, and of what.
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { fieldName, isAside, isMapKey, nounOf, singular } from "../../calls/fields/field-names.ts";
import { WRAPPERS } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import { comparableId, comparableValue } from "./comparable.ts";
import {
  declaredIdentities,
  idsOf,
  jointIdentities,
  kindsOf,
  namingId,
  withKind,
  type DeclaredIds,
  type Id,
  type Identity,
} from "./identity.ts";

/** Objects and values read from one result. */
const MAX_READ = 8000;
const MAX_FACTS_PER_RECORD = 256;
const MAX_SCOPE = 32;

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
  readonly ids: readonly Id[];
  /** What else says which question was answered: its `currency` or `date`, and the other arguments. */
  readonly qualifiers: ReadonlyMap<string, string>;
  /** By a name that is the same for `claim.status` and `claimStatus`. Null where the result gives several values. */
  readonly facts: Map<string, Fact | null>;
}

/** A record that the values at some place are facts of, and the way from it to there. */
interface Owner {
  readonly record: ResultRecord;
  readonly path: string;
  /** The start of those facts' names, such as `claim_`. */
  readonly prefix: string;
  readonly part: string | undefined;
}

interface Place extends Pick<ResultRecord, "at" | "ids" | "qualifiers"> {
  /** The kind of record that is expected here. */
  readonly noun: string;
  /** The key that leads here, and whether it is the id of what it holds. */
  readonly key: string;
  readonly isKeyed: boolean;
  /** Only wrappers and lists lie between the result and here. */
  readonly isOutermost: boolean;
  readonly isListed: boolean;
  /** The nearest object has ids of its own. */
  readonly hasIds: boolean;
  readonly owners: readonly Owner[];
}

/** Any other key may be data, such as an e-mail address, whose pieces would pass for names in a path. */
export const isOneWord = (written: string): boolean => /^[\w$]+$/.test(written);

export const isQualifier = (key: string): boolean => key === "date" || fieldName(key).role === "qualifier";

/** `isCut` says that the result held more than is read. */
export function recordsOf(call: Call, declared: DeclaredIds): { records: ResultRecord[]; isCut: boolean } {
  const reader = new RecordReader(declared);
  reader.read(call.result, reader.start(call));
  return { records: [...reader.records.values()], isCut: reader.isCut };
}

class RecordReader {
  readonly records = new Map<string, ResultRecord>();
  isCut = false;
  readonly #declared: DeclaredIds;
  #read = 0;

  constructor(declared: DeclaredIds) {
    this.#declared = declared;
  }

  /** A result is first of all about the record that its call asked for. */
  start({ name, arguments: given, result }: Call): Place {
    const args = isJsonObject(given) ? given : {};
    const noun = nounOf(name);
    const ids = idsOf(args, noun, [], this.#declared);
    const isQuestion = (key: string): boolean =>
      fieldName(key).role !== "noise" && key !== "fields" && !ids.some(({ field }) => field === key);
    const qualifiers = withValues(new Map(), args, isQuestion);
    const place = {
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
    };

    const others = [...qualifiers].filter(([key]) => !isQualifier(key) && fieldName(key).role !== "time");
    const isEchoed = (): boolean => {
      const echoed = isJsonObject(result) ? idsOf(result, noun, [], this.#declared) : [];
      return ids.every(({ value }) => echoed.some((id) => id.value === value));
    };
    let identities = declaredIdentities(ids, [], this.#declared);
    if (identities.length === 0 && ids.length > 0) {
      // Another argument may pick out something narrower, such as one item of a warehouse.
      identities = [{ ids, standing: others.length === 0 || isEchoed() ? "inferred" : "possible" }];
    } else if (identities.length === 0 && others.length === 1) {
      const [key, value] = others[0]!;
      const written = Object.keys(args).find((one) => fieldName(one).key === key)!;
      identities = [{ ids: [{ field: key, key, value, written }], standing: "possible" }];
    }
    return { ...place, owners: identities.map((identity) => this.#ownerFor(identity, place)) };
  }

  read(node: Json | undefined, outer: Place): void {
    if (Array.isArray(node)) {
      // The items of a user's cart are not the user.
      const owners = outer.owners.map((owner) => ({ ...owner, prefix: owner.prefix || `${outer.noun}_` }));
      const place = { ...outer, at: `${outer.at}[]`, isListed: true, owners };
      for (const item of node) this.read(item, place);
    }
    if (!isJsonObject(node) || this.#isFull()) return;
    const place = this.#enter(node, outer);
    for (const written of Object.keys(node)) {
      const value = node[written]!;
      if (typeof value !== "object") this.#addFact(written, value, place);
      else if (value !== null && !isAside(fieldName(written))) this.read(value, beneath(place, written, value));
    }
  }

  #isFull(): boolean {
    this.isCut ||= this.#read >= MAX_READ;
    return ++this.#read > MAX_READ;
  }

  #enter(object: JsonObject, outer: Place): Place {
    const own = idsOf(object, outer.noun, outer.ids, this.#declared);
    const keyId = outer.isKeyed ? comparableId(outer.key) : undefined;
    if (keyId && !own.some(({ value }) => value === keyId)) own.push(withKind(keyId, outer.noun, outer.ids));
    const qualifiers = withValues(outer.qualifiers, object, isQualifier);
    if (own.length === 0) return { ...outer, hasIds: false, qualifiers };

    const ids = [...own, ...outer.ids.filter(({ key }) => !own.some((id) => id.key === key))].slice(0, MAX_SCOPE);
    const place = { ...outer, ids, hasIds: true, qualifiers };
    const isAnswer = outer.isOutermost && !outer.isListed;
    let identities = declaredIdentities(own, outer.ids, this.#declared);
    if (identities.length === 0) {
      const id = own.find(({ value }) => value === keyId) ?? namingId(own, [outer.noun, singular(outer.key)]);
      // The other ids in the answer to a call for one record only point elsewhere.
      const isAskedFor = isAnswer && outer.owners.some(({ record }) => record.identity.standing !== "possible");
      if (id) identities = [{ ids: [id], standing: "inferred" }];
      else if (!isAskedFor) identities = jointIdentities(own, this.#declared);
    }
    const owners = identities.map((identity) => this.#ownerFor(identity, place));
    const kept = outer.owners.filter(
      ({ record }) =>
        !owners.some((owner) => owner.record === record) &&
        record.identity.ids.every(({ key, value }) => own.every((id) => id.key !== key || id.value === value)),
    );
    const part = isAnswer ? undefined : owners[0]?.record.id;
    if (isAnswer) for (const { record } of outer.owners) Object.assign(record, { ids, qualifiers: place.qualifiers });
    return { ...place, owners: [...owners, ...kept.map((owner) => ({ ...owner, part: part ?? owner.part }))] };
  }

  #ownerFor(identity: Identity, { at, ids, qualifiers, isOutermost }: Place): Owner {
    const id = identity.ids
      .map(({ key, value }) => `${key}=${value}`)
      .sort()
      .join("\n");
    let record = this.records.get(id);
    if (!record) {
      record = { identity, id, kinds: kindsOf(identity, isOutermost), at, ids, qualifiers, facts: new Map() };
      this.records.set(id, record);
    }
    return { record, path: "", prefix: "", part: undefined };
  }

  #addFact(written: string, json: Json, { owners, ids }: Place): void {
    const { key, role } = fieldName(written);
    if (owners.length === 0 || (role !== "specific" && role !== "generic") || ids.some((id) => id.field === key))
      return;
    const value = comparableValue(json);
    if (value === undefined) return;
    for (const { record, path, prefix, part } of owners) {
      const isGeneric = role === "generic" && prefix === "";
      // That is the envelope speaking, not the record.
      if ((isGeneric && (value === "tok" || value === "tsuccess")) || this.#isFull()) continue;
      // `claim_status` says by itself what it is about, where `postal_code` needs its `billing` or `shipping`.
      const name = key.startsWith(prefix) || (role === "specific" && key.endsWith("_status")) ? key : prefix + key;
      const stated = record.facts.get(name);
      if (stated !== undefined) record.facts.set(name, stated?.value === value ? stated : null);
      else if (record.facts.size >= MAX_FACTS_PER_RECORD) this.isCut = true;
      else record.facts.set(name, { path: path + written, written: json, value, isGeneric, part });
    }
  }
}

/** `outer`, and over it the object's texts and numbers whose keys pass the test. */
function withValues(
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

function beneath(outer: Place, written: string, value: Json): Place {
  const isKeyed = isMapKey(written, value);
  const { key } = fieldName(written);
  const at = `${outer.at}${outer.at && "."}${isKeyed || !isOneWord(written) ? "*" : written}`;
  if (isKeyed) {
    const owners = outer.owners.map((owner) => ({ ...owner, prefix: owner.prefix || `${outer.noun}_` }));
    return { ...outer, at, key: written, isKeyed, isListed: true, owners };
  }
  const noun = singular(key);
  // `{"order": {…}}` from `get_order` is a wrapper too, unless it stands beside another record's id.
  if (WRAPPERS.has(key) || (outer.isOutermost && !outer.hasIds && noun === outer.noun))
    return { ...outer, at, key, isKeyed };
  const owners = outer.owners.map((owner) => ({
    ...owner,
    path: `${owner.path}${written}.`,
    prefix: `${owner.prefix}${noun}_`,
  }));
  return { ...outer, at, key, isKeyed, noun, isOutermost: false, owners };
}
