import { isJsonObject, type Json, type JsonObject } from "../json/json.ts";
import { isScrubbed } from "../text/secret-marker.ts";
import { requireKeys } from "./assertions.ts";
import { every, holds, isViolation, type Keyword, type Site, type Validity } from "./keyword.ts";

function applyToChild(
  keyword: string,
  schema: Json | undefined,
  key: string | number,
  child: Json,
  site: Site,
): Validity {
  site.visited?.keys.add(key);
  if (schema === false) return { keyword, path: [key] };
  const validity = site.validation.apply(schema, child);
  return isViolation(validity) ? { keyword: validity.keyword, path: [key, ...validity.path] } : validity;
}

function everyProperty(value: Json, { validation }: Site, test: (key: string, child: Json) => Validity): Validity {
  if (!isJsonObject(value)) return true;
  const entries = Object.entries(value);
  validation.spend(entries.length);
  // Nobody knows which rule a scrubbed key would have fallen under.
  return every(entries, ([key, child]) => (isScrubbed(key) ? undefined : test(key, child)));
}

const properties: Keyword = (rule, value, site) => {
  if (!isJsonObject(rule)) return undefined;
  return everyProperty(
    value,
    site,
    (key, child) => !Object.hasOwn(rule, key) || applyToChild("properties", rule[key], key, child, site),
  );
};

const patternProperties: Keyword = (rule, value, site) => {
  if (!isJsonObject(rule)) return undefined;
  return everyProperty(value, site, (key, child) =>
    every(keysOf(rule, site), (pattern) => {
      const matches = site.validation.matches(pattern, key);
      if (matches === undefined && site.visited) site.visited.doubtful = true;
      return matches === false || (matches && applyToChild("patternProperties", rule[pattern], key, child, site));
    }),
  );
};

const additionalProperties: Keyword = (rule, value, site) => {
  const { properties: named = {}, patternProperties: patterns = {} } = site.schema;
  if (!isJsonObject(named) || !isJsonObject(patterns)) return undefined;
  return everyProperty(value, site, (key, child) => {
    if (Object.hasOwn(named, key)) return true;
    const matches = keysOf(patterns, site).map((pattern) => site.validation.matches(pattern, key));
    if (matches.includes(true)) return true;
    return matches.includes(undefined) ? undefined : applyToChild("additionalProperties", rule, key, child, site);
  });
};

function keysOf(rule: JsonObject, { validation }: Site): string[] {
  const keys = Object.keys(rule);
  validation.spend(keys.length);
  return keys;
}

const propertyNames: Keyword = (rule, value, site) =>
  everyProperty(value, site, (key) => {
    const validity = site.validation.apply(rule, key);
    return isViolation(validity) ? { keyword: "propertyNames", path: [key] } : validity;
  });

const dependent =
  (keyword: string): Keyword =>
  (rule, value, site) => {
    if (!isJsonObject(rule)) return undefined;
    return everyProperty(value, site, (key) => {
      if (!Object.hasOwn(rule, key)) return true;
      const consequence = rule[key];
      if (Array.isArray(consequence)) return requireKeys(consequence, value as JsonObject, site.validation, keyword);
      return site.validation.apply(consequence, value, site.visited);
    });
  };

/** Applies a list of schemas by position, or one schema to every item after the first `skipped`. */
function applyToItems(keyword: string, rule: Json, skipped: number, value: Json, site: Site): Validity {
  if (!Array.isArray(value)) return true;
  site.validation.spend(value.length);
  return every(value.entries(), ([index, item]) => {
    if (index < skipped || (Array.isArray(rule) && index >= rule.length)) return true;
    return applyToChild(keyword, Array.isArray(rule) ? rule[index] : rule, index, item, site);
  });
}

const items: Keyword = (rule, value, site) => {
  const { prefixItems } = site.schema;
  const skipped = Array.isArray(prefixItems) && site.validation.knows("prefixItems") ? prefixItems.length : 0;
  return applyToItems("items", rule, skipped, value, site);
};

