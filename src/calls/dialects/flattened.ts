import { valueToJson, type Json, type JsonObject } from "../../base/json/json.ts";
import type { Attributes, Value } from "../../base/model/common.ts";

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

/** A list that is spread over the attributes `<prefix>0.…`, `<prefix>1.…` and so on. */
export class FlatList {
  readonly #prefix: string;
  readonly #attributes: Attributes = new Map();

  constructor(prefix: string) {
    this.#prefix = prefix;
  }

  add(key: string, value: Value): void {
    this.#attributes.set(key, value);
  }

  /** The items that follow those of `earlier`, or undefined where this is not that list grown longer. */
  after(earlier: FlatList): Json | undefined {
    let last = -1;
    for (const [key, value] of earlier.#attributes) {
      if (this.#attributes.get(key) !== value) return undefined;
      last = Math.max(last, this.#indexIn(key));
    }
    const added = [...this.#attributes].filter(([key]) => !earlier.#attributes.has(key));
    return added.every(([key]) => this.#indexIn(key) > last) ? this.items(added) : undefined;
  }

  items(attributes: Iterable<[string, Value]> = this.#attributes): Json {
    const root: Tree = new Map();
    for (const [key, value] of attributes) {
      const steps = key.slice(this.#prefix.length).split(".", MAX_DEPTH);
      const leaf = steps.pop() ?? "";
      let tree = root;
      for (const step of steps) {
        let branch = tree.get(step);
        if (!(branch instanceof Map)) tree.set(step, (branch = new Map()));
        tree = branch;
      }
      tree.set(leaf, valueToJson(value));
    }
    return toJson(root);
  }

  #indexIn(key: string): number {
    return parseInt(key.slice(this.#prefix.length));
  }
}

export const isKeyOfItem = (key: string, prefix: string): boolean =>
  key.startsWith(prefix) && /^\d+(?:\.|$)/.test(key.slice(prefix.length));
