// Reads a result as records: what it states, and of what. From `get_order({"order_id": 7})`, the result
// `{"total": 9, "items": [{"sku": "A", "price": 9}]}` is two records. Order 7 has `total` and `item_price`, and item A
// has `price`.
import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { descendJson, type JsonNode } from "../../base/json/walk.ts";
import { fieldName, isAside, nounOf, singular } from "../../calls/fields/field-names.ts";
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
  type RecordId,
  type RecordIdentity,
} from "./identity.ts";
import {
  changed,
  inField,
  inList,
  isQualifier,
  MAX_SCOPE,
  wholeResult,
  withQualifiers,
  type FactOwner,
  type ResultPosition,
  type ResultRecord,
} from "./positions.ts";

/** Objects and values read from one result. */
const MAX_READ = 8000;
const MAX_FACTS_PER_RECORD = 256;

/** `isCut` says that the result held more than is read. */
export function recordsOf(call: Call, declared: DeclaredIds): { records: ResultRecord[]; isCut: boolean } {
  const reader = new RecordReader(declared);
  descendJson(call.result, reader.start(call), (node, outer) => reader.visit(node, outer));
  return { records: [...reader.records.values()], isCut: reader.isCut };
}

/** Whether the object here is the result's one record: it is in no list, and only wrappers are around it. */
const isAnswer = ({ isOutermost, isListed }: ResultPosition): boolean => isOutermost && !isListed;

/** Whether an object with these ids is another record of the owner's kind, as a parent order is to an order. */
const isAnother = ({ record }: FactOwner, own: readonly RecordId[]): boolean =>
  record.identity.ids.some(({ key, value }) => own.some((id) => id.key === key && id.value !== value));

class RecordReader {
  readonly records = new Map<string, ResultRecord>();
  isCut = false;
  readonly #declared: DeclaredIds;
  #read = 0;

  constructor(declared: DeclaredIds) {
    this.#declared = declared;
  }

  /** The position of the whole result, whose values belong to the record that the call asked for. */
  start(call: Call): ResultPosition {
    const args = isJsonObject(call.arguments) ? call.arguments : {};
    const noun = nounOf(call.name);
    const ids = idsOf(args, noun, [], this.#declared);
    const isQuestion = (key: string): boolean =>
      fieldName(key).role !== "noise" && key !== "fields" && !ids.some(({ field }) => field === key);
    const position = wholeResult(noun, ids, withQualifiers(new Map(), args, isQuestion));
    const owners = this.#identitiesAskedFor(args, call.result, position).map((identity) =>
      this.#ownerFor(identity, position),
    );
    return changed(position, { owners });
  }

  /** Notes a value as a fact. For an object or a list, returns the position of what it holds. */
  visit({ value, key, index, parent }: JsonNode, outer: ResultPosition): ResultPosition | undefined {
    const isField = parent !== undefined && index === undefined;
    if (isField && typeof value !== "object") this.#addFact(key, value, outer);
    if (typeof value !== "object" || value === null || (isField && isAside(fieldName(key)))) return undefined;
    const position = isField ? inField(outer, key, value) : outer;
    if (Array.isArray(value)) return inList(position);
    return this.#isFull() ? undefined : this.#inObject(value, position);
  }

