// Which record an object of a result, or a call's arguments, is about.
import type { JsonObject } from "../../base/json/json.ts";
import { fieldName, idKindOf, type FieldName } from "../../calls/fields/field-names.ts";
import { FALLBACK_IDS } from "../../calls/fields/vocabulary.ts";
import { comparableId } from "./comparable.ts";

const MAX_IDS = 16;
/** Every table has a row 7, so a short number identifies nothing unless its kind is known too. */
const SHORT_NUMBER = /^\d{1,6}$/;

export interface RecordId {
  /** The field's name in snake_case. */
  readonly field: string;
  /** The same, but a bare `id` takes its kind from where it stands: `order_id`. */
  readonly key: string;
  readonly value: string;
  /** As the payload spells the field. */
  readonly written: string;
}

export interface RecordIdentity {
  readonly ids: readonly RecordId[];
  /** `declared`: a contract's `entity`. `possible`: only learned agreement can show that these ids name the record. */
  readonly standing: "declared" | "inferred" | "possible";
}

/** What the contracts say about ids, as field keys. */
export interface DeclaredIds {
  /** This tool's kinds of record. */
  readonly entities: readonly (readonly string[])[];
  /** Every tool's id fields, so that a tool with no contract can be compared with one whose entity is, say, `plate`. */
  readonly fields: ReadonlySet<string>;
}

/** The object's id fields. `noun` is the kind of record expected there, and `outer` the ids of what holds it. */
export function idsOf(object: JsonObject, noun: string, outer: readonly RecordId[], declared: DeclaredIds): RecordId[] {
  const withName = (isId: (name: FieldName, written: string) => boolean): RecordId[] => {
    const ids: RecordId[] = [];
    for (const written of Object.keys(object)) {
      const name = fieldName(written);
      const value = isId(name, written) ? comparableId(object[written]) : undefined;
      if (value !== undefined) ids.push({ field: name.key, key: name.key, value, written });
    }
    return ids;
  };
  const isOwnEntity = (field: string): boolean => declared.entities.some((fields) => fields.includes(field));
  let ids = withName(({ key: field, role }, written) => {
    if (isOwnEntity(field)) return true;
    return (
      role !== "qualifier" && (idKindOf(written) === "record" || (role === "specific" && declared.fields.has(field)))
    );
  });
  if (ids.length + outer.length === 0) ids = withName(({ key }) => FALLBACK_IDS.has(key)).slice(0, 1);
  return ids.slice(0, MAX_IDS).map((id) => (id.field === "id" ? withKind(id.value, noun, [...ids, ...outer]) : id));
}

/**
 * Gives a field named just `id` its kind. Beside another `order_id`, it is the id of a part, such as an order's line.
 */
export function withKind(value: string, noun: string, others: readonly RecordId[]): RecordId {
  const isPart = others.some((other) => other.key === `${noun}_id` && other.value !== value);
  return { field: "id", key: isPart ? `${noun}_part_id` : `${noun}_id`, value, written: "id" };
}

/** The contract's kinds of record that these ids complete. Part of a compound id may stand further out. */
export function declaredIdentities(
  own: readonly RecordId[],
  outer: readonly RecordId[],
  { entities }: DeclaredIds,
): RecordIdentity[] {
  const all = [...own, ...outer];
  return entities
    .filter((fields) => own.some(({ field }) => fields.includes(field)))
    .map((fields) => fields.map((field) => all.find((id) => id.field === field)))
    .filter((ids): ids is RecordId[] => !ids.includes(undefined))
    .map((ids) => ({ ids, standing: "declared" }));
}

/** The id that is named for the record, as `order_number` is in an order, and `user_id` is not. */
export const namingId = (ids: readonly RecordId[], nouns: readonly string[]): RecordId | undefined =>
  ids.find(({ field }) => nouns.some((noun) => `_${noun}`.endsWith(`_${field.replace(/_[^_]+$/, "")}`))) ??
  ids.find(({ field }) => field === "id");

/** Where no one id is the record's own, all of them name it together, and each alone is a `possible` identity. */
export function jointIdentities(ids: readonly RecordId[], declared: DeclaredIds): RecordIdentity[] {
  const alone = ids.length > 1 && ids.length <= 3 ? ids : [];
  const each = alone.map((id): RecordIdentity => ({
    ids: [id],
    standing: declared.fields.has(id.field) ? "inferred" : "possible",
  }));
  return [{ ids, standing: "inferred" }, ...each];
}

/**
 * The lists of id names under which the record is known. Two records with equal id values are one if they share a list.
 */
export function kindsOf({ ids, standing }: RecordIdentity, isOutermost: boolean): string[][] {
  const bare = ids.find(({ field }) => field === "id");
  const mayStayBare = bare && (!SHORT_NUMBER.test(bare.value) || (standing === "declared" && isOutermost));
  const keys = ids.map(({ key }) => key);
  return mayStayBare ? [keys, ids.map(({ field }) => field)] : [keys];
}
