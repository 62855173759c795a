import { valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Attributes } from "../../base/model/common.ts";
import { memoizeByName } from "../../base/text/memoize.ts";

const MAX_DEPTH = 12;
const INDEX = /^\d+$/;

type Tree = Map<string, Tree | Json>;

/** `llm.tools.0.tool.name` has the prefix `llm.tools.`, the steps `0` and `tool`, and the leaf `name`. */
const pathOf = memoizeByName((key) => {
  const start = key.search(/\.\d/) + 1;
  const steps = key.slice(start).split(".", MAX_DEPTH);
  return { prefix: key.slice(0, start), leaf: steps.pop() ?? "", steps };
});

const isIndex = memoizeByName((step) => INDEX.test(step));

/** Branches whose keys are all indexes become lists. */
function toJson(tree: Tree): Json {
  const object: JsonObject = {};
  let isList = true;
  tree.forEach((child, step) => {
    isList &&= isIndex(step);
    if (step !== "__proto__") object[step] = child instanceof Map ? toJson(child) : child;
  });
  return isList ? Object.values(object) : object;
}

/** The list that is spread over the keys `<prefix>0.…`, `<prefix>1.…` and so on. */
export function unflatten(attributes: Attributes, prefix: string): Json | undefined {
  const root: Tree = new Map();
  attributes.forEach((value, key) => {
    const path = pathOf(key);
    if (path.prefix !== prefix) return;
    let tree = root;
    for (const step of path.steps) {
      let branch = tree.get(step);
      if (!(branch instanceof Map)) tree.set(step, (branch = new Map()));
      tree = branch;
    }
    tree.set(path.leaf, valueToJson(value));
  });
  return root.size > 0 ? toJson(root) : undefined;
}
