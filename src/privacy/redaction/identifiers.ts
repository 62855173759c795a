import { isIPv4, isIPv6 } from "node:net";
import { passesLuhn } from "../secrets/rules/cards.ts";

export const IDENTIFIER_KINDS = ["email", "iban", "card", "national_id", "phone", "ip", "home"] as const;
export type IdentifierKind = (typeof IDENTIFIER_KINDS)[number];

interface IdentifierRule {
  readonly kind: IdentifierKind;
  /** Global. Every repeat is bounded, or starts only at the head of a run, so that time stays linear. */
  readonly pattern: RegExp;
  /** One spelling for all ways to write the identifier, or undefined when the match fails its check. */
  readonly canonical: (found: string) => string | undefined;
}

interface RuleGroup {
  /** The text as these rules see it, which must be as long as the text itself. */
  readonly read?: (text: string) => string;
  /** Quick tests, all of which the text must pass before the rules are worth running. */
  readonly prechecks: readonly RegExp[];
  readonly rules: readonly IdentifierRule[];
}

const digitsOf = (text: string): string => text.replace(/\D/g, "");
const compact = (text: string): string => text.replace(/[ .-]/g, "").toUpperCase();

const luhnDigits = (found: string): string | undefined => (passesLuhn(digitsOf(found)) ? digitsOf(found) : undefined);

function checkedIban(found: string): string | undefined {
  const iban = compact(found);
  const asNumber = (iban.slice(4) + iban.slice(0, 4)).replace(/[A-Z]/g, (letter) => String(parseInt(letter, 36)));
  return iban.length >= 15 && BigInt(asNumber) % 97n === 1n ? iban : undefined;
}

/** The pattern where it is not part of a longer word, a decimal fraction or one of our hashes. It may follow `\n`. */
const alone = (pattern: RegExp): RegExp =>
  new RegExp(String.raw`(?:(?<![A-Za-z\d]|\d\.|\bh_)|(?<=\\[nrt]))(?:${pattern.source})(?![A-Za-z\d]|\.\d)`, "g");

/** Applied in this order: an IBAN holds what could pass for a card, and a card what could pass for a phone number. */
const NUMBERS: readonly (readonly [IdentifierKind, RegExp, IdentifierRule["canonical"]])[] = [
  ["iban", /[A-Za-z]{2}\d\d[A-Za-z\d]{11,30}/, checkedIban],
  ["iban", /[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?/, checkedIban],
  // Again without the short last group, which may have been the next word.
  ["iban", /[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}/, checkedIban],
  ["card", /[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5}/, luhnDigits],
  // United States, United Kingdom, Brazil, Spain, Italy, China, India and Canada.
  ["national_id", /\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}/, compact],
  ["national_id", /[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]/, compact],
  ["national_id", /\d{3}\.\d{3}\.\d{3}-\d\d/, compact],
  ["national_id", /[\dXYZ]\d{7}-?[A-Z]/, compact],
  ["national_id", /[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]/, compact],
  ["national_id", /\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]/, compact],
  ["national_id", /(?<!\d )[2-9]\d{3} \d{4} \d{4}(?! \d)/, compact],
  ["national_id", /(?<!\d[ -])\d{3}[ -]\d{3}[ -]\d{3}(?![ -]\d)/, luhnDigits],
  ["phone", /\+[1-9](?:[ .()-]{0,2}\d){7,14}/, digitsOf],
  ["phone", /(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}/, (found) => `1${digitsOf(found).slice(-10)}`],
  ["phone", /(?<!-)\(?0[1-9]\d{0,3}\)?(?:[ -]\d{3,4}[ -]?\d{3,4}|(?:[ .]\d\d){4})(?!-)/, digitsOf],
];
const SIX_DIGITS = /\d(?:[A-Za-z .()-]{0,6}\d){5}/;
const ANY_NUMBER = new RegExp(alone(new RegExp(NUMBERS.map(([, { source }]) => source).join("|"))).source);

