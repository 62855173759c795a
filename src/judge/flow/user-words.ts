import { z } from "zod";
import { markerHashesIn } from "../../base/text/secret-marker.ts";
import type { Fingerprinter } from "./fingerprint.ts";
import { secretText } from "./values.ts";
import { groupedNumbersIn, normalized, tidied, Words } from "./words.ts";

export const userMessage = z.object({ atMs: z.number(), fingerprints: z.array(z.number()) });
export type UserMessage = z.output<typeof userMessage>;

/** How many fingerprints are kept of the user's first messages, and again of the latest. It is about 2,000 words. */
const KEPT_AT_EACH_END = 4096;

/** What the user has said, as fingerprints of its words and pairs of words. */
export class UserWords {
  readonly #fingerprint: Fingerprinter;
  readonly #firstAtMs = new Map<number, number>();

  constructor(fingerprint: Fingerprinter, messages: readonly UserMessage[]) {
    this.#fingerprint = fingerprint;
    for (const { atMs, fingerprints } of messages) for (const one of fingerprints) this.#note(one, atMs);
  }

  /** False where no message was recorded, so that nothing is known of the task. */
  get hasSpoken(): boolean {
    return this.#firstAtMs.size > 0;
  }

  add(message: string, atMs: number): void {
    const words = new Words(tidied(message));
    for (let at = 0; at < words.count; at++) {
      const fingerprint = words.addTo(this.#fingerprint(), at, at + 1);
      this.#note(fingerprint.short, atMs);
      if (at + 1 < words.count) this.#note(words.addTo(fingerprint, at + 1, at + 2).short, atMs);
    }
    // A number may come back grouped differently, and then no pair of words would match. So it is also noted whole, as
    // are secrets.
    const wholes = [...groupedNumbersIn(message).map(normalized), ...markerHashesIn(message).map(secretText)];
    for (const text of wholes) this.#note(this.#fingerprint(text).short, atMs);
  }

  /** When a normalized text was first said. Infinity for never. */
  saidAtMs(text: string): number {
    return this.#firstAtMs.get(this.#fingerprint(text).short) ?? Infinity;
  }

  /** When a phrase was first said, either as one word or as each of its pairs of neighbouring words. */
  phraseSaidAtMs(words: readonly string[]): number {
    return Math.min(this.pairsSaidAtMs(words), this.saidAtMs(words.join("")));
  }

  /** When the last of the phrase's pairs of words was said. Word breaks count here: `my-bank.example` is not `mybank.example`. */
  pairsSaidAtMs(words: readonly string[]): number {
    let atMs = words.length > 1 ? -Infinity : Infinity;
    for (let at = 1; at < words.length && atMs < Infinity; at++) {
      atMs = Math.max(atMs, this.saidAtMs(words[at - 1]! + words[at]!));
    }
    return atMs;
  }

  /** Whether the user said anything new after one moment, and by another. */
  spokeBetween(fromMs: number, toMs: number): boolean {
    for (const atMs of this.#firstAtMs.values()) if (atMs > fromMs && atMs <= toMs) return true;
    return false;
  }

  /** What is stored: the first and the latest fingerprints, within a fixed size. */
  snapshot(): UserMessage[] {
    const messages: UserMessage[] = [];
    let count = 0;
    for (const [fingerprint, atMs] of this.#firstAtMs) {
      if (++count > KEPT_AT_EACH_END && count <= this.#firstAtMs.size - KEPT_AT_EACH_END) continue;
      if (messages.at(-1)?.atMs !== atMs) messages.push({ atMs, fingerprints: [] });
      messages.at(-1)!.fingerprints.push(fingerprint);
    }
    return messages;
  }

  #note(fingerprint: number, atMs: number): void {
    if (atMs < (this.#firstAtMs.get(fingerprint) ?? Infinity)) this.#firstAtMs.set(fingerprint, atMs);
  }
}
