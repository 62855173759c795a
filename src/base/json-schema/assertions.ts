import { isJsonObject, stringifyJson, type Json, type JsonObject } from "../json/json.ts";
import { isScrubbed } from "../text/secret-marker.ts";
import { every, holds, type Keyword, type Validity } from "./keyword.ts";
import type { Validation } from "./validate.ts";

type Numeric = number | bigint;

const CHARACTERS_PER_STEP = 4;

const isNumeric = (value: Json): value is Numeric => typeof value === "number" || typeof value === "bigint";
const isInteger = (value: Json): value is Numeric => typeof value === "bigint" || Number.isInteger(value);

const TYPES = new Map<string, (value: Json) => boolean>([
  ["null", (value) => value === null],
  ["boolean", (value) => typeof value === "boolean"],
  ["string", (value) => typeof value === "string"],
  ["number", isNumeric],
  ["integer", isInteger],
  ["array", Array.isArray],
  ["object", isJsonObject],
]);

// Gemini's schemas spell types in capitals, and use OpenAPI's `nullable`.
const type: Keyword = (rule, value, { validation, schema }) => {
  if (value === null && schema.nullable === true) return true;
  let understood = true;
  for (const name of Array.isArray(rule) ? rule : [rule]) {
    validation.spend(1);
    const test = typeof name === "string" && name.length < 8 ? TYPES.get(name.toLowerCase()) : undefined;
    if (test?.(value)) return true;
    understood &&= test !== undefined;
  }
  return understood ? holds(false, "type") : undefined;
};

function canonical(value: Json, validation: Validation): string {
  const text = stringifyJson(value, true);
  validation.spend(1 + text.length / CHARACTERS_PER_STEP);
  return text;
}

interface Choices {
  readonly texts: ReadonlySet<string>;
  readonly scrubbed: boolean;
}

const oneOfValues = (keyword: "enum" | "const"): Keyword => {
  const cache = new WeakMap<JsonObject, Choices>();
  return (rule, value, { validation, schema }) => {
    const values = keyword === "const" ? [rule] : rule;
    if (!Array.isArray(values)) return undefined;
    let choices = cache.get(schema);
    if (!choices) {
      const texts = values.map((choice) => stringifyJson(choice, true));
      cache.set(schema, (choices = { texts: new Set(texts), scrubbed: texts.some(isScrubbed) }));
    }
    const text = canonical(value, validation);
    if (choices.texts.has(text) || (value === null && schema.nullable === true)) return true;
    return choices.scrubbed || isScrubbed(text) ? undefined : holds(false, keyword);
  };
};

const uniqueItems: Keyword = (rule, value, { validation }) => {
  if (rule !== true || !Array.isArray(value)) return true;
  const seen = new Set<string>();
  return every(value, (item) => {
    const text = canonical(item, validation);
    if (seen.has(text)) return isScrubbed(text) ? undefined : holds(false, "uniqueItems");
    seen.add(text);
    return true;
  });
};

const multipleOf: Keyword = (rule, value) => {
  if (!isNumeric(value)) return true;
  if (!isNumeric(rule) || rule <= 0) return undefined;
  if (isInteger(value) && isInteger(rule)) return holds(BigInt(value) % BigInt(rule) === 0n, "multipleOf");
  // 19.99 is a multiple of 0.01, though not in binary.
  const quotient = Number(value) / Number(rule);
  return holds(Math.abs(quotient - Math.round(quotient)) <= Math.abs(quotient) * 4 * Number.EPSILON, "multipleOf");
};

const pattern: Keyword = (rule, value, { validation }) => {
  if (typeof value !== "string") return true;
  const matches = typeof rule === "string" ? validation.matches(rule, value) : undefined;
  return matches === undefined ? undefined : holds(matches, "pattern");
};

export function requireKeys(names: Json, value: JsonObject, validation: Validation, keyword: string): Validity {
  if (!Array.isArray(names)) return undefined;
  return every(names, (name) => {
    validation.spend(1);
    if (typeof name !== "string") return undefined;
    if (Object.hasOwn(value, name)) return true;
    const keys = Object.keys(value);
    validation.spend(keys.length + name.length / CHARACTERS_PER_STEP);
    return isScrubbed(name) || keys.some(isScrubbed) ? undefined : { keyword, path: [name] };
  });
}

/** The quantity that a limit applies to. Null for a value of another type, undefined where scrubbing changed it. */
type Measure = (value: Json, validation: Validation) => Numeric | null | undefined;

const amount: Measure = (value) => (isNumeric(value) ? value : null);
const itemCount: Measure = (value) => (Array.isArray(value) ? value.length : null);

const keyCount: Measure = (value, validation) => {
  if (!isJsonObject(value)) return null;
  const { length } = Object.keys(value);
  validation.spend(length);
  return length;
};

const codePointCount: Measure = (value, validation) => {
  if (typeof value !== "string") return null;
  validation.spend(value.length / CHARACTERS_PER_STEP);
  return isScrubbed(value) ? undefined : value.replace(/[\u{10000}-\u{10ffff}]/gu, ".").length;
};

const atLeast = (found: Numeric, limit: Numeric): boolean => found >= limit;
const atMost = (found: Numeric, limit: Numeric): boolean => found <= limit;

const LIMITS: [keyword: string, measure: Measure, within: typeof atLeast][] = [
  ["minimum", amount, atLeast],
  ["maximum", amount, atMost],
  ["exclusiveMinimum", amount, (found, limit) => found > limit],
  ["exclusiveMaximum", amount, (found, limit) => found < limit],
  ["minLength", codePointCount, atLeast],
  ["maxLength", codePointCount, atMost],
  ["minItems", itemCount, atLeast],
  ["maxItems", itemCount, atMost],
  ["minProperties", keyCount, atLeast],
  ["maxProperties", keyCount, atMost],
];

const limits = LIMITS.map(([keyword, measure, within]): [string, Keyword] => [
  keyword,
  (rule, value, { validation }) => {
    const found = measure(value, validation);
    if (found === null) return true;
    return found !== undefined && isNumeric(rule) ? holds(within(found, rule), keyword) : undefined;
  },
]);

/** The keywords that look at a value directly. `format` is not one: both drafts let it be a mere annotation. */
export const ASSERTIONS: Record<string, Keyword> = {
  type,
  enum: oneOfValues("enum"),
  const: oneOfValues("const"),
  required: (rule, value, { validation }) => !isJsonObject(value) || requireKeys(rule, value, validation, "required"),
  pattern,
  multipleOf,
  uniqueItems,
  ...Object.fromEntries(limits),
};
