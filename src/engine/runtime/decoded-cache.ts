import { copyResource, copyScope, type Resource, type Scope } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import type { Entry } from "../../platform/store/journal.ts";

/** What a span's objects take in memory, apart from their text. */
const SPAN_BYTES = 1000;

/** A string in memory may take two bytes for each character. */
const sizeOf = (encodedBytes: number, spans: readonly Span[]): number => 2 * encodedBytes + SPAN_BYTES * spans.length;

/**
 * Held spans as they were before they were stored, so that releasing them needs no decrypting and decoding. When it is
 * full it takes no more: the oldest spans are the next to be asked for.
 */
export class DecodedCache {
  readonly #spans = new Map<Entry<unknown>, Span[]>();
  readonly #maxBytes: () => number;
  #bytes = 0;

  constructor(maxBytes: () => number) {
    this.#maxBytes = maxBytes;
  }

  hasRoom(encodedBytes: number, spans: readonly Span[]): boolean {
    return this.#bytes + sizeOf(encodedBytes, spans) <= this.#maxBytes();
  }

  add(entry: Entry<unknown>, spans: Span[]): void {
    if (!this.hasRoom(entry.bytes, spans)) return;
    this.#spans.set(entry, spans);
    this.#bytes += sizeOf(entry.bytes, spans);
  }

  /** Each is given out once. Stages change the spans, so a release that is tried again must read the store. */
  take(entry: Entry<unknown>): Span[] | undefined {
    const spans = this.#spans.get(entry);
    if (!spans) return undefined;
    this.#spans.delete(entry);
    this.#bytes -= sizeOf(entry.bytes, spans);
    return withOwnOrigins(spans);
  }
}

/** The traces of a request share their resource and scope, which a stage may change while others of them still wait. */
function withOwnOrigins(spans: Span[]): Span[] {
  const [resources, scopes] = [new Map<Resource, Resource>(), new Map<Scope, Scope>()];
  for (const span of spans) {
    const { resource, scope } = span;
    resources.set(resource, (span.resource = resources.get(resource) ?? copyResource(resource)));
    scopes.set(scope, (span.scope = scopes.get(scope) ?? copyScope(scope)));
  }
  return spans;
}
