interface Branch<Item, State> {
  readonly item: Item;
  parent?: Branch<Item, State>;
  children?: Branch<Item, State>[];
  isVisited?: boolean;
  state?: State;
}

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
  const branches = items.map((item): Branch<Item, State> => ({ item }));
  const byId = new Map<string, Branch<Item, State>>();
  for (const branch of branches.toReversed()) byId.set(idOf(branch.item), branch);
  for (const branch of branches) {
    branch.parent = byId.get(parentIdOf(branch.item));
    if (branch.parent) (branch.parent.children ??= []).push(branch);
  }
  const walk = (top: Branch<Item, State>): void => {
    const stack = [top];
    for (let branch = stack.pop(); branch; branch = stack.pop()) {
      if (branch.isVisited) continue;
      branch.isVisited = true;
      branch.state = visit(branch.item, branch === top ? undefined : branch.parent?.state);
      if (branch.children) for (const child of branch.children.reverse()) stack.push(child);
    }
  };
  for (const branch of branches) if (!branch.parent) walk(branch);
  for (const branch of branches) if (!branch.isVisited) walk(branch);
}

/** Lists that are consumed from the front. An item that is passed over is gone, so all searches together are linear. */
export class Queues<Item> {
  readonly #lists = new Map<string, { readonly items: Item[]; front: number }>();

  add(key: string, item: Item): void {
    const list = this.#lists.get(key);
    if (list) list.items.push(item);
    else this.#lists.set(key, { items: [item], front: 0 });
  }

  /** The first item under the key that is not spent. */
  front(key: string, isSpent: (item: Item, isLast: boolean) => boolean): Item | undefined {
    const list = this.#lists.get(key);
    if (!list) return undefined;
    const { items } = list;
    while (list.front < items.length && isSpent(items[list.front] as Item, list.front === items.length - 1))
      list.front++;
    return items[list.front];
  }
}
