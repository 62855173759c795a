/**
 * A keyed 53-bit hash that can be extended word by word. Matching hashes up to eight phrases from each word of a call's
 * arguments, and HMACs for those would cost more than the rest of the pipeline. Fingerprints are stored, so the
 * arithmetic must not change. They are never exported.
 */
export class Fingerprint {
  /** How many characters have been added. */
  length = 0;
  #high: number;
  #low: number;

  constructor(high: number, low: number) {
    this.#high = high;
    this.#low = low;
  }

  add(text: string, from = 0, to = text.length): this {
    let high = this.#high;
    let low = this.#low;
    for (let at = from; at < to; at++) {
      const code = text.charCodeAt(at);
      high = Math.imul(high ^ (high >>> 15) ^ code, 0x9e3779b1);
      low = Math.imul(low ^ (low >>> 13) ^ code, 0x85ebca6b);
    }
    this.#high = high;
    this.#low = low;
    this.length += to - from;
    return this;
  }

  /** 30 bits of it. That is enough among a few thousand, and a small integer is much cheaper to index and to store. */
  get short(): number {
    return this.#high >>> 2;
  }

  get value(): number {
    return (this.#high >>> 0) * 2 ** 21 + (this.#low >>> 11);
  }
}

/** Gives the fingerprint of a text, or one to be extended. */
export type Fingerprinter = (text?: string) => Fingerprint;

/** The seeds for each key. They are cached because every trace needs them, and they cost two HMACs. */
const seeds = new WeakMap<object, [high: number, low: number]>();

export function fingerprinter(hash: (text: string) => string): Fingerprinter {
  const seed = (half: string): number => Number.parseInt(hash(`flow ${half}`).slice(0, 8), 16) | 0;
  if (!seeds.has(hash)) seeds.set(hash, [seed("high"), seed("low")]);
  const [high, low] = seeds.get(hash)!;
  return (text = "") => new Fingerprint(high, low).add(text);
}
