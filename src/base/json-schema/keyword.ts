// What the keywords of a schema are written against.
import type { Json, JsonObject } from "../json/json.ts";
import type { Validation } from "./validate.ts";

export interface Violation {
  /** The schema keyword that the value breaks, such as `required`. */
  readonly keyword: string;
  /** Where in the value, ending in the key itself for a missing or forbidden one. Keys may be content. */
  readonly path: readonly (string | number)[];
}

/** Undefined where it cannot be told: a scrubbed value, a reference to another document, a spent budget. */
export type Validity = true | Violation | undefined;

export const isViolation = (validity: Validity): validity is Violation => typeof validity === "object";

export const holds = (condition: boolean, keyword: string): Validity => condition || { keyword, path: [] };

/** Three-valued "and": one violation decides, else any doubt does. */
export function every<T>(items: Iterable<T>, test: (item: T) => Validity): Validity {
  let result: Validity = true;
  for (const item of items) {
    const validity = test(item);
    if (isViolation(validity)) return validity;
    if (validity === undefined) result = undefined;
  }
  return result;
}

/** The keys or indexes that a schema has dealt with, which `unevaluatedProperties` and `unevaluatedItems` skip. */
export interface Visited {
  readonly keys: Set<string | number>;
  /** A branch that could not be decided may have dealt with more. */
  doubtful: boolean;
}

/** What a keyword is given beside its rule and the value. */
export interface Site {
  readonly validation: Validation;
  readonly schema: JsonObject;
  /** Set only while an `unevaluated…` keyword is waiting for it. */
  readonly visited: Visited | undefined;
}

/** `rule` is the keyword's value in the schema. A malformed rule is undecided. */
export type Keyword = (rule: Json, value: Json, site: Site) => Validity;
