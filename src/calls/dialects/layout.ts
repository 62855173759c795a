import type { Attributes } from "../../base/model/common.ts";

const MAX_STEPS = 16_384;
const MAX_KEY_LENGTH = 128;
const INDEX = /\.\d/;

/**
 * The attribute keys of a span. One instrumentation writes the same keys in the same order each time, so the rows of
 * a table that can apply to a span are picked once for its layout, and the rest are never looked up.
 */
export interface Layout {
  readonly before: Layout | undefined;
  readonly stem: string;
  /** Most layouts are only ever followed by one key, and need no map. */
  nextKey: string | undefined;
  next: Layout | undefined;
  others: Map<string, Layout> | undefined;
}

/** What a table may ask of a layout. */
export interface Keys {
  /** False only where the span has no such key. A key that ends in a dot asks for a list flattened under it. */
  readonly mayHave: (key: string) => boolean;
  readonly hasKeyUnder: (namespace: string) => boolean;
}

const newLayout = (before?: Layout, stem = ""): Layout => ({
  before,
  stem,
  nextKey: undefined,
  next: undefined,
  others: undefined,
});

let empty = newLayout();
let steps = 0;

/** The keys of a flattened list, such as `llm.tools.0.name`, count as one: `llm.tools.`. */
function stemOf(key: string): string {
  const index = key.search(INDEX);
  return key.slice(0, index === -1 ? MAX_KEY_LENGTH : Math.min(index + 1, MAX_KEY_LENGTH));
}

const knownAfter = (layout: Layout, key: string): Layout | undefined =>
  key === layout.nextKey ? layout.next : layout.others?.get(key);

function addAfter(layout: Layout, key: string): Layout {
  // A slice would keep all of a long key alive.
  const stem = key.length > MAX_KEY_LENGTH ? structuredClone(stemOf(key)) : stemOf(key);
  let next = layout;
  if (stem !== layout.stem) {
    next = stem === key ? newLayout(layout, stem) : (knownAfter(layout, stem) ?? addAfter(layout, stem));
  }
  if (key.length > MAX_KEY_LENGTH) return next;
  if (layout.next) (layout.others ??= new Map()).set(key, next);
  else [layout.nextKey, layout.next] = [key, next];
  // A sender may make up keys without end.
  if (++steps > MAX_STEPS) [empty, steps] = [newLayout(), 0];
  return next;
}

export function layoutOf(attributes: Attributes): Layout {
  let layout = empty;
  for (const key of attributes.keys()) layout = knownAfter(layout, key) ?? addAfter(layout, key);
  return layout;
}

/** Works something out once for each layout. */
export function perLayout<Plan extends object>(planFor: (keys: Keys) => Plan): (layout: Layout) => Plan {
  const plans = new WeakMap<Layout, Plan>();
  return (layout) => {
    let plan = plans.get(layout);
    if (!plan) plans.set(layout, (plan = planFor(keysOf(layout))));
    return plan;
  };
}

function keysOf(layout: Layout): Keys {
  const stems = new Set<string>();
  for (let at: Layout | undefined = layout; at; at = at.before) stems.add(at.stem);
  return {
    mayHave: (key) => stems.has(stemOf(key)),
    hasKeyUnder: (namespace) => [...stems].some((stem) => stem.startsWith(namespace)),
  };
}
