// On the wire, items are nested under resource and scope. In the model they are flat and point at both.
import type { Item } from "../model/batch.ts";
import type { Resource, Scope } from "../model/common.ts";

export type ScopeEnvelope = { scope: Scope; items: Item[]; schemaUrl: string };
export type ResourceEnvelope = { resource: Resource; scopes: ScopeEnvelope[]; schemaUrl: string };
export type RequestEnvelope = { resources: ResourceEnvelope[] };

export function unwrap(request: RequestEnvelope): Item[] {
  const flat: Item[] = [];
  for (const { resource, scopes, schemaUrl } of request.resources) {
    resource.schemaUrl = schemaUrl;
    for (const { scope, items, schemaUrl: scopeSchemaUrl } of scopes) {
      scope.schemaUrl = scopeSchemaUrl;
      for (const item of items) {
        item.resource = resource;
        item.scope = scope;
        flat.push(item);
      }
    }
  }
  return flat;
}

export function wrap(items: readonly Item[]): RequestEnvelope {
  const byResource = new Map<Resource, Map<Scope, ScopeEnvelope>>();
  for (const item of items) {
    const { resource, scope } = item;
    let byScope = byResource.get(resource);
    if (!byScope) byResource.set(resource, (byScope = new Map()));
    const envelope = byScope.get(scope);
    if (envelope) envelope.items.push(item);
    else byScope.set(scope, { scope, items: [item], schemaUrl: scope.schemaUrl });
  }
  return {
    resources: Array.from(byResource, ([resource, byScope]) => ({
      resource,
      scopes: [...byScope.values()],
      schemaUrl: resource.schemaUrl,
    })),
  };
}
