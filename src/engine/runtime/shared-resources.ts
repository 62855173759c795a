import { isDeepStrictEqual } from "node:util";
import type { Resource, Scope, Sourced } from "../../base/model/common.ts";

const MAX_COMPARED = 16;

/** Each held record has its own copy of its resource and scope. This merges equal ones, so each is processed and sent once. */
export class SharedResources {
  readonly #resource = sharing<Resource>();
  readonly #scope = sharing<Scope>();

  share(items: readonly Sourced[]): void {
    for (const item of items) {
      item.resource = this.#resource(item.resource);
      item.scope = this.#scope(item.scope);
    }
  }
}

/** Makes a function that returns an equal object that it was given recently, or else its argument. */
function sharing<T extends object>(): (own: T) => T {
  const recent: T[] = [];
  // Many items point at one object, which is compared only once.
  const shared = new Map<T, T>();
  return (own) => {
    const known = shared.get(own);
    if (known) return known;
    const equal = recent.find((other) => isDeepStrictEqual(other, own));
    if (!equal) recent.unshift(own);
    if (recent.length > MAX_COMPARED) recent.pop();
    shared.set(own, equal ?? own);
    return equal ?? own;
  };
}
