// Which records and fields a write can have changed.
import { isJsonObject, type Json } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import {
  CHANGE_WRAPPERS,
  DETAIL_CARRIERS,
  DETAIL_MODIFIERS,
  DETAILS,
  PLAIN_VERBS,
  TRANSITIONS,
  UPDATE_VERBS,
} from "../../calls/fields/details.ts";
import { fieldName, singular, type FieldName } from "../../calls/fields/field-names.ts";
import { CONJUNCTIONS, PLACES, PREPOSITIONS, WRAPPERS } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import { comparableId } from "./comparable.ts";
import { isVerb, ownWordsOf } from "../../calls/profile/verbs.ts";

const MAX_MENTIONS = 256;
const TOKEN = /[\p{L}\p{N}][\p{L}\p{N}_.@-]*/gu;

export interface Mentions {
  readonly values: Set<string>;
  /** The keys of the id fields among them. */
  readonly idKeys: Set<string>;
}

/**
 * The ids that a write may have touched: any short value in its arguments, anything with a digit inside a longer one
 * (a path, SQL), and the ids in its result. A message changes no record by naming it, so a send gives only its id
 * fields. Undefined when it could have touched anything.
 */
export function mentionsOf(call: Call, isSend: boolean): Mentions | undefined {
  const values = new Set<string>();
  const idKeys = new Set<string>();
  const qualifiers: Json[] = [];
  const mention = (value: Json | undefined): boolean => {
    const id = comparableId(value);
    if (id !== undefined) values.add(id);
    return id !== undefined;
  };
  const visit = (node: Json | undefined, written: string, onlyIds: boolean): void => {
    if (node === undefined || values.size + idKeys.size > MAX_MENTIONS) return;
    if (Array.isArray(node)) return node.forEach((item) => visit(item, written, onlyIds));
    if (isJsonObject(node)) return Object.keys(node).forEach((key) => visit(node[key], key, onlyIds));
    const { key, role } = fieldName(written);
    if (role === "id" && mention(node)) idKeys.add(key);
    if (role === "id" || onlyIds) return;
    if (role === "qualifier" && !PLACES.has(key)) return void qualifiers.push(node);
    mention(node);
    if (typeof node !== "string") return;
    for (const [token] of node.matchAll(TOKEN)) {
      if (values.size > MAX_MENTIONS) return;
      if (/\d/.test(token)) mention(token.endsWith(".") ? token.slice(0, -1) : token);
    }
  };
  visit(call.arguments, "", isSend);
  // A refund of one order in euros does not change all that is in euros.
  if (idKeys.size === 0) qualifiers.forEach(mention);
  const namesNothing = values.size === 0 && !isSend;
  visit(call.result, "", true);
  return namesNothing || values.size + idKeys.size > MAX_MENTIONS ? undefined : { values, idKeys };
}

const rowsNaming = (word: string): number[] =>
  DETAILS.flatMap(({ names }, row) => (names.has(word) || names.has(singular(word)) ? [row] : []));

/** The words of a name that say what is set: `order` and `address` for `shop.update_order_address_by_id`. */
const objectOf = memoizeByName((tool): readonly string[] => {
  const words = ownWordsOf(tool);
  // What notifies somebody sends a notification.
  if (words[0] === "notify") return ["notify"];
  const verb = words.findIndex((word) => PLAIN_VERBS.has(word));
  // A second verb may do anything: `add_note_and_close`.
  if (verb === -1 || words.slice(0, verb).some(isVerb) || words.some((word) => CONJUNCTIONS.has(word))) return [];
  const end = words.findIndex((word, at) => at > verb && (PREPOSITIONS.has(word) || word === "to" || word === "on"));
  return words.slice(verb + 1, end === -1 ? undefined : end);
});

/** The keys of the arguments that hold something, less those that only wrap others. */
function keysOf(node: Json | undefined, subject: string): FieldName[] {
  if (!isJsonObject(node)) return [];
  return Object.keys(node).flatMap((written) => {
    const name = fieldName(written);
    const wraps =
      isJsonObject(node[written]) && (WRAPPERS.has(name.key) || CHANGE_WRAPPERS.has(name.key) || name.key === subject);
    return wraps ? keysOf(node[written], subject) : node[written] === null ? [] : [name];
  });
}

/** Whether an argument of a tool that is named for these details can do no more than set them. */
function onlyCarries({ key, words, role }: FieldName, details: readonly number[]): boolean {
  // Beside an address, `state` is a place.
  if (details.some((row) => DETAILS[row]!.follow.has(key))) return true;
  if (words.some((word) => TRANSITIONS.has(word))) return false;
  return (role !== "specific" && role !== "generic") || DETAIL_CARRIERS.has(key);
}

/**
 * The rows of `DETAILS` that a write sets, if it does nothing else. Either its name says so (`add_note`), or it updates
 * one record and is given only details (`update_customer` with a `phone`).
 */
export function detailsSetBy(call: Call): number[] | undefined {
  const object = objectOf(call.name);
  const subject = object[0] ?? "";
  const ownWords = ownWordsOf(call.name);
  const keys = keysOf(call.arguments, subject);
  const rowsOf = (words: readonly string[]): number[] => {
    const last = words.at(-1) === "number" ? words.length - 2 : words.length - 1;
    const isPlain = (word: string): boolean =>
      word === subject || DETAIL_MODIFIERS.has(word) || rowsNaming(word).length > 0;
    const isDetail = rowsNaming(words[last] ?? "").length > 0 && words.slice(0, last).every(isPlain);
    return isDetail ? words.slice(0, last + 1).flatMap(rowsNaming) : [];
  };
  const given = keys.flatMap(({ words }) => rowsOf(words));
  const inName = rowsOf(object);
  const others = keys.filter(({ words }) => rowsOf(words).length === 0);
  const updates = object.length === 1 && ownWords.some((word) => UPDATE_VERBS.has(word));
  if (inName.length > 0) {
    // With an id of its own, a message is a record. And to send an invoice by email is to send the invoice.
    const isRecord = keys.some(({ key }) => key === `${object.at(-1)}_id` || (updates && key === "id"));
    const sendsRecord = ownWords.includes("send") && keys.some(({ key }) => key === `${subject}_id`);
    if (isRecord || sendsRecord || !others.every((key) => onlyCarries(key, inName))) return undefined;
    return [...new Set([...inName, ...given])];
  }
  const namesOneRecord = others.length === 1 && [`${subject}_id`, `${subject}_number`, "id"].includes(others[0]!.key);
  return updates && namesOneRecord && given.length > 0 ? [...new Set(given)] : undefined;
}

/** Whether setting these details can change the field. */
export function followsFrom(details: readonly number[], field: string): boolean {
  const follows = (word: string): boolean =>
    rowsNaming(word).some((row) => details.includes(row)) ||
    details.some((row) => DETAILS[row]!.follow.has(singular(word)));
  return field.split("_").some(follows);
}
