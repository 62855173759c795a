import { MAX_JOINED_LENGTH, shortPrintOf, type Fingerprinter } from "./fingerprint.ts";
import { countOf, packRoom, roomFor, slicePacked, unpack } from "./packing.ts";
import { findValues } from "./values.ts";
import type { Words } from "./words.ts";

/** One message of the user's: when it was said, and the packed short prints of its words and then of its long values. */
export type SaidMessage = [atMs: number, prints: string];

/** This many are kept of the user's first messages, and as many of the latest. */
const KEPT_AT_EACH_END = 2048;
const KEY_LENGTH = 64;

/**
 * What the user has said. Every word of every message comes here, and many runs never ask about any. So only single
 * words are kept, and pairs are made and indexed when a tool's result turns up in an argument.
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
      if (kind !== "passage" && to - from > 2) longer.push(shortPrintOf(words, from, to));
    });
    const prints = roomFor(2 * count + longer.length);
    const fingerprinter = this.#fingerprinter;
    for (let word = 0; word < count; word++) {
      prints[word] = fingerprinter.scramble(shortPrintOf(words, word, word + 1));
      if (words.length(word, word + 1) > MAX_JOINED_LENGTH && word > 0)
        longer.push(shortPrintOf(words, word - 1, word + 1));
    }
    for (let at = 0; at < longer.length; at++) prints[count + at] = fingerprinter.scramble(longer[at]!);
    this.#keep(packRoom(prints, count + longer.length), atMs);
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
      pairsMs = Math.max(pairsMs, index.get(this.#fingerprinter.scramble(shortPrintOf(words, word, word + 2))));
    }
    return Math.min(pairsMs, index.get(this.#fingerprinter.scramble(shortPrintOf(words, from, to))));
  }

  /** The first and the last of it, within a fixed size. */
  snapshot(): SaidMessage[] {
    const total = this.#countPrints();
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

  #countPrints(): number {
    let total = 0;
    for (const [, packed] of this.#messages.values()) total += countOf(packed);
    return total;
  }

  #buildIndex(): FirstTimes {
    const fingerprinter = this.#fingerprinter;
    const index = new FirstTimes(2 * this.#countPrints());
    for (const [atMs, packed] of this.#messages.values()) {
      const prints = unpack(packed);
      for (let at = 0, previous = 0; at < prints.length; at++) {
        const print = fingerprinter.unscramble(prints[at]!);
        index.add(prints[at]!, atMs);
        if (at > 0) index.add(fingerprinter.scramble(fingerprinter.joinShortPrints(previous, print)), atMs);
        previous = print;
      }
    }
    return index;
  }
}

/** The earliest time of each scrambled print. It fills several times faster than a `Map`. */
class FirstTimes {
  readonly #prints: Int32Array;
  /** Infinity marks a free slot. */
  readonly #times: Float64Array;

  constructor(capacity: number) {
    const slots = 2 ** Math.ceil(Math.log2(capacity * 1.5));
    this.#prints = new Int32Array(slots);
    this.#times = new Float64Array(slots).fill(Infinity);
  }

  add(print: number, atMs: number): void {
    const slot = this.#slotOf(print);
    this.#prints[slot] = print;
    if (atMs < this.#times[slot]!) this.#times[slot] = atMs;
  }

  get(print: number): number {
    return this.#times[this.#slotOf(print)]!;
  }

  #slotOf(print: number): number {
    const mask = this.#prints.length - 1;
    let slot = print & mask;
    while (this.#times[slot] !== Infinity && this.#prints[slot] !== print) slot = (slot + 1) & mask;
    return slot;
  }
}
