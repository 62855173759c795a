import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { fieldName, isAside, nounOf, singular, type FieldName } from "../../calls/fields/field-names.ts";
import { WRAPPERS } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import { comparableId, comparableValue } from "./comparable.ts";
import { hasId, identify, merge, NO_IDS, withId, type Identity, type Ids } from "./ids.ts";

export interface Fact {
  readonly key: string;
  /** As the tool spelled it. */
  readonly path: string;
  readonly isGeneric: boolean;
  /** More than one where the field sits in a list. */
  readonly values: string[];
}

/** What one result says about one entity. */
export interface ResultRecord {
  /** The ids that the record itself holds, or for one that holds none, those around it. */
  readonly ids: Ids;
  /** Those, and the ids and qualifiers of the records above it and of the arguments. */
  readonly scope: Ids;
  /** The kind of record that was expected there. */
  readonly noun: string;
  readonly facts: Map<string, Fact>;
  /** The keys of `facts` by their hashes, once they have been needed. */
  hashedKeys?: ReadonlyMap<string, string>;
}

/** Ids and values read from one result. */
const MAX_CELLS = 4000;
/** A field with more values than this says nothing about the record as a whole. */
export const MAX_VALUES = 16;

interface Place {
  readonly scope: Ids;
  /** What an object with no ids of its own is about. */
  readonly subject: Ids;
  readonly owner: ResultRecord | undefined;
  /** The kind of record that is expected here. */
  readonly noun: string;
  /** The keys between the owner and here, less wrappers: as written, and as the start of a field key. */
  readonly path: string;
  readonly prefix: string;
  /** A list lies between the subject's ids and here. */
  readonly isListed: boolean;
}

/** The records of a result, in order. `isCut` says that it held more than is read. */
export function recordsOf(call: Call, identity: Identity): { records: ResultRecord[]; isCut: boolean } {
  const records: ResultRecord[] = [];
  let cells = 0;

  const visit = (node: Json | undefined, outer: Place): void => {
    if (Array.isArray(node)) {
      const { scope, subject, owner, noun, path, prefix } = outer;
      const listed = { scope, subject, owner, noun, path, prefix, isListed: true };
      for (const item of node) visit(item, listed);
    }
    if (!isJsonObject(node) || cells > MAX_CELLS) return;
    const place = enter(node, outer, identity);
    const { owner } = place;
    for (const written in node) {
      const value = node[written];
      const name = fieldName(written);
      if (typeof value === "object") {
        if (value !== null && !isAside(name)) visit(value, beneath(place, written, name));
      } else if (owner && cells <= MAX_CELLS) {
        const isFirst = owner.facts.size === 0;
        if (!addFact(owner, place, written, name, value)) continue;
        if (isFirst) records.push(owner);
        cells += isFirst ? owner.scope.length + 1 : 1;
      }
    }
  };

  visit(call.result, startOf(call, identity));
  return { records, isCut: cells > MAX_CELLS };
}

/** A result with no id is about the ids in the arguments, unless another argument may pick out something narrower. */
function startOf(call: Call, identity: Identity): Place {
  const args = isJsonObject(call.arguments) ? call.arguments : {};
  const noun = nounOf(call.name);
  const { own, all } = identify(args, noun, identity, NO_IDS);
  const narrows = (written: string): boolean => {
    const { key, role } = fieldName(written);
    return (
      role !== "noise" && role !== "id" && !hasId(all, key) && typeof args[written] !== "boolean" && key !== "fields"
    );
  };
  const subject = identity.entity || !Object.keys(args).some(narrows) ? own : NO_IDS;
  return {
    scope: identity.entity ? all : merge(all, datesAskedFor(args)),
    subject,
    owner: undefined,
    noun,
    path: "",
    prefix: "",
    isListed: false,
  };
}

/** A price on one day does not contradict the price on another. */
function datesAskedFor(args: JsonObject): Ids {
  let dates = NO_IDS;
  for (const written in args) {
    const { key, role } = fieldName(written);
    const date = role === "time" ? comparableId(args[written]) : undefined;
    if (date !== undefined) dates = withId(dates, key, date);
  }
  return dates;
}

/** An object that holds ids starts a record. One that holds none belongs to the record, or the arguments, around it. */
function enter(object: JsonObject, outer: Place, identity: Identity): Place {
  const { entity } = identity;
  const { own, all } = identify(object, outer.noun, identity, outer.scope);
  if (all.length === 0 && outer.owner) return outer;
  const { noun, path, prefix, isListed } = outer;
  const scope = merge(outer.scope, all);
  const subject = own.length > 0 ? own : outer.subject;
  const ids = entity ? scope : subject;
  const isKnown = ids.length > 0 && (!entity || ids.length === entity.length);
  const owner = isKnown ? { ids, scope, noun, facts: new Map() } : undefined;
  if (own.length === 0) return { scope, subject, owner, noun, path, prefix, isListed };
  return { scope, subject, owner, noun, path: "", prefix: "", isListed: false };
}

function beneath(place: Place, written: string, { key }: FieldName): Place {
  const noun = singular(key);
  // `{"order": {…}}` from `get_order` is a wrapper too.
  if (WRAPPERS.has(key) || (place.prefix === "" && noun === place.noun)) return place;
  const { scope, subject, owner, path, prefix, isListed } = place;
  return { scope, subject, owner, noun, path: `${path}${written}.`, prefix: `${prefix}${noun}_`, isListed };
}

/** `{"claim": {"status": …}}` and `{"claim": {"claim_status": …}}` both state `claim_status`. */
function addFact(owner: ResultRecord, place: Place, written: string, name: FieldName, json: Json | undefined): boolean {
  if ((name.role !== "specific" && name.role !== "generic") || hasId(owner.ids, name.key)) return false;
  const { prefix, path, noun, isListed } = place;
  // The nameless items of a user's cart and of their wish list are not statements about the user.
  if (isListed && prefix === "" && !name.key.startsWith(`${noun}_`)) return false;
  const value = comparableValue(json);
  const isGeneric = name.role === "generic" && prefix === "";
  // That is the envelope speaking, not the record.
  if (value === undefined || (isGeneric && (value === "tok" || value === "tsuccess"))) return false;
  // `claim_status` says by itself what it is about, where `postal_code` needs its `billing` or `shipping`.
  const isWhole =
    prefix === "" ||
    name.key.startsWith(prefix) ||
    (!isListed && name.role === "specific" && name.key.endsWith("_status"));
  const key = isWhole ? name.key : prefix + name.key;
  const fact = owner.facts.get(key);
  if (fact && (fact.values.length > MAX_VALUES || fact.values.includes(value))) return false;
  if (fact) fact.values.push(value);
  else owner.facts.set(key, { key, path: path + written, isGeneric, values: [value] });
  return true;
}
