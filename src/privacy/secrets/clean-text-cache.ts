import { hash } from "node:crypto";

/** Enough for some 40 MB of conversations under way. */
const MAX_DIGESTS = 2 ** 15;
/** A trace may hold several conversations, and each has a passage of its own at one position. */
const MAX_PASSAGES_AT_POSITION = 16;
/** How many times its own length may be hashed for one text. Each of its many lists could call for a long digest. */
const MAX_DIGESTS_OF_TEXT = 8;

/** The clean passages in one text. A passage is some objects of a JSON list, and is looked for again at the same `position`. */
export interface Passages {
  /** The length of the one that starts there, or 0. */
  lengthAt(start: number, position: number): number;
  add(start: number, end: number, position: number): void;
}

const digestOf = (text: string): string => hash("sha256", text, "base64");

/**
 * Remembers which text of each trace was found clean, since every model span repeats the conversation before it, often
 * in a request of its own. It keeps digests only, and starts over when it is full.
 */
export class CleanTextCache {
  /** The trace that the texts at hand belong to. */
  traceId = "";
  /** By digest and trace. */
  readonly #texts = new Set<string>();
  /** By position and trace, the latest first. */
  readonly #passages = new Map<string, { readonly length: number; readonly digest: string }[]>();
  #count = 0;

  /** What `clean` makes of the text, unless it has left the same text unchanged before. */
  unlessKnown(text: string, clean: () => string): string {
    const key = digestOf(text) + this.traceId;
    if (this.#texts.has(key)) return text;
    const cleaned = clean();
    if (cleaned !== text) return cleaned;
    this.#makeRoom();
    this.#texts.add(key);
    return text;
  }

  passagesIn(text: string): Passages {
    let allowance = MAX_DIGESTS_OF_TEXT * text.length;
    const digestAt = (start: number, length: number) =>
      (allowance -= length) < 0 ? undefined : digestOf(text.slice(start, start + length));
    return {
      lengthAt: (start, position) => {
        const digests = new Map<number, string | undefined>();
        for (const { length, digest } of this.#passages.get(`${position} ${this.traceId}`) ?? []) {
          if (text[start + length - 1] !== "}") continue;
          if (!digests.has(length)) digests.set(length, digestAt(start, length));
          if (digests.get(length) === digest) return length;
        }
        return 0;
      },
      add: (start, end, position) => {
        const digest = digestAt(start, end - start);
        if (digest === undefined) return;
        this.#makeRoom();
        const key = `${position} ${this.traceId}`;
        const others = this.#passages.get(key)?.slice(0, MAX_PASSAGES_AT_POSITION - 1) ?? [];
        this.#passages.set(key, [{ length: end - start, digest }, ...others]);
      },
    };
  }

  #makeRoom(): void {
    if (++this.#count % MAX_DIGESTS > 0) return;
    this.#texts.clear();
    this.#passages.clear();
  }
}
