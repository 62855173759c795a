import { isJsonObject, type Json, type JsonObject } from "../../base/json/json.ts";
import { walkJson } from "../../base/json/walk.ts";
import { isMapKey } from "../fields/field-names.ts";

/** Objects past this many in one result are not looked into. */
const MAX_OBJECTS = 500;
const MAX_PATH_LENGTH = 96;

/** `text` is any result that is neither an object nor a list. */
export type Form = "object" | "list" | "text";

/** Which fields one result has. A path goes through lists as `items[].price`, and through maps as `users.*.name`. */
export interface ResultShape {
  readonly form: Form;
  /** How many objects are at each path. The result's own is "". */
  readonly objects: ReadonlyMap<string, number>;
  /** In how many of those each field is given and not null, and the types that it has there. */
  readonly fields: ReadonlyMap<string, { given: number; types: Set<string> }>;
  /** The names at the top of an object, in written order, null ones too. */
  readonly layout: readonly string[];
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf(".")));

function typeOf(value: Json): string {
  if (typeof value === "object") return Array.isArray(value) ? "list" : "object";
  return typeof value === "bigint" ? "number" : typeof value;
}

/** `isName` says which keys may be kept. Any other key is data, as is one that the arguments gave. */
export function shapeOf(result: Json, args: Json | undefined, isName: (key: string) => boolean): ResultShape {
  const asked = new Set<Json>();
  walkJson(args, ({ value }) => void asked.add(value));
  const isField = (key: string, value: Json): boolean => isName(key) && !asked.has(key) && !isMapKey(key, value);
  const objects = new Map<string, number>();
  const fields = new Map<string, { given: number; types: Set<string> }>();
  let visited = 0;

  const visit = (node: Json, at: string): void => {
    if (at.length > MAX_PATH_LENGTH) return;
    if (Array.isArray(node)) for (const item of node) visit(item, `${at}[]`);
    // Text beside records in a list counts as a record with no fields, as it does for a contract's `fields`.
    const isItem = at.endsWith("[]") && !Array.isArray(node);
    if (!(isJsonObject(node) || isItem) || ++visited > MAX_OBJECTS) return;
    objects.set(at, (objects.get(at) ?? 0) + 1);
    if (!isJsonObject(node)) return;
    for (const [key, value] of Object.entries(node)) {
      if (value === null) continue;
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

  const layoutOf = (object: JsonObject): string[] => Object.keys(object).filter((key) => isField(key, object[key]!));
  if (isJsonObject(result)) return { form: "object", objects, fields, layout: layoutOf(result) };
  return { form: Array.isArray(result) ? "list" : "text", objects, fields, layout: [] };
}
