import { isJsonObject, type Json } from "./json.ts";

/** A value, and where it is in the JSON that holds it. */
export interface JsonNode {
  readonly value: Json;
  /** The name of the field that holds it. A list's items have the list's name, and the root has "". */
  readonly key: string;
  /** Its place, if it is an item of a list. */
  readonly index: number | undefined;
  readonly parent: JsonNode | undefined;
  /** The root's is 0. */
  readonly depth: number;
}

/** Visits every value in written order, parents first. `skip` leaves out a value's children, and `stop` ends the walk. */
export function walkJson(root: Json | undefined, visit: (node: JsonNode) => "skip" | "stop" | void): void {
  const stopsIn = (node: JsonNode): boolean => {
    const next = visit(node);
    if (next !== undefined) return next === "stop";
    const { value, key } = node;
    const depth = node.depth + 1;
    if (Array.isArray(value))
      return value.some((item, index) => stopsIn({ value: item, key, index, parent: node, depth }));
    return (
      isJsonObject(value) &&
      Object.keys(value).some((name) =>
        stopsIn({ value: value[name]!, key: name, index: undefined, parent: node, depth }),
      )
    );
  };
  if (root !== undefined) stopsIn({ value: root, key: "", index: undefined, parent: undefined, depth: 0 });
}

/** The first value that passes the test, at any depth. */
export function findJson(root: Json | undefined, test: (node: JsonNode) => boolean): JsonNode | undefined {
  let found: JsonNode | undefined;
  walkJson(root, (node) => {
    if (test(node)) found = node;
    return found && "stop";
  });
  return found;
}

/** The field names and list indexes that lead from the root to a value. */
export const pathOf = ({ parent, key, index }: JsonNode): (string | number)[] =>
  parent ? [...pathOf(parent), index ?? key] : [];

/** A copy in which `change` has replaced every value, children first. `key` is as in `JsonNode`. */
export function mapJson(value: Json, change: (value: Json, key: string) => Json, key = ""): Json {
  if (Array.isArray(value)) value = value.map((item) => mapJson(item, change, key));
  else if (isJsonObject(value)) {
    value = Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapJson(item, change, name)]));
  }
  return change(value, key);
}
