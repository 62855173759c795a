import { detectionAt, type Detection } from "../text/detection.ts";
import { matchAt } from "../text/match-at.ts";
import { isPlaceholder, isSampleToken, looksRandom } from "./values.ts";

/** One row of a rule table. Every field but `prefixes` that holds text is the source of a regular expression. */
export interface FormatRule {
  readonly rule: string;
  /** Literals, one of which the text must hold. With none, the row is tried where each long run starts. */
  readonly prefixes: readonly string[];
  readonly body: string;
  /** The part of the secret that comes before the prefix. */
  readonly lead?: string;
  /** What must, or must not, stand before it. */
  readonly after?: string;
  readonly notAfter?: string;
  /** What stands between prefix and body. Where this is given, the body alone is the secret. */
  readonly kept?: string;
  /** The prefix also occurs by chance inside words and base64, so it only counts at the start of one. */
  readonly startsWord?: boolean;
  /** Ordinary names start so too: the prefix must start a word and the body must look random. */
  readonly ambiguous?: boolean;
}

/** V8 runs `x*` without a backtracking stack, while `x{20,}` overflows it on a run of megabytes. */
export const atLeast = (count: number, characters: string): string => `${characters}{${count}}${characters}*`;

const WORD_START = "(?<![A-Za-z\\d])(?<![\\w+/-]{64})";
const escaped = (literal: string) => literal.replace(/[.*+?^$|()[\]{}\\]/g, "\\$&");

/**
 * Compiles a row, to be tried where one of its prefixes was seen. The result adds what it finds, and returns how far it
 * read, since trying the row again before there would be quadratic.
 */
export function compileFormat(format: FormatRule): (text: string, at: number, found: Detection[]) => number {
  const { rule, prefixes, lead = "", after = "", notAfter, kept, ambiguous } = format;
  const startsWord = (format.startsWord || ambiguous) && kept === undefined;
  const guard = notAfter ? `(?<!${notAfter})` : startsWord ? WORD_START : "";
  const prefix = prefixes.map(escaped).join("|");
  const pattern = new RegExp(`${guard}(?<=${after}(${lead}))(?:${prefix})${kept ?? ""}(${format.body})`, "y");
  return (text, at, found) => {
    const match = matchAt(pattern, text, at);
    if (!match) return at;
    const [whole, before = "", body = ""] = match;
    const end = at + whole.length;
    if (ambiguous && !looksRandom(body)) return end;
    if (kept !== undefined) {
      if (!isPlaceholder(body)) found.push(detectionAt(text, end - body.length, end, rule));
    } else if (!isSampleToken(before + body)) {
      found.push(detectionAt(text, at - before.length, end, rule, ambiguous ? 1 : 2));
    }
    return end;
  };
}