  #isFull(): boolean {
    this.isCut ||= this.#read >= MAX_READ;
    return ++this.#read > MAX_READ;
  }

  /**
   * The record that the call asked for: by a contract, by the ids in the arguments, or else by their one other value.
   */
  #identitiesAskedFor(
    args: JsonObject,
    result: Json | undefined,
    { noun, ids, qualifiers }: ResultPosition,
  ): RecordIdentity[] {
    const declared = declaredIdentities(ids, [], this.#declared);
    if (declared.length > 0) return declared;
    const [other, another] = [...qualifiers].filter(([key]) => !isQualifier(key) && fieldName(key).role !== "time");
    if (ids.length > 0) {
      // Another argument may pick out something narrower, such as one item of a warehouse.
      const echoed = other && isJsonObject(result) ? idsOf(result, noun, [], this.#declared) : [];
      const isSure = !other || ids.every(({ value }) => echoed.some((id) => id.value === value));
      return [{ ids, standing: isSure ? "inferred" : "possible" }];
    }
    if (!other || another) return [];
    const [key, value] = other;
    const written = Object.keys(args).find((one) => fieldName(one).key === key)!;
    return [{ ids: [{ field: key, key, value, written }], standing: "possible" }];
  }

  /** What names an object: a contract, the id that is its key or is named for it, or else all of its ids. */
  #identitiesOf(own: readonly RecordId[], keyId: string | undefined, outer: ResultPosition): RecordIdentity[] {
    const declared = declaredIdentities(own, outer.ids, this.#declared);
    if (declared.length > 0) return declared;
    const id = own.find(({ value }) => value === keyId) ?? namingId(own, [outer.noun, singular(outer.key)]);
    if (id) return [{ ids: [id], standing: "inferred" }];
    // In the answer to a call for one record, any other id refers to another record, as an order's `user_id` does.
    const isAskedFor = isAnswer(outer) && outer.owners.some(({ record }) => record.identity.standing !== "possible");
    return isAskedFor ? [] : jointIdentities(own, this.#declared);
  }

  /** An object with ids is a record. Its fields are facts of it, and of the records that it is a part of. */
  #inObject(object: JsonObject, outer: ResultPosition): ResultPosition {
    const own = idsOf(object, outer.noun, outer.ids, this.#declared);
    const keyId = outer.isKeyed ? comparableId(outer.key) : undefined;
    if (keyId && !own.some(({ value }) => value === keyId)) own.push(withKind(keyId, outer.noun, outer.ids));
    const qualifiers = withQualifiers(outer.qualifiers, object, isQualifier);
    if (own.length === 0) return changed(outer, { hasIds: false, qualifiers });

    const ids = [...own, ...outer.ids.filter(({ key }) => !own.some((id) => id.key === key))].slice(0, MAX_SCOPE);
    const position = changed(outer, { ids, hasIds: true, qualifiers });
    const owners = this.#identitiesOf(own, keyId, outer).map((identity) => this.#ownerFor(identity, position));
    // The answer tells more of the record that was asked for. Any other object is a part of those around it.
    if (isAnswer(outer)) for (const { record } of outer.owners) Object.assign(record, { ids, qualifiers });
    const part = isAnswer(outer) ? undefined : owners[0]?.record.id;
    const around = outer.owners
      .filter((owner) => !isAnother(owner, own) && !owners.some(({ record }) => record === owner.record))
      .map((owner) => changed(owner, { part: part ?? owner.part }));
    return changed(position, { owners: [...owners, ...around] });
  }

  #ownerFor(identity: RecordIdentity, { at, ids, qualifiers, isOutermost }: ResultPosition): FactOwner {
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

  #addFact(written: string, json: Json, { owners, ids }: ResultPosition): void {
    if (owners.length === 0) return;
    const { key, role } = fieldName(written);
    const statesSomething = (role === "specific" || role === "generic") && !ids.some(({ field }) => field === key);
    const value = statesSomething ? comparableValue(json) : undefined;
    if (value === undefined) return;
    for (const { record, path, prefix, part } of owners) {
      const isGeneric = role === "generic" && prefix === "";
      // `"status": "ok"` is about the request, and not about the record.
      if ((isGeneric && (value === "tok" || value === "tsuccess")) || this.#isFull()) continue;
      // `claim_status` says by itself what it is about, where `postal_code` needs its `billing` or `shipping`.
      const name = key.startsWith(prefix) || (role === "specific" && key.endsWith("_status")) ? key : prefix + key;
      const stated = record.facts.get(name);
      if (stated === undefined && record.facts.size >= MAX_FACTS_PER_RECORD) this.isCut = true;
      else if (stated === undefined)
        record.facts.set(name, { path: path + written, written: json, value, isGeneric, part });
      else if (stated?.value !== value) record.facts.set(name, null);
    }
  }
}
