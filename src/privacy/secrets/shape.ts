import { detectionAt, type Detection } from "./detection.ts";
import { isPlaceholder, isSampleToken, looksRandom } from "./values.ts";

/** One row of a rule table. Every field but `prefixes` that holds text is the source of a regular expression. */
export interface Shape {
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

/** A row, ready to be tried where one of its prefixes was seen. */
export class ShapeMatcher {
  readonly prefixes: readonly string[];
  readonly #rule: string;
  readonly #isAmbiguous: boolean;
  readonly #isBodyAlone: boolean;
  readonly #pattern: RegExp;

  constructor(shape: Shape) {
    const { prefixes, body, lead = "", after = "", notAfter, kept = "" } = shape;
    const isGuarded = (shape.startsWord || shape.ambiguous) && shape.kept === undefined;
    const guard = notAfter ? `(?<!${notAfter})` : isGuarded ? WORD_START : "";
    this.prefixes = prefixes;
    this.#rule = shape.rule;
    this.#isAmbiguous = shape.ambiguous ?? false;
    this.#isBodyAlone = shape.kept !== undefined;
    this.#pattern = new RegExp(
      `${guard}(?<=${after}(${lead}))(?:${prefixes.map(escaped).join("|")})${kept}(${body})`,
      "y",
    );
  }

  /** Adds what it finds, and returns how far it read: trying the row again before there would be quadratic. */
  match(text: string, at: number, found: Detection[]): number {
    this.#pattern.lastIndex = at;
    const match = this.#pattern.exec(text);
    if (!match) return at;
    const lead = match[1]!;
    const body = match[2]!;
    const end = this.#pattern.lastIndex;
    if (this.#isAmbiguous && !looksRandom(body)) return end;
    if (this.#isBodyAlone) {
      if (!isPlaceholder(body)) found.push(detectionAt(text, end - body.length, end, this.#rule));
    } else if (!isSampleToken(lead + body)) {
      found.push(detectionAt(text, at - lead.length, end, this.#rule, this.#isAmbiguous ? 1 : 2));
    }
    return end;
  }
}
