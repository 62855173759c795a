import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { fieldName, isAside } from "../../calls/fields/field-names.ts";
import { NOT_CURRENT } from "../../calls/fields/vocabulary.ts";

/**
 * The field's value in each record of a result, with undefined for a record that lacks it. The field may be a path
 * (`coverage.plan`, `claims[].status`), in any spelling, and is looked for beneath wrappers and inside lists.
 */
export function findField(result: Json, field: string): (Json | undefined)[] {
  const { whole, steps } = pathsOf(field);
  let found: FoundValues = [];
  if (!search(result, whole, 0, found) && steps) search(result, steps, 0, (found = []));
  return found;
}

type FoundValues = (Json | undefined)[];

/** A name with a dot may be one key, or a path. */
const pathsOf = memoizeByName((field) => {
  const keyOf = (step: string): string => fieldName(step.replace(/\[\d+\]/, "")).key;
  const steps = field.includes(".") ? field.split(".").map(keyOf).filter(Boolean) : undefined;
  return { whole: [fieldName(field).key], steps };
});

/** Adds at least one value to `found`, and tells whether any of them is there. */
function search(node: Json | undefined, path: readonly string[], depth: number, found: FoundValues): boolean {
  if (depth === path.length) {
    found.push(node);
    return node !== undefined;
  }
  if (Array.isArray(node) && node.length > 0) {
    let isThere = false;
    for (const item of node) isThere = search(item, path, depth, found) || isThere;
    return isThere;
  }
  if (isJsonObject(node)) {
    const direct = inAnySpelling(node, path[depth]!);
    if (direct !== undefined) return search(direct, path, depth + 1, found);
    // What is beside the answer comes last. It may still hold the field: a timestamp in `meta`, or a list of `messages`.
    const { length } = found;
    for (const beside of [false, true]) {
      for (const [written, child] of Object.entries(node)) {
        if (typeof child !== "object" || child === null) continue;
        const name = fieldName(written);
        if (isAside(name) !== beside || (beside && name.words.some((word) => NOT_CURRENT.has(word)))) continue;
        if (search(child, path, depth, found)) return true;
        found.length = length;
      }
    }
  }
  found.push(undefined);
  return false;
}

function inAnySpelling(object: JsonObject, key: string): Json | undefined {
  if (Object.hasOwn(object, key)) return object[key];
  for (const written in object) if (fieldName(written).key === key) return object[written];
  return undefined;
}
