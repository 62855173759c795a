import type { Sense } from "./names.ts";
import type { Pass, Scrubber } from "./scrubber.ts";

const MAX_TRACE_TEXTS = 256;
const MAX_DEFINITIONS = 32;
const MAX_TEXT_LENGTH = 2 ** 16;

interface Result {
  readonly text: string;
  readonly sense: Sense | undefined;
  readonly scrubbed: string;
  readonly rules: readonly string[];
}

/** Spares a second search of text that comes again: a message within its trace, and tool definitions. */
export class Repeats {
  readonly #scrubber: Scrubber;
  readonly #pass: Pass;
  /** By length and middle character, since hashing a text would cost half as much as scanning it. */
  readonly #inTrace = new Map<number, Result>();
  readonly #cleanDefinitions: string[] = [];
  #traceId: string | undefined;

  constructor(scrubber: Scrubber, pass: Pass) {
    this.#scrubber = scrubber;
    this.#pass = pass;
  }

  /** Says which trace the texts that follow belong to, if any. */
  enter(traceId: string | undefined): void {
    if (traceId !== this.#traceId && this.#inTrace.size > 0) this.#inTrace.clear();
    this.#traceId = traceId;
  }

  search(text: string, sense: Sense | undefined): string {
    const { length } = text;
    if (this.#traceId === undefined || length === 0 || length > MAX_TEXT_LENGTH)
      return this.#scrubber.search(text, sense, this.#pass);
    const slot = (length << 8) ^ text.charCodeAt(length >> 1);
    let result = this.#inTrace.get(slot);
    if (result?.text !== text || result.sense !== sense) {
      const rules: string[] = [];
      const pass: Pass = { onScrub: (rule) => rules.push(rule), keepsDistinct: this.#pass.keepsDistinct };
      result = { text, sense, scrubbed: this.#scrubber.search(text, sense, pass), rules };
      if (this.#inTrace.size >= MAX_TRACE_TEXTS) this.#inTrace.clear();
      this.#inTrace.set(slot, result);
    }
    for (const rule of result.rules) this.#pass.onScrub?.(rule);
    return result.scrubbed;
  }

  definitions(text: string): string {
    const clean = this.#cleanDefinitions;
    if (clean.includes(text)) return text;
    const scrubbed = this.search(text, undefined);
    if (scrubbed === text && text.length <= MAX_TEXT_LENGTH && clean.unshift(text) > MAX_DEFINITIONS) clean.pop();
    return scrubbed;
  }
}
