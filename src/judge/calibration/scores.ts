import { isJsonObject, type Json } from "../../base/json/json.ts";
import { fieldName } from "../../calls/fields/field-names.ts";
import { FIELD_LIST_ARGUMENTS, FRESHNESS_FIELDS } from "../../calls/fields/vocabulary.ts";
import type { Call } from "../../calls/model/call.ts";
import type { Basis } from "../../sdk/attributes/calibration.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { isEmptyAnswer } from "./empty-answer.ts";
import { findField } from "./find-field.ts";
import { readTimestamp } from "./timestamps.ts";

export interface Score {
  readonly value: number;
  readonly basis: Basis;
}

interface Completeness extends Score {
  readonly missing: readonly string[];
}

interface Currency extends Score {
  readonly ageSeconds?: number;
  readonly horizonSeconds?: number | undefined;
}

/** A score with no basis is undefined. */
export interface Scores {
  readonly completeness: Completeness | undefined;
  readonly currency: Currency | undefined;
  /** The answer is a list with nothing in it. */
  readonly empty: boolean;
  /** Fields were asked for, and the result is text: prose, or JSON that was cut off. */
  readonly unreadable: boolean;
}

/** Each field costs a pass over the result, and the sender writes the list. */
const MAX_REQUESTED_FIELDS = 256;

const SOURCE_ARGUMENT = /(?:^|_)(?:path|file|filename|url|uri|sql|command|cmd|script|table|(?:file|table|tool)_name)$/;
const QUERY = /^\s*(?:select\s|(?:query\b[^{]{0,200})?\{\s*\w)/i;

/** To three decimals, within 0…1. */
export const rounded = (score: number): number => Math.round(Math.min(1, Math.max(0, score)) * 1000) / 1000;

export function scoresOf(call: Call, contract: ToolContract, writes: boolean): Scores {
  const declared = call.hints.fieldsRequested ?? contract.fields;
  const requested = [...new Set(declared ?? (writes ? [] : fieldsInArguments(call)))].slice(0, MAX_REQUESTED_FIELDS);
  const empty = isEmptyAnswer(call, requested);
  const isText = typeof call.result === "string";
  const data = empty ? undefined : call.result;
  return {
    completeness: data === undefined || isText ? undefined : completenessOf(data, requested, declared !== undefined),
    currency: currencyOf(call, contract, data),
    empty,
    unreadable: isText && declared !== undefined && declared.length > 0,
  };
}

/** What the call itself asked for, as in `{"fields": ["id", "plan"]}` or `{"select": "id,plan"}`. */
function fieldsInArguments({ arguments: args }: Call): string[] {
  if (!isJsonObject(args)) return [];
  for (const written in args) {
    if (!FIELD_LIST_ARGUMENTS.has(fieldName(written).key)) continue;
    const value = args[written];
    const list = typeof value === "string" ? value.split(",").map((field) => field.trim()) : value;
    const isField = (field: Json): field is string => typeof field === "string" && /^[\w.]+$/.test(field);
    if (Array.isArray(list) && list.every(isField)) return list;
  }
  return [];
}

/** Whether the call, not the tool, decides the result's shape: it lists fields, or names a file, a page or a query to run. */
export function choosesShape(call: Call): boolean {
  const args = Object.entries(isJsonObject(call.arguments) ? call.arguments : {});
  const isSource = ([key, value]: [string, Json]): boolean =>
    typeof value === "string" && (SOURCE_ARGUMENT.test(fieldName(key).key) || QUERY.test(value));
  return args.some(isSource) || fieldsInArguments(call).length > 0;
}

/** The share of the requested fields that are there. In a list, a field counts by the share of records that have it. */
function completenessOf(result: Json, requested: readonly string[], isDeclared: boolean): Completeness | undefined {
  const shares = requested.map((field) => {
    const values = findField(result, field);
    return values.filter((value) => value !== undefined && value !== null).length / values.length;
  });
  const present = shares.reduce((sum, share) => sum + share, 0);
  // With none of them there, the argument most likely meant something else.
  if (requested.length === 0 || (present === 0 && !isDeclared)) return undefined;
  const missing = requested.filter((_, index) => shares[index]! < 1);
  return { value: rounded(present / requested.length), basis: isDeclared ? "declared" : "inferred", missing };
}

function currencyOf(call: Call, contract: ToolContract, result: Json | undefined): Currency | undefined {
  const { dataAgeSeconds, freshnessHorizonSeconds } = call.hints;
  const horizonMs = freshnessHorizonSeconds === undefined ? contract.horizon : freshnessHorizonSeconds * 1000;
  const horizonSeconds = horizonMs === undefined ? undefined : horizonMs / 1000;
  const ofAge = (ageMs: number, basis: Basis): Currency | undefined => {
    if (horizonMs === undefined) return undefined;
    const value = ageMs <= 0 ? 1 : 1 - ageMs / Math.max(horizonMs, 0);
    return { value: rounded(value), basis, ageSeconds: Math.max(0, Math.round(ageMs / 1000)), horizonSeconds };
  };

  if (dataAgeSeconds !== undefined) return ofAge(dataAgeSeconds * 1000, "declared");
  if (result === undefined) return undefined;
  if (contract.timestamp !== undefined) {
    const oldest = oldestTime(findField(result, contract.timestamp));
    return oldest === undefined
      ? { value: 0, basis: "declared", horizonSeconds }
      : ofAge(call.endMs - oldest, "declared");
  }
  if (horizonMs === undefined) return undefined;
  for (const field of FRESHNESS_FIELDS) {
    const values = findField(result, field).filter((value) => value !== undefined && value !== null);
    if (values.length === 0) continue;
    const oldest = oldestTime(values);
    return oldest === undefined ? undefined : ofAge(call.endMs - oldest, "inferred");
  }
  return undefined;
}

/** A list is as old as its oldest record. Undefined when any time cannot be read. */
function oldestTime(values: readonly (Json | undefined)[]): number | undefined {
  let oldest = Infinity;
  for (const value of values) {
    const time = readTimestamp(value);
    if (time === undefined) return undefined;
    oldest = Math.min(oldest, time);
  }
  return oldest;
}
