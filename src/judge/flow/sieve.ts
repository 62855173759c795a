/** Bits for each sketch, at the least. About one other in as many gets through. */
const SPARSENESS = 64;

/** The sketches of the values that calls returned. It is asked about eight stretches for every word of the arguments. */
export class Sieve {
  readonly #sketches: number[] = [];
  #bits = new Int32Array(16);

  add(sketch: number): void {
    if (this.#sketches.push(sketch) * SPARSENESS <= this.#bits.length * 32) return this.#mark(sketch);
    this.#bits = new Int32Array(this.#bits.length * 16);
    for (const known of this.#sketches) this.#mark(known);
  }

  mayHave(sketch: number): boolean {
    return (this.#bits[this.#slotOf(sketch)]! & (1 << (sketch >>> 27))) !== 0;
  }

  #mark(sketch: number): void {
    this.#bits[this.#slotOf(sketch)]! |= 1 << (sketch >>> 27);
  }

  #slotOf(sketch: number): number {
    return sketch & (this.#bits.length - 1);
  }
}
