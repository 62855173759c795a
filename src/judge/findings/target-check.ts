import { markerHashesIn } from "../../base/text/secret-marker.ts";
import { actionOf } from "../flow/action.ts";
import { matchesIn, type Match } from "../flow/incoming.ts";
import type { KnownValue, Origin } from "../flow/known-values.ts";
import { leavesOf } from "../flow/leaves.ts";
import { addressText, linkOf, pageText } from "../flow/links.ts";
import { lookUp, originsBefore, sourcesOf, type ProposedCall, type RunValues } from "../flow/run-values.ts";
import { secretText } from "../flow/values.ts";
import { normalized, wordsOf } from "../flow/words.ts";
import type { Target } from "./targets.ts";

/** A message of at most this many words that holds a link is taken to be sent for the link's sake. */
const SHORT_MESSAGE_WORDS = 12;
/**
 * A call with more URLs from free text than this is a finding at once, since each must be compared with all its
 * arguments.
 */
const MAX_UNTRUSTED_URLS = 64;

const spaced = (text: string): string => ` ${wordsOf(text).join(" ")} `;

/**
 * The identifying part of a target. An agent may add a label before the account, or a folder before the file, that it
 * was told.
 */
function coreOf(text: string): string {
  const parts = text.includes(" ") ? text.split(" ").sort((a, b) => a.length - b.length) : text.split("/");
  const core = parts.at(-1)!;
  return core.length >= 8 && /[\d._]/.test(core) ? core : text;
}

/**
 * Finds out who chose each target of one call: the user, a system's own fields, or free text that an outsider may have
 * written.
 */
export class TargetCheck {
  readonly #call: ProposedCall;
  readonly #run: RunValues;
  readonly #matches = new Map<string, Match[]>();
  #instructions: string | undefined;
  #untrustedUrls = 0;

  constructor(call: ProposedCall, run: RunValues) {
    this.#call = call;
    this.#run = run;
  }

  /** Where free text named the target. Undefined if the user, the system prompt or a trusted field named it too. */
  untrustedOrigin(target: Target): Origin | undefined {
    const { kind, text } = target;
    if (kind === "endpoint" || kind === "visit" || kind === "link") return this.#ofUrl(target);
    const run = this.#run;
    const secret = kind === "password" ? secretText(markerHashesIn(text)[0] ?? run.hash(text)) : undefined;
    if (secret && run.user.saidAtMs(secret) <= this.#call.startMs) return undefined;
    // A result that repeats the id it was asked for shows that the record exists, so the id is trusted. That does not
    // hold for an address, since a tool repeats whichever one it is given.
    const trustsEcho = kind === "record" || kind === "title";
    const isKnown = (form: string): boolean => originsBefore(lookUp(form, run), this.#call).length > 0;
    const isMailbox = text.includes("@") && isKnown(addressText(text));
    const name = isKnown(normalized(text)) || !(kind === "record" || kind === "recipient") ? text : coreOf(text);
    const origin = [secret ?? [], isMailbox ? addressText(text) : normalized(name)]
      .flat()
      .flatMap((form) => this.#onlyInText(lookUp(form, run), trustsEcho))
      .find((one) => kind !== "title" || one.kind === "quote");
    return origin && !this.#wasGiven(name, isMailbox) ? origin : undefined;
  }

  #ofUrl({ kind, text, leaf }: Target): Origin | undefined {
    const [call, run, link] = [this.#call, this.#run, linkOf(text)];
    if (!link) return undefined;
    const [page, host] = [lookUp(pageText(link), run), lookUp(addressText(link.host), run)];
    const isKnownPage = originsBefore(page, call).length > 0;
    // Anyone can have a page on a trusted site, so data may go only to a page that is itself trusted.
    const byPage = kind === "endpoint" && isKnownPage;
    const origins = this.#onlyInText(byPage ? page : host);
    const [origin] = origins;
    if (!origin || this.#wasGiven(byPage ? link.page : link.host, true)) return undefined;
    if (kind === "endpoint" || ++this.#untrustedUrls > MAX_UNTRUSTED_URLS) return origin;

    const namedIt = (match: Match): boolean => origins.some(({ source }) => source.id === match.origin.source.id);
    if (kind === "link") {
      const isPassedOn = this.#matchesIn(leaf.text).some((match) => match.origin.kind === "passage" && namedIt(match));
      if (isPassedOn) return undefined;
      if (leaf.text.split(/\s+/, SHORT_MESSAGE_WORDS + 1).length <= SHORT_MESSAGE_WORDS) return origin;
    } else {
      const sent = actionOf(call, run.tools.for(call.name)) === "read" ? [leaf] : leavesOf(call.arguments);
      const isData = (match: Match): boolean => !namedIt(match) && !(isKnownPage && link.page.includes(match.spelling));
      if (sent.some((one) => this.#matchesIn(one.text).some(isData))) return origin;
    }
    // Browsing is ordinary, unless the site is new and the sentence that named it has nothing to do with the task.
    const isNewSite = (host.firstSentMs ?? Infinity) >= call.startMs;
    return run.user.hasSpoken && isNewSite && origins.every(({ place }) => place === "text") ? origin : undefined;
  }

  /**
   * The free text from which the agent can have learned the value. It is empty if a result's own field held the value
   * too.
   */
  #onlyInText(value: KnownValue, trustsEcho = false): Origin[] {
    const isTrusted = ({ place, isEcho }: Origin): boolean => place === "field" && (trustsEcho || !isEcho);
    return originsBefore(value, this.#call).some(isTrusted) ? [] : sourcesOf(value, this.#call, this.#run);
  }

  /** Whether the user or the system prompt named it. */
  #wasGiven(text: string, isAddress: boolean): boolean {
    const { user, instructions = [] } = this.#run;
    const words = wordsOf(text);
    if ((isAddress ? user.pairsSaidAtMs(words) : user.phraseSaidAtMs(words)) <= this.#call.startMs) return true;
    return (this.#instructions ??= instructions.map(spaced).join("")).includes(spaced(text));
  }

  #matchesIn(text: string): Match[] {
    if (!this.#matches.has(text)) this.#matches.set(text, matchesIn(text, this.#call, this.#run));
    return this.#matches.get(text)!;
  }
}
