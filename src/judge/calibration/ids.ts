import type { JsonObject } from "../../base/json/json.ts";
import { fieldName } from "../../calls/fields/field-names.ts";
import { FALLBACK_IDS } from "../../calls/fields/vocabulary.ts";
import { comparableId } from "./comparable.ts";

export interface Id {
  readonly key: string;
  readonly value: string;
}

/** Each key is there once. They are few, so a list is cheaper than a map. */
export type Ids = readonly Id[];

export const NO_IDS: Ids = [];

export function idAt(ids: Ids, key: string): string | undefined {
  for (const id of ids) if (id.key === key) return id.value;
  return undefined;
}

export const hasId = (ids: Ids, key: string): boolean => idAt(ids, key) !== undefined;

const MAX_IDS = 16;
const MAX_SCOPE = 48;

/** In place of the id with that key, or else at the end if there is room. */
export function withId(ids: Ids, key: string, value: string): Ids {
  if (ids.length === 0) return [{ key, value }];
  if (hasId(ids, key)) return ids.map((id) => (id.key === key ? { key, value } : id));
  return ids.length < MAX_IDS ? [...ids, { key, value }] : ids;
}

/** The inner ids, then as many of the outer ones as fit. */
export function merge(outer: Ids, inner: Ids): Ids {
  if (inner.length === 0) return outer;
  let merged: Id[] | undefined;
  for (const id of outer) {
    if (!hasId(inner, id.key) && (merged ??= inner.slice()).length < MAX_SCOPE) merged.push(id);
  }
  return merged ?? inner;
}

/** What the contracts say about ids, as field keys. */
export interface Identity {
  /** This tool's `entity`. */
  readonly entity: readonly string[] | undefined;
  /** Every tool's, so that a tool with no contract can be compared with one whose entity is, say, `email`. */
  readonly declared: ReadonlySet<string>;
}

export interface FoundIds {
  /** They say which record the object is. */
  readonly own: Ids;
  /** Those and the qualifiers. */
  readonly all: Ids;
}

/** `around` holds the ids of the records above the object, and of the arguments. */
export function identify(object: JsonObject, noun: string, { entity, declared }: Identity, around: Ids): FoundIds {
  let own = NO_IDS;
  let qualifiers = NO_IDS;
  let fallback: Id | undefined;
  for (const written in object) {
    const { key, role } = fieldName(written);
    const isId = entity ? entity.includes(key) : role === "id" || (role === "specific" && declared.has(key));
    if (!isId && (entity || (role !== "qualifier" && !FALLBACK_IDS.has(key)))) continue;
    const value = comparableId(object[written]);
    if (value === undefined) continue;
    if (isId) own = withId(own, key, value);
    else if (role === "qualifier") qualifiers = withId(qualifiers, key, value);
    else fallback ??= { key, value };
  }
  if (!entity) own = nameBareId(own, noun, around);
  if (fallback && own.length === 0 && around.length === 0) own = [fallback];
  return { own, all: merge(qualifiers, own) };
}

/** `id` alone says little, as order 7 is not user 7. It becomes `order_id`, and stays `id` too if it is distinctive. */
function nameBareId(ids: Ids, noun: string, around: Ids): Ids {
  const value = idAt(ids, "id");
  if (value === undefined) return ids;
  const kept = /^\d{1,6}$/.test(value) ? ids.filter(({ key }) => key !== "id") : ids;
  // Where `order_id` is something else, this is a part of the order, such as a line.
  const other = idAt(ids, `${noun}_id`) ?? idAt(around, `${noun}_id`) ?? value;
  return merge(kept, [{ key: other === value ? `${noun}_id` : `${noun}_part_id`, value }]);
}
