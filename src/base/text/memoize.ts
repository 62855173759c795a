import { interned } from "./interned.ts";

const MAX_NAMES = 4096;
const MAX_NAME_LENGTH = 256;

/**
 * Remembers what a pure function says of names: keys, span names, tool names. Never give it content. It starts over
 * when it is full, which costs less on each hit than tracking use would.
 */
export function memoizeByName<Answer extends {} | null>(answerFor: (name: string) => Answer): (name: string) => Answer {
  const answers = new Map<string, Answer>();
  return (name) => {
    if (name.length > MAX_NAME_LENGTH) return answerFor(name);
    let answer = answers.get(name);
    if (answer === undefined) {
      if (answers.size >= MAX_NAMES) answers.clear();
      const copy = interned(name);
      answers.set(copy, (answer = answerFor(copy)));
    }
    return answer;
  };
}

const MAX_BRIEF_ENTRIES = 1024;

/** A map that may hold content, because it empties itself as soon as the work at hand pauses. */
export class BriefMap<Key, Value> extends Map<Key, Value> {
  #isEmptying = false;

  override set(key: Key, value: Value): this {
    if (this.size >= MAX_BRIEF_ENTRIES) this.clear();
    if (!this.#isEmptying) {
      this.#isEmptying = true;
      queueMicrotask(() => {
        this.#isEmptying = false;
        this.clear();
      });
    }
    return super.set(key, value);
  }
}
