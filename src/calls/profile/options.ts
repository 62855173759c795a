// The arguments that may decide a result's shape, whatever they are called: `verbose: true`, `format: "csv"`.
import { isJsonObject, type Json } from "../../base/json/json.ts";
import { idKindOf } from "../fields/field-names.ts";

const MAX_OPTIONS = 32;
/** An argument with more values than this is an input, such as a word to search for, and selects no shape. */
const MAX_VALUES = 8;
const KEYWORDS = /^[a-z][a-zA-Z_,.-]{0,127}$/;
const [ABSENT, ANY_VALUE] = ["absent", "given"];

/** A call's arguments by name. A flag or keywords are hashed, and any other value is only noted as given. */
export type ShapeOptions = ReadonlyMap<string, string>;

/** The values with which a tool has given whole results. */
export type LearnedOptions = [name: string, values: string[]][];

export function optionsOf(
  args: Json | undefined,
  isName: (key: string) => boolean,
  hash: (text: string) => string,
): ShapeOptions {
  const options = new Map<string, string>();
  for (const [name, value] of Object.entries(isJsonObject(args) ? args : {})) {
    if (value === null || !isName(name) || idKindOf(name) !== null) continue;
    const words = Array.isArray(value) ? value : [value];
    const text = words.every((word) => typeof word !== "object") ? words.join() : "";
    options.set(name, KEYWORDS.test(text) ? hash(text) : ANY_VALUE);
  }
  return options;
}

/** Whether the tool has given whole results when it was asked in this way. */
export const areUsual = (options: ShapeOptions, learned: LearnedOptions): boolean =>
  learned.every(([name, values]) => values.length > MAX_VALUES || values.includes(options.get(name) ?? ABSENT)) &&
  (learned.length >= MAX_OPTIONS || [...options.keys()].every((name) => learned.some(([known]) => known === name)));

/** `isFirst` says that no earlier call has done without these options. */
export function learnOptions(learned: LearnedOptions, options: ShapeOptions, isFirst: boolean): void {
  for (const name of options.keys()) {
    const isNew = !learned.some(([known]) => known === name);
    if (isNew && learned.length < MAX_OPTIONS) learned.push([name, isFirst ? [] : [ABSENT]]);
  }
  for (const [name, values] of learned) {
    const value = options.get(name) ?? ABSENT;
    if (values.length <= MAX_VALUES && !values.includes(value)) values.push(value);
  }
}
