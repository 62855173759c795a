import { isJsonObject, type Json } from "../../base/json/json.ts";
import { descendJson, walkJson } from "../../base/json/walk.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { isMapKey, isPaging } from "../fields/field-names.ts";
import type { LearnedTools } from "./learned-tools.ts";
import { optionsOf, type ShapeOptions } from "./options.ts";

/** Objects past this many in one result are not looked into. */
const MAX_OBJECTS = 500;
const MAX_PATH_LENGTH = 96;

/** `text` is any result that is neither an object nor a list. */
export type ResultForm = "object" | "list" | "text";

interface GivenField {
  /** In how many objects it is there and not null. */
  given: number;
  readonly types: string[];
}

/**
 * Which fields one result has. A path goes through lists as `items[].price`, and through maps as `users.*.name`. A list
 * around the whole result is not in the path, since many servers send a list of one as the item alone.
 */
export interface ResultShape {
  readonly form: ResultForm;
  /** How many objects are at each path. The result's own is "". */
  readonly objects: ReadonlyMap<string, number>;
  readonly fields: ReadonlyMap<string, GivenField>;
  /** The names at the top of an object, in written order, null ones too. */
  readonly layout: readonly string[];
  /** How the result was asked for. */
  readonly options: ShapeOptions;
}

export const parentOf = memoizeByName((path) => path.slice(0, Math.max(0, path.lastIndexOf("."))));

function typeOf(value: Json): string {
  if (typeof value === "object") return Array.isArray(value) ? "list" : "object";
  return typeof value === "bigint" ? "number" : typeof value;
}

function countField(fields: Map<string, GivenField>, path: string, type: string): void {
  const field = fields.get(path);
  if (!field) return void fields.set(path, { given: 1, types: [type] });
  field.given++;
  if (!field.types.includes(type)) field.types.push(type);
}

/**
 * The fields of one result. A key counts as data, and not as a field, if a profile may not keep it, or if the arguments
 * gave it and it is not `known`.
 */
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
  const objects = new Map<string, number>();
  const fields = new Map<string, GivenField>();
  const layout: string[] = [];
  let visited = 0;

  descendJson(result, "", ({ value, key, index, parent, depth }, above) => {
    let path = above;
    if (parent && index === undefined) {
      if (isPaging(key)) return undefined;
      const isNamed = isName(key) && !isAskedFor(key) && !isMapKey(key, value);
      if (isNamed && depth === 1) layout.push(key);
      if (value === null) return undefined;
      path = `${above}${above && "."}${isNamed ? key : "*"}`;
      if (isNamed) countField(fields, path, typeOf(value));
    }
    if (path.length > MAX_PATH_LENGTH) return undefined;
    if (Array.isArray(value)) return path && `${path}[]`;
    // Text beside records in a list counts as a record with no fields, as it does for a contract's `fields`.
    const isRecord = isJsonObject(value) || index !== undefined;
    if (!isRecord || ++visited > MAX_OBJECTS) return undefined;
    objects.set(path, (objects.get(path) ?? 0) + 1);
    return path;
  });

  const form = Array.isArray(result) ? "list" : isJsonObject(result) ? "object" : "text";
  return { form, objects, fields, layout, options: optionsOf(args, isName, hash) };
}
