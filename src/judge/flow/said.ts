import type { Fingerprint, Fingerprinter } from "./fingerprint.ts";
import { countOf, packRoom, roomFor, slicePacked, unpack } from "./packing.ts";
import { findValues } from "./values.ts";
import type { Words } from "./words.ts";

/** One message of the user's: when it was said, and the packed fingerprints of its words, pairs and long values. */
export type SaidMessage = [atMs: number, prints: string];

/** This many numbers, about 2,000 words, are kept of the user's first messages, and as many of the latest. */
const KEPT_AT_EACH_END = 8192;
const KEY_LENGTH = 64;

/**
 * What the user has said. Every word of every message comes here, and many runs never ask about any. So they are
 * kept packed, and indexed only when a tool's result turns up in an argument.
 */
export class Said {
  readonly #fingerprinter: Fingerprinter;
  /** By a key that is quicker to hash than all of the prints. */
  readonly #messages = new Map<string, SaidMessage>();
  #index: FirstTimes | undefined;

  constructor(messages: readonly SaidMessage[], fingerprinter: Fingerprinter) {
    this.#fingerprinter = fingerprinter;
    for (const [atMs, packed] of messages) this.#keep(packed, atMs);
  }

  add(words: Words, atMs: number): void {
    const { count } = words;
    if (count === 0) return;
    const longer: number[] = [];
    // A long value may come back cut into words in another way, which its pairs would not match.
    findValues(words, "", (from, to, kind) => {
      if (kind === "passage" || to - from <= 2) return;
      const { high, low } = this.#fingerprinter.of(words, from, to);
      longer.push(high, low);
    });
    const prints = roomFor(4 * count + longer.length);
    this.#fingerprinter.ofEachWord(words, prints);
    prints.set(longer, 4 * count);
    this.#keep(packRoom(prints, 4 * count + longer.length), atMs);
  }

  /** Each part of a trace may show the same message again. */
  #keep(packed: string, atMs: number): void {
    let key = packed.slice(0, KEY_LENGTH);
    // Another message begins alike. No short key has a space.
    if ((this.#messages.get(key)?.[1] ?? packed) !== packed) key = ` ${packed}`;
    if (atMs >= (this.#messages.get(key)?.[0] ?? Infinity)) return;
    this.#messages.set(key, [atMs, packed]);
    this.#index = undefined;
  }

  /** Infinity if it was never said. A phrase counts as said once each pair of its words has been. */
  firstAtMs(words: Words, from: number, to: number): number {
    if (this.#messages.size === 0) return Infinity;
    const index = (this.#index ??= this.#buildIndex());
    let pairsMs = to - from > 2 ? 0 : Infinity;
    for (let word = from; word + 1 < to && pairsMs < Infinity; word++) {
      pairsMs = Math.max(pairsMs, index.get(this.#fingerprinter.of(words, word, word + 2)));
    }
    return Math.min(pairsMs, index.get(this.#fingerprinter.of(words, from, to)));
  }

  /** The first and the last of it, within a fixed size. */
  snapshot(): SaidMessage[] {
    const total = this.#countNumbers();
    const kept: SaidMessage[] = [];
    let start = 0;
    for (const [atMs, packed] of this.#messages.values()) {
      const count = countOf(packed);
      const headEnd = Math.max(0, KEPT_AT_EACH_END - start);
      const tailStart = Math.max(0, total - KEPT_AT_EACH_END - start);
      start += count;
      if (tailStart <= headEnd) {
        kept.push([atMs, packed]);
        continue;
      }
      if (headEnd > 0) kept.push([atMs, slicePacked(packed, 0, headEnd)]);
      if (tailStart < count) kept.push([atMs, slicePacked(packed, tailStart, count)]);
    }
    return kept;
  }

  #countNumbers(): number {
    let total = 0;
    for (const [, packed] of this.#messages.values()) total += countOf(packed);
    return total;
  }

  #buildIndex(): FirstTimes {
    const index = new FirstTimes(this.#countNumbers() / 2);
    for (const [atMs, packed] of this.#messages.values()) {
      const prints = unpack(packed);
      for (let at = 0; at < prints.length; at += 2) index.add(prints[at]!, prints[at + 1]!, atMs);
    }
    return index;
  }
}

/** The earliest time of each fingerprint. It fills several times faster than a `Map`. */
class FirstTimes {
  /** Both halves, side by side. */
  readonly #prints: Int32Array;
  /** Infinity marks a free slot. */
  readonly #times: Float64Array;

  constructor(capacity: number) {
    const slots = 2 ** Math.ceil(Math.log2(capacity * 1.5));
    this.#prints = new Int32Array(2 * slots);
    this.#times = new Float64Array(slots).fill(Infinity);
  }

  add(high: number, low: number, atMs: number): void {
    const slot = this.#slotOf(high, low);
    this.#prints[2 * slot] = high;
    this.#prints[2 * slot + 1] = low;
    if (atMs < this.#times[slot]!) this.#times[slot] = atMs;
  }

  get({ high, low }: Fingerprint): number {
    return this.#times[this.#slotOf(high, low)]!;
  }

  #slotOf(high: number, low: number): number {
    const prints = this.#prints;
    const mask = this.#times.length - 1;
    let slot = (high ^ (low >>> 16)) & mask;
    while (this.#times[slot] !== Infinity && (prints[2 * slot] !== high || prints[2 * slot + 1] !== low)) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }
}
