const TABLED_POWERS = 256;

/**
 * A 32-bit hash in which each character's weight is a digit in some base. The hash of any part of a text then follows
 * from those of its beginnings, without a second look at the characters.
 */
export class Polynomial {
  readonly base: number;
  readonly #powers = new Int32Array(TABLED_POWERS);

  constructor(seed: number) {
    // Of all 32-bit bases, these take longest to repeat their powers.
    this.base = (seed & ~7) | 5;
    for (let exponent = 0; exponent < TABLED_POWERS; exponent++) this.#powers[exponent] = this.#raise(exponent);
  }

  /** What a hash becomes when `length` characters follow. Their own hash is to be added. */
  shift(hash: number, length: number): number {
    return Math.imul(hash, length < TABLED_POWERS ? this.#powers[length]! : this.#raise(length));
  }

  #raise(exponent: number): number {
    let power = 1;
    for (let square = this.base, rest = exponent; rest > 0; rest >>= 1, square = Math.imul(square, square)) {
      if (rest & 1) power = Math.imul(power, square);
    }
    return power;
  }
}
