import { isJsonObject, type Json, type JsonObject } from "../json/json.ts";

/** Relative ids need some base to resolve against. Nothing is ever fetched from it, or from anywhere. */
const DOCUMENT_URI = "schema://document/root";
const MAX_URI_LENGTH = 2048;
const HOLDS_SCHEMAS = new Set([
  "allOf",
  "anyOf",
  "oneOf",
  "not",
  "if",
  "then",
  "else",
  "items",
  "prefixItems",
  "additionalItems",
  "unevaluatedItems",
  "contains",
  "additionalProperties",
  "unevaluatedProperties",
  "propertyNames",
]);
const HOLDS_NAMED_SCHEMAS = new Set([
  "properties",
  "patternProperties",
  "dependencies",
  "dependentSchemas",
  "definitions",
  "$defs",
]);

/** The schemas directly inside this one, each with the keys that lead to it. */
export function* subschemasOf(schema: JsonObject): Generator<[path: string[], schema: JsonObject]> {
  for (const [keyword, rule] of Object.entries(schema)) {
    if (HOLDS_SCHEMAS.has(keyword) && isJsonObject(rule)) yield [[keyword], rule];
    const holdsSeveral = Array.isArray(rule) ? HOLDS_SCHEMAS.has(keyword) : HOLDS_NAMED_SCHEMAS.has(keyword);
    if (!holdsSeveral || typeof rule !== "object" || rule === null) continue;
    for (const [key, child] of Object.entries(rule)) if (isJsonObject(child)) yield [[keyword, key], child];
  }
}

function locate(reference: string, base: string): { uri: string; fragment: string } | undefined {
  if (reference.length + base.length > MAX_URI_LENGTH) return undefined;
  try {
    const url = new URL(reference, base);
    const fragment = decodeURIComponent(url.hash.slice(1));
    url.hash = "";
    return { uri: url.href, fragment };
  } catch {
    return undefined;
  }
}

/** The `$ref` targets of one schema. Ids count only inside their own document, so two tools may use the same one. */
export class References {
  /** Null for a name that two subschemas claim. */
  readonly #named = new Map<string, JsonObject | null>();
  readonly #bases = new Map<JsonObject, string>();
  readonly #targets = new Map<JsonObject, Json | undefined>();

  constructor(root: JsonObject) {
    this.#name(`${DOCUMENT_URI}#`, root);
    this.#index(root, DOCUMENT_URI);
  }

  resolve(ref: string, from: JsonObject): Json | undefined {
    if (!this.#targets.has(from)) this.#targets.set(from, this.#find(ref, from));
    return this.#targets.get(from);
  }

  #find(ref: string, from: JsonObject): Json | undefined {
    const place = locate(ref, this.#bases.get(from) ?? DOCUMENT_URI);
    if (!place) return undefined;
    if (!place.fragment.startsWith("/")) return this.#named.get(`${place.uri}#${place.fragment}`) ?? undefined;
    let node: Json | undefined = this.#named.get(`${place.uri}#`);
    for (const token of place.fragment.slice(1).split("/")) {
      const key = token.replaceAll("~1", "/").replaceAll("~0", "~");
      if (typeof node !== "object" || node === null || !Object.hasOwn(node, key)) return undefined;
      node = (node as JsonObject)[key];
    }
    return node;
  }

  #index(node: JsonObject, outerBase: string): void {
    const id = typeof node.$id === "string" ? locate(node.$id, outerBase) : undefined;
    const base = id?.uri ?? outerBase;
    if (id) this.#name(`${base}#${id.fragment}`, node);
    if (typeof node.$anchor === "string") this.#name(`${base}#${node.$anchor}`, node);
    if (node.$ref !== undefined) this.#bases.set(node, base);
    for (const [, child] of subschemasOf(node)) this.#index(child, base);
  }

  #name(name: string, node: JsonObject): void {
    const claimed = this.#named.get(name);
    this.#named.set(name, claimed === undefined || claimed === node ? node : null);
  }
}
