import { isDeepStrictEqual } from "node:util";
import type { Attributed, Resource, Scope, Sourced } from "../../base/model/common.ts";

const MAX_COMPARED = 16;

/** Each held record has its own copy of resource and scope. This merges equal ones, so each is processed and sent once. */
export class SharedOrigins {
  readonly #resources: Resource[] = [];
  readonly #scopes: Scope[] = [];

  share(items: readonly Sourced[]): void {
    // The items of one envelope lie together, so each resource and scope is compared once, however many share it.
    let ownResource: Resource | undefined, resource: Resource | undefined;
    let ownScope: Scope | undefined, scope: Scope | undefined;
    for (const item of items) {
      if (item.resource !== ownResource) resource = known(this.#resources, (ownResource = item.resource), sameResource);
      if (item.scope !== ownScope) scope = known(this.#scopes, (ownScope = item.scope), sameScope);
      item.resource = resource!;
      item.scope = scope!;
    }
  }
}

function known<T>(recent: T[], origin: T, isSame: (a: T, b: T) => boolean): T {
  const equal = recent.find((other) => isSame(other, origin));
  if (equal) return equal;
  if (recent.unshift(origin) > MAX_COMPARED) recent.pop();
  return origin;
}

const sameResource = (a: Resource, b: Resource): boolean =>
  a.schemaUrl === b.schemaUrl &&
  sameAttributes(a, b) &&
  (a.entityRefs.length + b.entityRefs.length === 0 || isDeepStrictEqual(a.entityRefs, b.entityRefs));

const sameScope = (a: Scope, b: Scope): boolean =>
  a.name === b.name && a.version === b.version && a.schemaUrl === b.schemaUrl && sameAttributes(a, b);

function sameAttributes(a: Attributed, b: Attributed): boolean {
  if (a.attributes.size !== b.attributes.size || a.droppedAttributesCount !== b.droppedAttributesCount) return false;
  for (const [key, value] of a.attributes) {
    const other = b.attributes.get(key);
    if (!Object.is(value, other) && !(typeof value === "object" && isDeepStrictEqual(value, other))) return false;
  }
  return true;
}
