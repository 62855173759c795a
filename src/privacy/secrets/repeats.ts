import { BriefMap } from "../../base/text/memoize.ts";
import { CleanText } from "./clean-text.ts";
import type { Sense } from "./names.ts";
import type { Pass, Scrubber } from "./scrubber.ts";
import type { Recurrence } from "./structure.ts";

/** Shorter text is searched in the time that its digest takes. */
const MIN_DIGESTED_LENGTH = 128;

interface Result {
  readonly text: string;
  readonly sense: Sense | undefined;
  readonly scrubbed: string;
  readonly rules: readonly string[];
}

/** Spares a second search of text that comes again. The result is always that of a search. */
export class Repeats {
  readonly #scrubber: Scrubber;
  readonly #pass: Pass;
  readonly #messages = new CleanText();
  readonly #definitions = new CleanText();
  /** The latest text of each length in the batch at hand. Comparing with it costs less than a digest. */
  readonly #recent = new BriefMap<number, Result>();

  constructor(scrubber: Scrubber, pass: Pass) {
    this.#scrubber = scrubber;
    this.#pass = pass;
  }

  /** Says which trace the texts that follow belong to. */
  enter(traceId: string): void {
    this.#messages.traceId = traceId;
  }

  search(text: string, sense: Sense | undefined, recurrence?: Recurrence): string {
    let result = this.#recent.get(text.length);
    if (result?.text !== text || result.sense !== sense) {
      result = this.#searchNew(text, sense, recurrence);
      this.#recent.set(text.length, result);
    }
    for (const rule of result.rules) this.#pass.onScrub?.(rule);
    return result.scrubbed;
  }

  #searchNew(text: string, sense: Sense | undefined, recurrence: Recurrence): Result {
    const rules: string[] = [];
    const isWhole = recurrence && !sense && text.length >= MIN_DIGESTED_LENGTH;
    const pass: Pass = {
      onScrub: (rule) => rules.push(rule),
      keepsDistinct: this.#pass.keepsDistinct,
      clean: isWhole ? undefined : this.#messages,
    };
    const search = () => this.#scrubber.value(text, sense, pass);
    const known = recurrence === "definition" ? this.#definitions : this.#messages;
    return { text, sense, scrubbed: isWhole ? known.unlessKnown(text, search) : search(), rules };
  }
}
