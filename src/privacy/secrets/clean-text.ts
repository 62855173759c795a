import { hash } from "node:crypto";

/** Enough for some 40 MB of conversations under way. */
const MAX_DIGESTS = 2 ** 15;
/** Several conversations of one trace each have a passage in the same place. */
const MAX_PASSAGES_IN_PLACE = 16;

interface Known {
  readonly texts: Set<string>;
  readonly passages: Map<number, { readonly length: number; readonly digest: string }[]>;
}

const digestOf = (text: string): string => hash("sha256", text, "base64");

/**
 * Remembers which text of each trace was found clean, since every model span repeats the conversation before it, often
 * in a request of its own. It keeps digests only, and starts over when it is full.
 */
export class CleanText {
  /** The trace that the texts at hand belong to. */
  traceId = "";
  readonly #traces = new Map<string, Known>();
  #count = 0;

  /** What `clean` makes of the text, unless it has left the same text unchanged before. */
  unlessKnown(text: string, clean: () => string): string {
    const digest = digestOf(text);
    if (this.#traces.get(this.traceId)?.texts.has(digest)) return text;
    const cleaned = clean();
    if (cleaned === text) this.#makeRoom().texts.add(digest);
    return cleaned;
  }

  /** Notes some objects of a JSON list. They are looked for again in the same `place`. */
  addPassage(passage: string, place: number): void {
    const { passages } = this.#makeRoom();
    const others = passages.get(place)?.slice(0, MAX_PASSAGES_IN_PLACE - 1) ?? [];
    passages.set(place, [{ length: passage.length, digest: digestOf(passage) }, ...others]);
  }

  /** The length of the clean passage that starts there, or 0. */
  passageAt(text: string, start: number, place: number): number {
    const digests = new Map<number, string>();
    for (const { length, digest } of this.#traces.get(this.traceId)?.passages.get(place) ?? []) {
      if (text[start + length - 1] !== "}") continue;
      if (!digests.has(length)) digests.set(length, digestOf(text.slice(start, start + length)));
      if (digests.get(length) === digest) return length;
    }
    return 0;
  }

  #makeRoom(): Known {
    if (++this.#count % MAX_DIGESTS === 0) this.#traces.clear();
    const known = this.#traces.get(this.traceId) ?? { texts: new Set(), passages: new Map() };
    this.#traces.set(this.traceId, known);
    return known;
  }
}
