import { groupBy } from "../../base/util/group-by.ts";

/**
 * Visits every item once, a parent before its children, and hands each child what its parent's visit returned. An item
 * whose parent is missing starts a tree, and so does the first item of a cycle. Any depth is safe.
 */
export function descend<Item, State>(
  items: readonly Item[],
  idOf: (item: Item) => string,
  parentIdOf: (item: Item) => string,
  visit: (item: Item, above: State | undefined) => State,
): void {
  const ids = new Set(items.map(idOf));
  const children = groupBy(items, parentIdOf);
  const visited = new Set<Item>();
  const walk = (top: Item): void => {
    const stack: [Item, State?][] = [[top]];
    for (let next = stack.pop(); next; next = stack.pop()) {
      const [item, above] = next;
      if (visited.has(item)) continue;
      visited.add(item);
      const state = visit(item, above);
      for (const child of children.get(idOf(item))?.reverse() ?? []) stack.push([child, state]);
      children.delete(idOf(item));
    }
  };
  for (const item of items) if (!ids.has(parentIdOf(item))) walk(item);
  if (visited.size < items.length) items.forEach(walk);
}
