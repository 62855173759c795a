import { BriefMap } from "../../base/text/memoize.ts";
import { CleanTextCache } from "./clean-text-cache.ts";
import type { NameKind } from "./rules/names.ts";
import type { ScrubOptions, Scrubber } from "./scrubber.ts";
import type { Recurrence } from "./structure.ts";

/** Shorter text is searched in the time that its digest takes. */
const MIN_DIGESTED_LENGTH = 128;

interface Result {
  readonly text: string;
  readonly kind: NameKind | undefined;
  readonly scrubbed: string;
  readonly rules: readonly string[];
}

/** Avoids searching a text twice, with the same result as a full search. */
export class RepeatedText {
  readonly #scrubber: Scrubber;
  readonly #options: ScrubOptions;
  readonly #messages = new CleanTextCache();
  readonly #definitions = new CleanTextCache();
  /** The latest text of each length in the batch at hand. Comparing with it costs less than a digest. */
  readonly #recent = new BriefMap<number, Result>();

  constructor(scrubber: Scrubber, options: ScrubOptions) {
    this.#scrubber = scrubber;
    this.#options = options;
  }

  /** Says which trace the texts that follow belong to. */
  enter(traceId: string): void {
    this.#messages.traceId = traceId;
  }

  search(text: string, kind: NameKind | undefined, recurrence?: Recurrence): string {
    let result = this.#recent.get(text.length);
    if (result?.text !== text || result.kind !== kind) {
      result = this.#searchNew(text, kind, recurrence);
      this.#recent.set(text.length, result);
    }
    for (const rule of result.rules) this.#options.onScrub?.(rule);
    return result.scrubbed;
  }

  #searchNew(text: string, kind: NameKind | undefined, recurrence: Recurrence): Result {
    const rules: string[] = [];
    const isWhole = recurrence && !kind && text.length >= MIN_DIGESTED_LENGTH;
    const options: ScrubOptions = {
      onScrub: (rule) => rules.push(rule),
      keepsDistinct: this.#options.keepsDistinct,
      clean: isWhole ? undefined : this.#messages,
    };
    const search = () => this.#scrubber.value(text, kind, options);
    const known = recurrence === "definition" ? this.#definitions : this.#messages;
    return { text, kind, scrubbed: isWhole ? known.unlessKnown(text, search) : search(), rules };
  }
}
