/** Lists that are consumed from the front. An item that is passed over is gone, so all searches together are linear. */
export class KeyedQueues<Item> {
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
    while (list.front < items.length && isSpent(items[list.front]!, list.front === items.length - 1)) list.front++;
    return items[list.front];
  }
}