const additionalItems: Keyword = (rule, value, site) =>
  !Array.isArray(site.schema.items) || applyToItems("additionalItems", rule, site.schema.items.length, value, site);

/** Whether the number of results that hold is between two bounds, whichever way the undecided ones would go. */
function countWithin(results: Validity[], min: number, max: number, keyword: string): Validity {
  const fewest = results.filter((validity) => validity === true).length;
  const most = results.filter((validity) => !isViolation(validity)).length;
  if (most < min || fewest > max) return holds(false, keyword);
  return (fewest >= min && most <= max) || undefined;
}

const contains: Keyword = (rule, value, { validation, schema, visited }) => {
  if (!Array.isArray(value)) return true;
  const { minContains = 1, maxContains = Infinity } = validation.knows("minContains") ? schema : ({} as JsonObject);
  if (typeof minContains !== "number" || typeof maxContains !== "number") return undefined;
  const results = value.map((item, index) => {
    const validity = validation.apply(rule, item);
    if (validity === true) visited?.keys.add(index);
    if (validity === undefined && visited) visited.doubtful = true;
    return validity;
  });
  return countWithin(results, minContains, maxContains, "contains");
};

const branches =
  (keyword: string, max: number): Keyword =>
  (rule, value, { validation, visited }) => {
    if (!Array.isArray(rule)) return undefined;
    const results: Validity[] = [];
    for (const branch of rule) {
      const validity = validation.apply(branch, value, visited);
      if (validity === true && max === Infinity && !visited) return true;
      results.push(validity);
    }
    return countWithin(results, 1, max, keyword);
  };

const conditional: Keyword = (rule, value, { validation, schema, visited }) => {
  const condition = validation.apply(rule, value, visited);
  const { then: whenTrue = true, else: whenFalse = true } = schema;
  if (condition !== undefined) return validation.apply(condition === true ? whenTrue : whenFalse, value, visited);
  return (validation.apply(whenTrue, value) === true && validation.apply(whenFalse, value) === true) || undefined;
};

function applyIfUnvisited(keyword: string, rule: Json, key: string | number, child: Json, site: Site): Validity {
  if (site.visited?.keys.has(key)) return true;
  const validity = applyToChild(keyword, rule, key, child, site);
  return isViolation(validity) && site.visited?.doubtful ? undefined : validity;
}

const undecided: Keyword = (_rule, _value, { validation, visited }) => validation.apply(undefined, null, visited);

/** The keywords that apply subschemas. They run in this order, since the last two depend on all the others. */
export const APPLICATORS: Record<string, Keyword> = {
  $ref: (rule, value, { validation, schema, visited }) =>
    validation.apply(typeof rule === "string" ? validation.resolve(rule, schema) : undefined, value, visited),
  $dynamicRef: undecided,
  $recursiveRef: undecided,
  properties,
  patternProperties,
  additionalProperties,
  propertyNames,
  dependencies: dependent("dependencies"),
  dependentRequired: dependent("dependentRequired"),
  dependentSchemas: dependent("dependentSchemas"),
  prefixItems: (rule, value, site) => applyToItems("prefixItems", rule, 0, value, site),
  items,
  additionalItems,
  contains,
  allOf: (rule, value, { validation, visited }) =>
    Array.isArray(rule) ? every(rule, (branch) => validation.apply(branch, value, visited)) : undefined,
  anyOf: branches("anyOf", Infinity),
  oneOf: branches("oneOf", 1),
  not: (rule, value, { validation }) => countWithin([validation.apply(rule, value)], 0, 0, "not"),
  if: conditional,
  unevaluatedProperties: (rule, value, site) =>
    everyProperty(value, site, (key, child) => applyIfUnvisited("unevaluatedProperties", rule, key, child, site)),
  unevaluatedItems: (rule, value, site) =>
    !Array.isArray(value) ||
    every(value.entries(), ([index, item]) => applyIfUnvisited("unevaluatedItems", rule, index, item, site)),
};
