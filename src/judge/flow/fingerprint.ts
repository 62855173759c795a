import { lowerCaseOf } from "./characters.ts";
import { Polynomial } from "./polynomial.ts";
import { Words } from "./words.ts";

/** The two halves of a 64-bit hash of words, blind to letter case and to where one word ends. */
export interface Fingerprint {
  readonly high: number;
  readonly low: number;
}

const stepHigh = (high: number, code: number): number => Math.imul(high ^ (high >>> 15) ^ code, 0x9e3779b1);
const stepLow = (low: number, code: number): number => Math.imul(low ^ (low >>> 13) ^ code, 0x85ebca6b);

type Hash = (text: string) => string;

/**
 * Fast hashes of words. Every word of every payload passes through here, which an HMAC is too slow for. They are seeded
 * from the key, and are never exported.
 */
export class Fingerprinter {
  static readonly #byKey = new WeakMap<Hash, Fingerprinter>();

  static for(hash: Hash): Fingerprinter {
    let known = this.#byKey.get(hash);
    if (!known) this.#byKey.set(hash, (known = new Fingerprinter(hash)));
    return known;
  }

  readonly #highSeed: number;
  readonly #lowSeed: number;
  readonly #sketchSeed: number;
  readonly #polynomial: Polynomial;

  private constructor(hash: Hash) {
    const seed = (purpose: string): number => Number.parseInt(hash(`flow ${purpose}`).slice(0, 8), 16) | 0;
    this.#highSeed = seed("high");
    this.#lowSeed = seed("low");
    this.#sketchSeed = seed("sketch");
    this.#polynomial = new Polynomial(seed("base"));
  }

  /** The result holds only until the next text is read. */
  read(text: string): Words {
    return Words.of(text, this.#polynomial);
  }

  of(words: Words, from: number, to: number): Fingerprint {
    const { codes } = words;
    let high = this.#highSeed | 0;
    let low = this.#lowSeed | 0;
    for (let word = from; word < to; word++) {
      for (let position = words.start(word), end = words.end(word); position < end; position++) {
        const code = lowerCaseOf(codes[position]!);
        high = stepHigh(high, code);
        low = stepLow(low, code);
      }
    }
    return { high, low };
  }

  /** Writes four numbers for each word: the fingerprint of it with the word before, and its own. */
  ofEachWord(words: Words, into: Int32Array): void {
    const { codes, count } = words;
    let high = this.#highSeed | 0;
    let low = this.#lowSeed | 0;
    for (let word = 0; word < count; word++) {
      let pairHigh = high;
      let pairLow = low;
      high = this.#highSeed | 0;
      low = this.#lowSeed | 0;
      for (let position = words.start(word), end = words.end(word); position < end; position++) {
        const code = lowerCaseOf(codes[position]!);
        pairHigh = stepHigh(pairHigh, code);
        pairLow = stepLow(pairLow, code);
        high = stepHigh(high, code);
        low = stepLow(low, code);
      }
      into[4 * word] = pairHigh;
      into[4 * word + 1] = pairLow;
      into[4 * word + 2] = high;
      into[4 * word + 3] = low;
    }
  }

  /**
   * Equal for equal values, and known without a look at the characters. Anyone can write two values with one sketch,
   * whatever the key, so it only says which stretches are worth a fingerprint.
   */
  sketch(words: Words, from: number, to: number): number {
    return stepHigh(words.polynomial(from, to), this.#sketchSeed);
  }

  /** Of the exact spelling, which tells a copy from a reformatted value. */
  spelling(words: Words, from: number, to: number): number {
    const { codes } = words;
    const end = words.end(to - 1);
    let position = words.start(from);
    let mixed = this.#lowSeed | 0;
    for (; position + 1 < end; position += 2) mixed = stepHigh(mixed, codes[position]! | (codes[position + 1]! << 16));
    return position < end ? stepHigh(mixed, codes[position]!) : mixed;
  }
}
