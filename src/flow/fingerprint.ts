import { Polynomial } from "./polynomial.ts";
import { Words, type Hashes } from "./words.ts";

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

type Hash = (text: string) => string;

/**
 * Fast keyed hashes of words. Every word of every payload passes through here, which an HMAC is too slow for. The key
 * picks the bases, so that nobody can write one value to pass for another, and scrambles each hash that is kept, so that
 * none is a sum of its characters. Fingerprints are never exported.
 */
export class Fingerprinter {
  static readonly #byKey = new WeakMap<Hash, Fingerprinter>();

  static for(hash: Hash): Fingerprinter {
    let known = this.#byKey.get(hash);
    if (!known) this.#byKey.set(hash, (known = new Fingerprinter(hash)));
    return known;
  }

  readonly #innerSeed: number;
  readonly #outerSeed: number;
  readonly #hashes: Hashes;

  private constructor(hash: Hash) {
    const seed = (purpose: string): number => Number.parseInt(hash(`flow ${purpose}`).slice(0, 8), 16) | 0;
    this.#innerSeed = seed("inner seed");
    this.#outerSeed = seed("outer seed");
    this.#hashes = { high: new Polynomial(seed("high base")), low: new Polynomial(seed("low base")) };
  }

  /** The result holds only until the next text is read. */
  read(text: string): Words {
    return Words.of(text, this.#hashes);
  }

  joinShortPrints(first: number, second: number): number {
    return print(
      this.#hashes.low.shift(first >>> LENGTH_BITS, second & LENGTH_MASK) + (second >>> LENGTH_BITS),
      first + second,
    );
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
