import { valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Attributes } from "../../base/model/common.ts";

const MAX_DEPTH = 12;
const INDEX = /^\d+$/;

type Tree = Map<string, Tree | Json>;

/** Branches whose keys are all indexes become lists. */
function toJson(tree: Tree): Json {
  const object: JsonObject = {};
  let isList = true;
  tree.forEach((child, step) => {
    isList &&= INDEX.test(step);
    if (step !== "__proto__") object[step] = child instanceof Map ? toJson(child) : child;
  });
  return isList ? Object.values(object) : object;
}

/** The list that is spread over the keys `<prefix>0.…`, `<prefix>1.…` and so on. */
export function unflatten(attributes: Attributes, prefix: string): Json | undefined {
  const root: Tree = new Map();
  for (const [key, value] of attributes) {
    if (!key.startsWith(prefix)) continue;
    const steps = key.slice(prefix.length).split(".", MAX_DEPTH);
    if (!INDEX.test(steps[0] ?? "")) continue;
    const leaf = steps.pop() ?? "";
    let tree = root;
    for (const step of steps) {
      let branch = tree.get(step);
      if (!(branch instanceof Map)) tree.set(step, (branch = new Map()));
      tree = branch;
    }
    tree.set(leaf, valueToJson(value));
  }
  return root.size > 0 ? toJson(root) : undefined;
}
