// Four digits in a row, digits scattered among letters, or a run of hex digits that stands alone.
const RECORD_ID = /\p{Nd}{4}|\d[a-z]+\d+[a-z]+\d|(?<![a-z\d])(?=[a-f]{0,8}\d)[a-f\d]{4,}(?![a-z\d])/iu;

const US_FORMS =
  "1003 1040 1041 1042 1065 1095 1098 1099 1120 1450 1500 2290 2553 2848 4506 4868 5498 5500 8821 8879 8949";

/**
 * Names of standards and public forms, whose number is not a record id. After a word that could also mean a record,
 * only listed numbers count, since `form_4821` could be someone's submission.
 */
const DESIGNATIONS: readonly (readonly [words: string, numbers: string])[] = [
  ["iso iec ieee ansi astm nist fips", "\\d{3,5}"],
  ["rfc erc eip irs", "\\d{3,4}"],
  ["form forms tax cms", US_FORMS],
  ["ed x curve", "25519"],
  ["e", "164"],
  ["d", "365"],
];

const anyOf = (list: string): string => `(?:${list.replaceAll(" ", "|")})`;
const DESIGNATION = new RegExp(
  DESIGNATIONS.map(([words, numbers]) => `${anyOf(words)}[_.-]?${anyOf(numbers)}`).join("|"),
  "gi",
);
/** Tested on a word's first letter and what stands before it. */
const STARTS_WORD = /(?:^|[^A-Za-z\d]).$|[a-z][A-Z]$/;
/** Tested on what follows. A few letters may, as in `1099NEC`, but no more digits: it could be the head of an id. */
const ENDS_WORD = /^(?![_.-]\d|[A-Za-z]*\d)/;

const withoutDesignations = (text: string): string =>
  text.replace(DESIGNATION, (found, at: number) => {
    const end = at + found.length;
    const isWord = STARTS_WORD.test(text.slice(Math.max(0, at - 1), at + 1)) && ENDS_WORD.test(text.slice(end));
    return isWord ? "_" : found;
  });

const DATE = /(?<!\d)20\d\d-?[01]\d-?[0-3]\d(?![ _.-]?\d)/g;
const SPACED_DIGITS = /(?<![a-z\d])(\d+)[ _.()+-]+(?=\d)/gi;
const SEVEN_DIGITS = /\d(?:[ _.()+-]*\d){6}/;
const LONG_NUMBER = /(?<![a-z\d])[a-z]*\d{7,}[a-z]*(?![a-z\d])/i;

/**
 * Seven digits or more, however they are spaced, that stand as a number of their own: a phone, a card or an account.
 * Random ids have such runs by chance, but among other letters and digits.
 */
export const hasLongNumber = (text: string): boolean =>
  SEVEN_DIGITS.test(text) && LONG_NUMBER.test(text.replace(DATE, "").replace(SPACED_DIGITS, "$1"));

export const hasRecordId = (text: string): boolean => RECORD_ID.test(text) && RECORD_ID.test(withoutDesignations(text));
