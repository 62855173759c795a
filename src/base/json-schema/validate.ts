import { isJsonObject, type Json, type JsonObject } from "../json/json.ts";
import { walkJson } from "../json/walk.ts";
import { isMarker, isScrubbed } from "../text/secret-marker.ts";
import { APPLICATORS } from "./applicators.ts";
import { ASSERTIONS } from "./assertions.ts";
import { every, holds, type Keyword, type Validity, type Visited } from "./keyword.ts";
import { compilePattern, compileSteps } from "./patterns.ts";
import { References } from "./references.ts";

// Thousands of small calls may share one costly schema, so a check may cost little more than its span does anyway: the
// budget grows with the value alone, and patterns are compiled on a budget that all checks of the schema share.
const BASE_STEPS = 2500;
const COMPILE_STEPS_PER_SCHEMA = 100_000;
const STEPS_PER_NODE = 100;
const STEPS_PER_CHARACTER = 4;
const MAX_STEPS = 5_000_000;
const MAX_DEPTH = 256;
const PATTERN_WORK_PER_STEP = 4;

const KEYWORDS = Object.entries({ ...ASSERTIONS, ...APPLICATORS });
const AFTER_DRAFT_07 = new Set([
  "prefixItems",
  "minContains",
  "dependentRequired",
  "dependentSchemas",
  "unevaluatedProperties",
  "unevaluatedItems",
]);

/** MCP defaults to 2020-12 and `gen_ai` to draft-07, so a schema that names neither may use the keywords of both. */
export function draftOf({ $schema }: JsonObject): "draft-07" | "2020-12" | "either" | undefined {
  if ($schema === undefined) return "either";
  if (typeof $schema !== "string") return undefined;
  if (/^https?:\/\/json-schema\.org\/draft-07\/schema#?$/.test($schema)) return "draft-07";
  return /^https?:\/\/json-schema\.org\/draft\/2020-12\/schema#?$/.test($schema) ? "2020-12" : undefined;
}

/** What all checks against one schema share. */
interface Document {
  references?: References;
  readonly patterns: Set<string>;
  compileSteps: number;
}

const documents = new WeakMap<JsonObject, Document>();
const keywordsBySchema = new WeakMap<JsonObject, [string, Keyword][]>();

function keywordsOf(schema: JsonObject): [string, Keyword][] {
  let keywords = keywordsBySchema.get(schema);
  if (!keywords) keywordsBySchema.set(schema, (keywords = KEYWORDS.filter(([name]) => schema[name] !== undefined)));
  return keywords;
}

function stepsFor(value: Json): number {
  let steps = BASE_STEPS;
  walkJson(value, ({ value: child }) => {
    steps += STEPS_PER_NODE + (typeof child === "string" ? child.length * STEPS_PER_CHARACTER : 0);
  });
  return Math.min(steps, MAX_STEPS);
}

const OUT_OF_BUDGET = new Error("The validation is over its budget.");

/** One validation in progress. */
export class Validation {
  readonly #root: JsonObject;
  readonly #isDraft07: boolean;
  readonly #document: Document;
  #steps: number;
  #depth = 0;

  constructor(root: JsonObject, isDraft07: boolean, steps: number) {
    this.#root = root;
    this.#document = documents.get(root) ?? { patterns: new Set(), compileSteps: COMPILE_STEPS_PER_SCHEMA };
    documents.set(root, this.#document);
    this.#isDraft07 = isDraft07;
    this.#steps = steps;
  }

  /** Ends the whole validation, undecided, once its budget is used up. A step is about one keyword's work. */
  spend(steps: number): void {
    this.#steps -= steps;
    if (this.#steps < 0) throw OUT_OF_BUDGET;
  }

  /** Whether the schema's draft has this keyword. */
  knows(keyword: string): boolean {
    return !this.#isDraft07 || !AFTER_DRAFT_07.has(keyword);
  }

  /** Applies a subschema to a value. What it dealt with is added to `outer` if it holds. */
  apply(schema: Json | undefined, value: Json, outer?: Visited): Validity {
    this.spend(1);
    if (typeof schema === "boolean") return holds(schema, "false");
    // A marker may stand for a number or a whole object, so not even its type is known.
    const validity =
      isJsonObject(schema) && !(typeof value === "string" && isMarker(value))
        ? this.#applyKeywords(schema, value, outer)
        : undefined;
    if (validity === undefined && outer) outer.doubtful = true;
    return validity;
  }

  #applyKeywords(schema: JsonObject, value: Json, outer: Visited | undefined): Validity {
    if (++this.#depth > MAX_DEPTH) throw OUT_OF_BUDGET;
    const tracks = outer || schema.unevaluatedProperties !== undefined || schema.unevaluatedItems !== undefined;
    const visited: Visited | undefined = tracks ? { keys: new Set(), doubtful: false } : undefined;
    const site = { validation: this, schema, visited };
    const onlyRef = this.#isDraft07 && schema.$ref !== undefined;
    const validity = every(keywordsOf(schema), ([name, keyword]) => {
      this.spend(1);
      return (onlyRef && name !== "$ref") || !this.knows(name) || keyword(schema[name] ?? null, value, site);
    });
    if (visited) this.spend(visited.keys.size);
    if (validity === true && outer && visited) {
      for (const key of visited.keys) outer.keys.add(key);
      outer.doubtful ||= visited.doubtful;
    }
    this.#depth--;
    return validity;
  }

  /** The target of a `$ref` written in `from`, where this document has it. */
  resolve(ref: string, from: JsonObject): Json | undefined {
    return (this.#document.references ??= new References(this.#root)).resolve(ref, from);
  }

  /** Undefined for a pattern that cannot run in linear time. */
  matches(source: string, text: string): boolean | undefined {
    this.spend(1 + (source.length + text.length) / 16);
    if (isScrubbed(source) || isScrubbed(text)) return undefined;
    const document = this.#document;
    if (!document.patterns.has(source)) {
      if (compileSteps(source) > document.compileSteps) return undefined;
      document.compileSteps -= compileSteps(source);
      document.patterns.add(source);
    }
    const pattern = compilePattern(source);
    if (!pattern) return undefined;
    this.spend((pattern.size * text.length) / PATTERN_WORK_PER_STEP);
    return pattern.test(text);
  }
}

/**
 * Validates against JSON Schema draft-07 or 2020-12. Schemas come from spans, so they are interpreted under a budget
 * and never turned into code, and the answer has a third value for what cannot be told.
 */
export function validate(schema: JsonObject, value: Json): Validity {
  const draft = draftOf(schema);
  if (draft === undefined) return undefined;
  try {
    return new Validation(schema, draft === "draft-07", stepsFor(value)).apply(schema, value);
  } catch (error) {
    if (error === OUT_OF_BUDGET) return undefined;
    throw error;
  }
}
