import type { Source } from "./memory.ts";
import type { Kind } from "./values.ts";

/** Where a value stood in one call's result. */
export interface Origin {
  readonly source: Source;
  readonly field: string;
  readonly kind: Kind;
  readonly spelling: number;
}

const MAX_ORIGINS = 4;
const NO_ORIGINS: readonly Origin[] = [];

/** Whether a later call that returns the same value adds nothing: it is the same tool, saying it again. */
const covers = (first: Source, later: Source): boolean =>
  first.tool === later.tool && first.server === later.server && first.endMs <= later.endMs;

/** What a run knows of one value, by the two halves of its fingerprint. */
export class KnownValue {
  readonly high: number;
  readonly low: number;
  origins = NO_ORIGINS;
  firstSentBy: Source | undefined;
  /** The calls that were noted last with it, so that each lists it once. */
  lastSentBy: Source | undefined;
  lastReturnedBy: Source | undefined;
  /** The next in the table's bucket. */
  next: KnownValue | undefined;

  constructor(high: number, low: number) {
    this.high = high;
    this.low = low;
  }

  noteSent(call: Source): void {
    this.lastSentBy = call;
    if (!this.firstSentBy || call.startMs < this.firstSentBy.startMs) this.firstSentBy = call;
  }

  noteReturned(origin: Origin): void {
    const { origins } = this;
    this.lastReturnedBy = origin.source;
    if (origins.length === 0) this.origins = [origin];
    else if (origins.length < MAX_ORIGINS && !origins.some(({ source }) => covers(source, origin.source))) {
      this.origins = [...origins, origin];
    }
  }
}

type Buckets = (KnownValue | undefined)[];

// oxlint-disable-next-line no-new-array -- `Array.from` takes a hundred times as long
const newBuckets = (count: number): Buckets => new Array<KnownValue | undefined>(count);

/** The values of a run, by their fingerprints. */
export class ValueTable {
  #buckets = newBuckets(16);
  #size = 0;

  find(high: number, low: number): KnownValue | undefined {
    let value = this.#buckets[high & (this.#buckets.length - 1)];
    while (value && (value.high !== high || value.low !== low)) value = value.next;
    return value;
  }

  findOrAdd(high: number, low: number): KnownValue {
    const known = this.find(high, low);
    if (known) return known;
    if (++this.#size * 2 > this.#buckets.length) this.#grow();
    return this.#link(new KnownValue(high, low));
  }

  #link(value: KnownValue): KnownValue {
    const bucket = value.high & (this.#buckets.length - 1);
    value.next = this.#buckets[bucket];
    return (this.#buckets[bucket] = value);
  }

  #grow(): void {
    const old = this.#buckets;
    this.#buckets = newBuckets(old.length * 8);
    for (let value of old) {
      while (value) {
        const { next } = value;
        this.#link(value);
        value = next;
      }
    }
  }
}
