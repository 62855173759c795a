import { codeAt } from "../../base/text/code-at.ts";
import { isMarker, MARKER_START } from "../../base/text/secret-marker.ts";
import { CLASSES, classOf, DIGIT_BIT, isDigit, SEPARATOR, UNSPACED, weightOf } from "./characters.ts";
import { MAX_PAYLOAD_LENGTH } from "./leaves.ts";
import { Polynomial } from "./polynomial.ts";

const MAX_MARKER_LENGTH = 64;
/** Up to here, copying a text costs less than asking Node to. */
const SHORT_TEXT = 32;
const DECIMAL = /^\d+\.\d+$/;
const DOT = 46;
const ZERO = 48;
const BRACKET = 91;
const BACKSLASH = 92;
const ESCAPED = new Set(Buffer.from("nrt"));
const MARKER_INITIAL = MARKER_START.charCodeAt(1);

/** For a reader that wants only the words. */
const UNKEYED = new Polynomial(0);

// The columns of a word's row. The last three are running totals, from the first word up to the end of this one.
const START = 0;
const END = 1;
const LENGTH = 2;
const DIGITS = 3;
const HASH = 4;
const ROW = 5;

/**
 * A text cut into runs of letters and digits. Values are compared by their words alone, so that letter case and
 * separators do not hide one. A decimal number is one word, and so is the marker of a scrubbed secret.
 *
 * A stretch of words is given as `from`, up to but not including `to`. One pass over the text leaves running totals,
 * from which any stretch is measured and hashed in a few steps.
 */
export class Words {
  static #reused = new Words(2 ** 16);

  /** The result holds only until the next call, which may reuse its room. */
  static of(text: string, polynomial = UNKEYED): Words {
    // Kept once it has grown, since room for a long text is 26 times its length, most of which is never touched.
    if (text.length >= Words.#reused.codes.length)
      Words.#reused = new Words(Math.max(text.length, MAX_PAYLOAD_LENGTH) + 1);
    const words = Words.#reused;
    words.#polynomial = polynomial;
    words.#read(text);
    return words;
  }

  text = "";
  count = 0;
  /** The text's code units, which are read much faster from here. */
  readonly codes: Uint16Array;
  readonly #bytes: Buffer;
  #polynomial = UNKEYED;
  /** A row of zeros, and then one for each word. */
  readonly #rows: Int32Array;

  private constructor(capacity: number) {
    this.codes = new Uint16Array(capacity);
    this.#bytes = Buffer.from(this.codes.buffer);
    this.#rows = new Int32Array(capacity * ROW);
  }

  start(word: number): number {
    return this.#rows[(word + 1) * ROW + START]!;
  }

  end(word: number): number {
    return this.#rows[(word + 1) * ROW + END]!;
  }

  /** In characters, not counting those between the words. */
  length(from: number, to: number): number {
    return this.#rows[to * ROW + LENGTH]! - this.#rows[from * ROW + LENGTH]!;
  }

  digits(from: number, to: number): number {
    return this.#rows[to * ROW + DIGITS]! - this.#rows[from * ROW + DIGITS]!;
  }

  /** Blind to letter case and to where one word ends. */
  polynomial(from: number, to: number): number {
    const before = this.#polynomial.shift(this.#rows[from * ROW + HASH]!, this.length(from, to));
    return (this.#rows[to * ROW + HASH]! - before) | 0;
  }

  /** The words as they were written, with all that stands between them. */
  spelling(from: number, to: number): string {
    return this.text.slice(this.start(from), this.end(to - 1));
  }

  /** The words in lower case, with nothing between them. */
  canonical(): string {
    let joined = "";
    for (let word = 0; word < this.count; word++) joined += this.spelling(word, word + 1);
    return joined.toLowerCase();
  }

  #read(text: string): void {
    this.text = text;
    this.count = 0;
    const { length } = text;
    if (length > SHORT_TEXT) this.#bytes.write(text, "utf16le");
    else for (let position = 0; position < length; position++) this.codes[position] = codeAt(text, position);
    // No loop runs past a backslash, so none needs to watch for the end.
    this.codes[length] = BACKSLASH;
    for (let position = 0; position < length;) {
      position = this.#readPlain(position);
      if (position < length) position = this.#readAny(position);
    }
  }

  /** Does what `readAny` would, for as long as there are only ordinary words and separators. Returns where it stopped. */
  #readPlain(from: number): number {
    const { codes } = this;
    const rows = this.#rows;
    // An import would be looked up at each use, and without `| 0` a number is boxed. Either slows the loop by a third.
    const classes = CLASSES;
    const separator = SEPARATOR | 0;
    const digitBit = DIGIT_BIT | 0;
    const base = this.#polynomial.base | 0;
    let row = (this.count * ROW) | 0;
    let length = rows[row + LENGTH]!;
    let digits = rows[row + DIGITS]!;
    let hash = rows[row + HASH]!;
    let position = from | 0;
    let found = classes[codes[position]!]!;
    for (;;) {
      while (found === separator) found = classes[codes[++position]!]!;
      if (found <= 0) break;
      const start = position;
      do {
        hash = (Math.imul(hash, base) + found) | 0;
        digits = (digits + (found >> digitBit)) | 0;
        found = classes[codes[++position]!]!;
      } while (found > 0);
      if (found === 0 || (digits !== rows[row + DIGITS] && codes[position] === DOT)) {
        position = start;
        break;
      }
      row += ROW;
      rows[row + START] = start;
      rows[row + END] = position;
      rows[row + LENGTH] = length += position - start;
      rows[row + DIGITS] = digits;
      rows[row + HASH] = hash;
    }
    this.count = row / ROW;
    return position;
  }