/** Web pages and models group digits with no-break spaces, no-break hyphens and dashes. */
const withPlainSeparators = (text: string): string =>
  text.replace(/[\u00a0\u2000-\u200a\u202f\u3000]/g, " ").replace(/[\u2010-\u2013\u2212\uff0d]/g, "-");

/** An address that is written in these letters. An apostrophe may be in a name, but one in front is a quote. */
function emailIn(letter: string): RuleGroup {
  const inName = String.raw`[${letter}\p{N}._%+\-]`;
  const start = String.raw`(?:(?<!${inName}|\\(?=[nrt]))|(?<=\\[nrt]))`;
  const domain = String.raw`(?:[${letter}\p{N}\-]{1,63}\.){1,8}${letter}{2,24}`;
  const pattern = new RegExp(`${start}${inName}{1,256}(?:'${inName}{0,64}){0,2}(?:@|%40)${domain}`, "gv");
  const canonical = (found: string): string => found.replace("%40", "@").toLowerCase();
  return { prechecks: [/@|%40/], rules: [{ kind: "email", pattern, canonical }] };
}

/** The rules in their order. */
const GROUPS: readonly RuleGroup[] = [
  // These scripts set no space between an address and the words around it, so the first try leaves them out.
  emailIn(String.raw`[\p{L}--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{sc=Thai}]]`),
  emailIn(String.raw`\p{L}`),
  {
    read: withPlainSeparators,
    prechecks: [SIX_DIGITS, ANY_NUMBER],
    rules: NUMBERS.map(([kind, pattern, canonical]) => ({ kind, pattern: alone(pattern), canonical })),
  },
  {
    prechecks: [/\d\.\d{1,3}\.\d|:[\da-f]{0,4}:/i],
    rules: [
      {
        kind: "ip",
        pattern: alone(/\d{1,3}(?:\.\d{1,3}){3}/),
        canonical: (found) => (isIPv4(found) && !/^(?:127|0)\./.test(found) ? found : undefined),
      },
      {
        kind: "ip",
        pattern: alone(/[\da-fA-F]{1,4}(?::[\da-fA-F]{0,4}){2,7}/),
        canonical: (found) => (isIPv6(found) && /\d/.test(found) ? new URL(`http://[${found}]`).hostname : undefined),
      },
    ],
  },
  {
    prechecks: [/\/home\/|Users[/\\]/],
    rules: [
      {
        kind: "home",
        pattern: /(?<=\/home\/|\/Users\/)[^\s/\\"'[\]:,;]{1,64}|(?<=:\\{1,2}Users\\{1,2})[^\n/\\"'[\]:,;]{1,64}/g,
        canonical: (found) => found.toLowerCase(),
      },
    ],
  },
];

/** The text with each identifier of these kinds replaced. */
export function replaceIdentifiers(
  text: string,
  kinds: readonly IdentifierKind[],
  replacement: (kind: IdentifierKind, canonical: string) => string,
): string {
  let result = text;
  for (const { read = String, prechecks, rules } of GROUPS) {
    let seen = read(result);
    if (!prechecks.every((precheck) => precheck.test(seen))) continue;
    for (const { kind, pattern, canonical } of rules) {
      if (!kinds.includes(kind)) continue;
      let [head, end] = ["", 0];
      for (const { 0: found, index } of seen.matchAll(pattern)) {
        const spelling = canonical(found);
        if (spelling === undefined) continue;
        head += result.slice(end, index) + replacement(kind, spelling);
        end = index + found.length;
      }
      if (end === 0) continue;
      result = head + result.slice(end);
      seen = read(result);
    }
  }
  return result;
}

const PERSONAL_KINDS = IDENTIFIER_KINDS.filter((kind) => kind !== "ip");

/** For names, where four numbers with dots are a server or a version, and so do not count. */
export const holdsIdentifier = (text: string): boolean => replaceIdentifiers(text, PERSONAL_KINDS, () => "") !== text;
