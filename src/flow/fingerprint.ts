import { LOW_HASH, type Words } from "./words.ts";

const MIXER = 0x9e3779b1;
/** Multiplying by it undoes `MIXER`. */
const UNMIXER = 0x0e8b2f51;
const fold = (bits: number): number => bits ^ (bits >>> 16);

const LENGTH_BITS = 6;
const LENGTH_MASK = 2 ** LENGTH_BITS - 1;
/** The print of a longer word cannot be joined to the one before it. */
export const MAX_JOINED_LENGTH = LENGTH_MASK;

const print = (hash: number, length: number): number => (hash << LENGTH_BITS) | (length & LENGTH_MASK);

/** A 32-bit fingerprint that includes the length, so that a pair's follows from those of its words. */
export const shortPrintOf = (words: Words, from: number, to: number): number =>
  print(words.low(from, to), words.length(from, to));

export const joinShortPrints = (first: number, second: number): number =>
  print(LOW_HASH.shift(first >>> LENGTH_BITS, second & LENGTH_MASK) + (second >>> LENGTH_BITS), first + second);

type Hash = (text: string) => string;

/**
 * Makes the hashes of `Words` depend on the key before they are kept. Every word of every payload passes through here,
 * which an HMAC is too slow for. Fingerprints are never exported.
 */
export class Fingerprinter {
  static readonly #byKey = new WeakMap<Hash, Fingerprinter>();

  static for(hash: Hash): Fingerprinter {
    let known = this.#byKey.get(hash);
    if (!known) this.#byKey.set(hash, (known = new Fingerprinter(hash("flow fingerprints"))));
    return known;
  }

  readonly #innerSeed: number;
  readonly #outerSeed: number;

  /** `seed` is 16 hex digits. */
  private constructor(seed: string) {
    this.#innerSeed = Number.parseInt(seed.slice(0, 8), 16) | 0;
    this.#outerSeed = Number.parseInt(seed.slice(8), 16) | 0;
  }

  scramble(bits: number): number {
    return fold(Math.imul(fold(Math.imul(bits ^ this.#innerSeed, MIXER)) ^ this.#outerSeed, MIXER));
  }

  unscramble(bits: number): number {
    return Math.imul(fold(Math.imul(fold(bits), UNMIXER) ^ this.#outerSeed), UNMIXER) ^ this.#innerSeed;
  }

  /** Half of a value's fingerprint. */
  high(words: Words, from: number, to: number): number {
    return this.scramble(words.high(from, to));
  }

  low(words: Words, from: number, to: number): number {
    return this.scramble(words.low(from, to));
  }

  /** Of the exact spelling, which tells a copy from a reformatted value. */
  spelling(words: Words, from: number, to: number): number {
    const { codes } = words;
    const end = words.end(to - 1);
    let position = words.start(from);
    let mixed = 0;
    for (; position + 1 < end; position += 2) {
      mixed = Math.imul(fold(mixed) ^ (codes[position]! | (codes[position + 1]! << 16)), MIXER);
    }
    return this.scramble(position < end ? mixed ^ codes[position]! : mixed);
  }
}
