import { sumOverValue } from "../../base/json/walk.ts";
import { attributeMapsOf } from "../../base/model/batch.ts";
import { copyResource, copyScope, type Resource, type Scope, type Value } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import type { Entry } from "../../platform/store/journal.ts";

// Roughly what these take in memory, apart from their text. A few bytes of a record can stand for any of them.
const SPAN_BYTES = 400;
const OBJECT_BYTES = 256;
const MEMBER_BYTES = 48;

export interface DecodedSpans {
  readonly spans: Span[];
  readonly bytes: number;
}

/**
 * Held spans as they were before they were stored, so that releasing them needs no decrypting and decoding. When it is
 * full it takes no more: the oldest spans are the next to be asked for.
 */
export class DecodedCache {
  readonly #entries = new Map<Entry<unknown>, DecodedSpans>();
  readonly #maxBytes: () => number;
  #bytes = 0;

  constructor(maxBytes: () => number) {
    this.#maxBytes = maxBytes;
  }

  /** Readies spans for `add`. Undefined where there is no room, so that they are garbage while their commit is awaited. */
  prepare(spans: Span[], encodedBytes: number): DecodedSpans | undefined {
    // A string in memory may take two bytes for each character.
    const textBytes = 2 * encodedBytes;
    if (!this.#hasRoom(textBytes)) return undefined;
    let bytes = textBytes;
    for (const { attributes } of copyResourcesAndScopes(spans)) bytes += overheadOf(attributes);
    for (const span of spans) bytes += SPAN_BYTES + overheadOf(attributeMapsOf(span));
    return this.#hasRoom(bytes) ? { spans, bytes } : undefined;
  }

  add(entry: Entry<unknown>, decoded: DecodedSpans): void {
    if (!this.#hasRoom(decoded.bytes)) return;
    this.#entries.set(entry, decoded);
    this.#bytes += decoded.bytes;
  }

  /** Each is given out once. Stages change the spans, so a release that is tried again must read the store. */
  take(entry: Entry<unknown>): Span[] | undefined {
    const decoded = this.#entries.get(entry);
    this.#entries.delete(entry);
    this.#bytes -= decoded?.bytes ?? 0;
    return decoded?.spans;
  }

  #hasRoom(bytes: number): boolean {
    return this.#bytes + bytes <= this.#maxBytes();
  }
}

const overheadOf = (value: Value): number =>
  sumOverValue(value, (one, key) => {
    return (typeof one === "object" && one !== null ? OBJECT_BYTES : 0) + (key === undefined ? 0 : MEMBER_BYTES);
  });

/** Spans share their resource and scope with others, whose stages may change those while these wait. Returns the copies. */
function copyResourcesAndScopes(spans: readonly Span[]): (Resource | Scope)[] {
  const [resources, scopes] = [new Map<Resource, Resource>(), new Map<Scope, Scope>()];
  for (const span of spans) {
    const { resource, scope } = span;
    resources.set(resource, (span.resource = resources.get(resource) ?? copyResource(resource)));
    scopes.set(scope, (span.scope = scopes.get(scope) ?? copyScope(scope)));
  }
  return [...resources.values(), ...scopes.values()];
}
