import { createHmac } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { stringifyJson, valueToJson } from "../../base/json/json.ts";
import type { MasterKey } from "../../base/keys/key.ts";
import type { Attributes, Value } from "../../base/model/common.ts";
import { CONTENT_ATTRIBUTES, type ContentKind } from "../../sdk/attributes/redaction.ts";

/** A value that holds content. `isStandard` says that it came under the conventions' own key for its kind. */
export interface Content {
  readonly kind: ContentKind;
  readonly isStandard: boolean;
  readonly value: Value;
}

/** A few milliseconds of hashing. */
const TURN_LENGTH = 2 ** 19;

const textOf = ({ value }: Content): string =>
  typeof value === "string" ? value : stringifyJson(valueToJson(value), true);

type Waiting = readonly [attributes: Attributes, kind: ContentKind, text: string];

const isHighSurrogate = (code: number): boolean => (code & 0xfc00) === 0xd800;

function record(attributes: Attributes, kind: ContentKind, hash: string, bytes: number): void {
  const keys = CONTENT_ATTRIBUTES[kind];
  attributes.set(keys.hash, hash).set(keys.bytes, BigInt(bytes));
}

/** Writes the hash and the size of content. A very large item's is hashed in turns, while other requests go on. */
export class ContentDigests {
  readonly #key: MasterKey;
  readonly #waiting: Waiting[] = [];
  #itemLength = 0;

  constructor(key: MasterKey) {
    this.#key = key;
  }

  /** Writes one hash and size for each kind: of its standard value, or else of all its values. */
  write(attributes: Attributes, contents: readonly Content[]): void {
    const filled = contents.filter(({ value }) => value !== null && value !== "");
    for (const { kind } of filled) {
      // This kind is done, or an earlier pass saw the content itself and this one only what was left of it.
      if (attributes.has(CONTENT_ATTRIBUTES[kind].hash)) continue;
      const parts = filled.filter((content) => content.kind === kind);
      const standard = parts.find(({ isStandard }) => isStandard);
      const text = standard ? textOf(standard) : parts.map(textOf).join("\n");
      this.#itemLength += text.length;
      if (this.#itemLength <= TURN_LENGTH) {
        record(attributes, kind, this.#key.hash(text), Buffer.byteLength(text));
      } else {
        // These hold their place in the order of attributes.
        record(attributes, kind, "", 0);
        this.#waiting.push([attributes, kind, text]);
      }
    }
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
