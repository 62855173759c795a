import type { KnownValue, KnownValues, Origin } from "../judge/flow/known-values.ts";

/** Every check of a spelling is below this. */
const SPELLINGS = 10_000;

/**
 * A gate may hold a million values, which take 400 MB in a plain `Map`. The values of one field of one call differ only
 * in their spelling, so here they share the rest, and an origin is one number.
 */
export class CompactValues implements KnownValues {
  readonly #shared: Origin[] = [];
  readonly #indexes = new Map<string, number>();
  readonly #origins = new Map<number, number | number[]>();
  readonly #firstSentMs = new Map<number, number>();

  get(fingerprint: number): KnownValue | undefined {
    const numbers = this.#origins.get(fingerprint);
    if (numbers === undefined) return undefined;
    const origins = [numbers].flat().map((number) => ({
      ...this.#shared[Math.floor(number / SPELLINGS)]!,
      spelling: number % SPELLINGS,
    }));
    return { origins, firstSentMs: this.#firstSentMs.get(fingerprint) };
  }

  set(fingerprint: number, { origins, firstSentMs }: KnownValue): void {
    const numbers = origins.map((origin) => this.#indexOf(origin) * SPELLINGS + origin.spelling);
    this.#origins.set(fingerprint, numbers.length === 1 ? numbers[0]! : numbers);
    if (firstSentMs !== undefined) this.#firstSentMs.set(fingerprint, firstSentMs);
  }

  #indexOf(origin: Origin): number {
    const { source, kind, place, isEcho, field } = origin;
    const key = `${source.id} ${kind} ${place} ${isEcho} ${field}`;
    if (!this.#indexes.has(key)) this.#indexes.set(key, this.#shared.push(origin) - 1);
    return this.#indexes.get(key)!;
  }
}
