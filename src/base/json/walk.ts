// The one way to go through parsed JSON, or an attribute value, at every depth.
import type { Value } from "../model/common.ts";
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

type Visit = (node: JsonNode) => "skip" | "stop" | void;

/** Visits every value in written order, parents first. `skip` leaves out a value's children, and `stop` ends the walk. */
export function walkJson(root: Json | undefined, visit: Visit): void {
  if (root !== undefined) stopsIn({ value: root, key: "", index: undefined, parent: undefined, depth: 0 }, visit);
}

function stopsIn(parent: JsonNode, visit: Visit): boolean {
  const next = visit(parent);
  if (next !== undefined) return next === "stop";
  const { value } = parent;
  const depth = parent.depth + 1;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      if (stopsIn({ value: value[index]!, key: parent.key, index, parent, depth }, visit)) return true;
    }
  } else if (isJsonObject(value)) {
    for (const key in value) {
      if (stopsIn({ value: value[key]!, key, index: undefined, parent, depth }, visit)) return true;
    }
  }
  return false;
}

/** A walk in which each visit gets what its parent's returned. One that returns nothing leaves out the children. */
export function descendJson<State>(
  root: Json | undefined,
  start: State,
  visit: (node: JsonNode, above: State) => State | undefined,
): void {
  const byDepth: (State | undefined)[] = [start];
  walkJson(root, (node) => {
    byDepth[node.depth + 1] = visit(node, byDepth[node.depth]!);
    return byDepth[node.depth + 1] === undefined ? "skip" : undefined;
  });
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

/** A value whose children, if it has any, have been replaced already. */
type Mapped<Result> = Exclude<Json, object> | Result[] | Record<string, Result>;

/** A copy in which `change` has replaced every value, children first. `node` is the value as it was, and its place. */
export function mapJson<Result = Json>(root: Json, change: (value: Mapped<Result>, node: JsonNode) => Result): Result {
  function map(value: Json, key: string, index?: number, parent?: JsonNode): Result {
    const node = { value, key, index, parent, depth: parent ? parent.depth + 1 : 0 };
    if (typeof value !== "object" || value === null) return change(value, node);
    const children = Array.isArray(value)
      ? value.map((item, at) => map(item, key, at, node))
      : Object.fromEntries(Object.entries(value).map(([name, item]) => [name, map(item, name, undefined, node)]));
    return change(children, node);
  }
  return map(root, "");
}

/** Adds up `measure` over an attribute value and every value inside it. A member comes with its key or its index. */
export function sumOverValue(
  value: Value,
  measure: (value: Value, key: string | number | undefined) => number,
  key?: string | number,
): number {
  let sum = measure(value, key);
  if (Array.isArray(value) || value instanceof Map) {
    value.forEach((member: Value, at: string | number) => (sum += sumOverValue(member, measure, at)));
  }
  return sum;
}
