// What each UTF-16 code unit is, worked out the first time that it is met.

export const SEPARATOR = -1;
/** A separator that may begin an escape or a scrubbed secret's marker. */
const OPENER = -2;
/** Of a script that puts no space between words, so each character counts as one. */
export const UNSPACED = -3;

const UNSPACED_SCRIPT = /[\p{Ideographic}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;
const WORD_CHARACTER = /[\p{L}\p{N}\p{M}]/u;

/** A weight is below 2^31, and has this bit set only for a digit. */
export const DIGIT_BIT = 30;

export const isDigit = (code: number): boolean => code >= 48 && code <= 57;

/** For a letter or digit its weight, for any other character its class, and 0 until `classOf` has met it. */
export const CLASSES = new Int32Array(2 ** 16);
const weights = new Int32Array(2 ** 16);
const lowerCases = new Uint16Array(2 ** 16);

export const lowerCaseOf = (code: number): number =>
  (lowerCases[code] ||= String.fromCharCode(code).toLowerCase().charCodeAt(0));

function weigh(code: number): number {
  const mixed = Math.imul(lowerCaseOf(code) + 1, 0x9e3779b1);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 2) | (Number(isDigit(code)) << DIGIT_BIT);
}

/** What a character adds to a `Polynomial`: a positive number, the same in either letter case. */
export const weightOf = (code: number): number => (weights[code] ||= weigh(code));

function classify(code: number): number {
  const character = String.fromCharCode(code);
  if (UNSPACED_SCRIPT.test(character)) return UNSPACED;
  if (WORD_CHARACTER.test(character)) return weightOf(code);
  return character === "\\" || character === "[" ? OPENER : SEPARATOR;
}

export const classOf = (code: number): number => (CLASSES[code] ||= classify(code));