  /** Reads the word or the separator at `start`, and returns the position after it. */
  #readAny(start: number): number {
    const { text, codes } = this;
    const code = codes[start]!;
    const found = classOf(code);
    if (found > 0) return this.#readWord(start);
    // In JSON that was recorded as text, the letter of an escape is not part of the next word.
    if (code === BACKSLASH && ESCAPED.has(codes[start + 1]!)) return start + 2;
    if (code === BRACKET && codes[start + 1] === MARKER_INITIAL && text.startsWith(MARKER_START, start)) {
      const end = start + text.slice(start, start + MAX_MARKER_LENGTH).indexOf("]") + 1;
      if (!isMarker(text.slice(start, end))) return start + 1;
      this.#add(start, end);
      return end;
    }
    if (found === UNSPACED) this.#add(start, start + 1);
    return start + 1;
  }

  #readWord(start: number): number {
    const { codes } = this;
    let hasPoint = false;
    let after = start + 1;
    for (; ; after++) {
      if (classOf(codes[after]!) > 0) continue;
      if (codes[after] !== DOT || !isDigit(codes[after - 1]!) || !isDigit(codes[after + 1]!)) break;
      hasPoint = true;
    }
    let end = after;
    // 84.50 in a sentence is the 84.5 of a JSON result.
    if (hasPoint && DECIMAL.test(this.text.slice(start, end))) {
      while (codes[end - 1] === ZERO) end--;
      if (codes[end - 1] === DOT) end--;
    }
    this.#add(start, end);
    return after;
  }

  #add(start: number, end: number): void {
    const rows = this.#rows;
    const row = ++this.count * ROW;
    for (let column = LENGTH; column < ROW; column++) rows[row + column] = rows[row - ROW + column]!;
    rows[row + START] = start;
    rows[row + END] = end;
    rows[row + LENGTH]! += end - start;
    for (let position = start; position < end; position++) {
      const weight = weightOf(this.codes[position]!);
      rows[row + DIGITS]! += weight >> DIGIT_BIT;
      rows[row + HASH] = Math.imul(rows[row + HASH]!, this.#polynomial.base) + weight;
    }
  }
}
