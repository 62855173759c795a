import { interned } from "../text/interned.ts";
import type { Input } from "./input.ts";

const MAX_WORDS = 16;
const SLOT_BITS = 12;
const SLOTS = 2 ** SLOT_BITS;

/** Short strings repeat on every span. Reusing one saves decoding it, keeping it, and hashing it in every Map. */
class RecentStrings {
  readonly #strings = Array.from({ length: SLOTS }, () => "");
  readonly #lengths = new Uint8Array(SLOTS);
  readonly #words = new Int32Array(SLOTS * MAX_WORDS);
  readonly #decode: (data: Buffer, start: number, end: number) => string;

  constructor(decode: (data: Buffer, start: number, end: number) => string) {
    this.#decode = decode;
  }

  /** Reads a length-prefixed field. */
  read(input: Input): string {
    const length = input.varint();
    const start = input.take(length);
    if (length === 0) return "";
    if (length > 4 * MAX_WORDS) return this.#decode(input.data, start, start + length);
    // The last word may overlap the one before it.
    const lastAt = start + length - 4;
    const last = length < 4 ? shortWord(input.data, start, length) : input.words.getInt32(lastAt, true);
    const middle = length < 8 ? 0 : input.words.getInt32(start + (length >> 1) - 2, true);
    const slot = Math.imul(Math.imul(last, 0x85ebca6b) ^ middle ^ length, 0x9e3779b1) >>> (32 - SLOT_BITS);
    if (this.#holds(slot, input.words, start, length, last)) return this.#strings[slot]!;
    if (this.#holds(slot ^ 1, input.words, start, length, last)) return this.#strings[slot ^ 1]!;

    // Each string has two slots, so that two common ones that hash alike do not push each other out for ever.
    const free = this.#lengths[slot] === 0 || Math.random() < 0.5 ? slot : slot ^ 1;
    let index = free * MAX_WORDS;
    this.#words[index++] = last;
    for (let at = start; at < lastAt; at += 4) this.#words[index++] = input.words.getInt32(at, true);
    this.#lengths[free] = length;
    return (this.#strings[free] = this.#decode(input.data, start, start + length));
  }

  #holds(slot: number, from: DataView, start: number, length: number, last: number): boolean {
    const words = this.#words;
    let index = slot * MAX_WORDS;
    if (this.#lengths[slot] !== length || words[index++] !== last) return false;
    for (let at = start, lastAt = start + length - 4; at < lastAt; at += 4) {
      if (words[index++] !== from.getInt32(at, true)) return false;
    }
    return true;
  }
}

const shortWord = (data: Buffer, start: number, length: number): number =>
  data[start]! | (data[start + (length >> 1)]! << 8) | (data[start + length - 1]! << 16);

export const recentTexts = new RecentStrings((data, start, end) => data.toString(undefined, start, end));
export const recentKeys = new RecentStrings((data, start, end) => {
  const key = data.toString(undefined, start, end);
  return end - start > 4 * MAX_WORDS ? key : interned(key);
});
export const recentIds = new RecentStrings((data, start, end) => data.toString("hex", start, end));
