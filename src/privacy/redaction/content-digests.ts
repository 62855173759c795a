import { createHmac } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { MasterKey } from "../../base/keys/key.ts";
import type { Attributes } from "../../base/model/common.ts";
import { memoizeBriefly } from "../../base/text/memoize.ts";
import { CONTENT_ATTRIBUTES, type ContentKind } from "../../sdk/attributes/redaction.ts";

/** A few milliseconds of hashing. */
const TURN_LENGTH = 2 ** 19;

type Waiting = readonly [attributes: Attributes, kind: ContentKind, text: string];

const isHighSurrogate = (code: number): boolean => (code & 0xfc00) === 0xd800;

function record(attributes: Attributes, kind: ContentKind, hash: string, bytes: number): void {
  const keys = CONTENT_ATTRIBUTES[kind];
  attributes.set(keys.hash, hash).set(keys.bytes, BigInt(bytes));
}

/** Writes the hash and the size of content. A very large item's is hashed in turns, while other requests go on. */
export class ContentDigests {
  readonly #key: MasterKey;
  readonly #hash: (text: string) => string;
  readonly #waiting: Waiting[] = [];
  #itemLength = 0;

  constructor(key: MasterKey) {
    this.#key = key;
    this.#hash = memoizeBriefly(key.hash);
  }

  write(attributes: Attributes, kind: ContentKind, text: string): void {
    this.#itemLength += text.length;
    if (this.#itemLength <= TURN_LENGTH) return record(attributes, kind, this.#hash(text), Buffer.byteLength(text));
    // Holds their place in the order of attributes.
    record(attributes, kind, "", 0);
    this.#waiting.push([attributes, kind, text]);
  }

  /** Ends an item. It must not go on before the promise, if there is one. */
  finish(): Promise<void> | undefined {
    this.#itemLength = 0;
    return this.#waiting.length > 0 ? this.#inTurns(this.#waiting.splice(0)) : undefined;
  }

  async #inTurns(waiting: readonly Waiting[]): Promise<void> {
    // The same hash as `key.hash`, which cannot take its text in pieces.
    const keyBytes = this.#key.derive("hash");
    let turnLength = 0;
    for (const [attributes, kind, text] of waiting) {
      const hash = createHmac("sha256", keyBytes);
      let bytes = 0;
      for (let start = 0, end = 0; start < text.length; start = end) {
        end = Math.min(start + TURN_LENGTH, text.length);
        if (end < text.length && isHighSurrogate(text.charCodeAt(end - 1))) end--;
        const piece = Buffer.from(text.slice(start, end));
        hash.update(piece);
        bytes += piece.length;
        turnLength += end - start;
        if (turnLength < TURN_LENGTH / 2) continue;
        turnLength = 0;
        await nextTurn();
      }
      record(attributes, kind, hash.digest("hex").slice(0, 16), bytes);
    }
  }
}
