import { isJsonObject, type Json } from "../../base/json/json.ts";
import { walkJson } from "../../base/json/walk.ts";
import { isMapKey, isPaging } from "../fields/field-names.ts";
import type { LearnedTools } from "./learned-tools.ts";
import { optionsOf, type Options } from "./options.ts";

/** Objects past this many in one result are not looked into. */
const MAX_OBJECTS = 500;
const MAX_PATH_LENGTH = 96;

/** `text` is any result that is neither an object nor a list. */
export type Form = "object" | "list" | "text";

/**
 * Which fields one result has. A path goes through lists as `items[].price`, and through maps as `users.*.name`. A list
 * around the whole result is not in the path, since many servers send a list of one as the item alone.
 */
export interface ResultShape {
  readonly form: Form;
  /** How many objects are at each path. The result's own is "". */
  readonly objects: ReadonlyMap<string, number>;
  /** In how many of those each field is given and not null, and the types that it has there. */
  readonly fields: ReadonlyMap<string, { given: number; types: Set<string> }>;
  /** The names at the top of an object, in written order, null ones too. */
  readonly layout: readonly string[];
  /** How the result was asked for. */
  readonly options: Options;
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf(".")));

function typeOf(value: Json): string {
  if (typeof value === "object") return Array.isArray(value) ? "list" : "object";
  return typeof value === "bigint" ? "number" : typeof value;
}

/** A key that a profile may not keep is data. So is one that the arguments gave, unless it is one of the `known` fields. */
export function shapeOf(
  result: Json,
  args: Json | undefined,
  known: readonly { path: string }[],
  { isName, hash }: LearnedTools,
): ResultShape {
  const asked = new Set<Json>();
  walkJson(args, ({ value }) => void asked.add(value));
  const isAskedFor = (key: string): boolean =>
    asked.has(key) && !known.some(({ path }) => `.${path}`.endsWith(`.${key}`));
  const isField = (key: string, value: Json): boolean => isName(key) && !isAskedFor(key) && !isMapKey(key, value);
  const objects = new Map<string, number>();
  const fields = new Map<string, { given: number; types: Set<string> }>();
  let visited = 0;

  const visit = (node: Json, at: string, isItem = false): void => {
    if (at.length > MAX_PATH_LENGTH) return;
    if (Array.isArray(node)) return node.forEach((item) => visit(item, at && `${at}[]`, true));
    // Text beside records in a list counts as a record with no fields, as it does for a contract's `fields`.
    if (!(isJsonObject(node) || isItem) || ++visited > MAX_OBJECTS) return;
    objects.set(at, (objects.get(at) ?? 0) + 1);
    if (!isJsonObject(node)) return;
    for (const [key, value] of Object.entries(node)) {
      if (value === null || isPaging(key)) continue;
      const isNamed = isField(key, value);
      const path = `${at}${at && "."}${isNamed ? key : "*"}`;
      if (isNamed) {
        const field = fields.get(path) ?? { given: 0, types: new Set() };
        field.given++;
        field.types.add(typeOf(value));
        fields.set(path, field);
      }
      if (typeof value === "object") visit(value, path);
    }
  };
  visit(result, "");

  const top = isJsonObject(result) ? result : {};
  const layout = Object.keys(top).filter((key) => isField(key, top[key]!) && !isPaging(key));
  const form = Array.isArray(result) ? "list" : isJsonObject(result) ? "object" : "text";
  return { form, objects, fields, layout, options: optionsOf(args, isName, hash) };
}
