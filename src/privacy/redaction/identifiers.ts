import { isIPv4, isIPv6 } from "node:net";
import { passesLuhn } from "../secrets/cards.ts";

export const IDENTIFIER_KINDS = ["email", "iban", "card", "national_id", "phone", "ip", "home"] as const;
export type IdentifierKind = (typeof IDENTIFIER_KINDS)[number];

export interface IdentifierRule {
  readonly kind: IdentifierKind;
  /** Global. Every repeat is bounded, or starts only at the head of a run, so that time stays linear. */
  readonly pattern: RegExp;
  /** One spelling for all ways to write the identifier, or undefined when the match fails its check. */
  readonly canonical: (found: string) => string | undefined;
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
  new RegExp(
    String.raw`(?:(?<![A-Za-z\d]|\d\.|\bh_)|(?<=\\[nrt]))(?:${pattern.source})(?![A-Za-z\d]|\.\d)`,
    `g${pattern.flags}`,
  );

/** Applied in this order: an IBAN holds what could pass for a card, and a card what could pass for a phone number. */
export const IDENTIFIER_RULES: readonly IdentifierRule[] = [
  {
    kind: "email",
    // An apostrophe may be in a name, but one in front is a quote.
    pattern:
      /(?:(?<![\p{L}\p{N}._%+-]|\\(?=[nrt]))|(?<=\\[nrt]))[\p{L}\p{N}._%+-]{1,256}(?:'[\p{L}\p{N}._%+-]{0,64}){0,2}(?:@|%40)(?:[\p{L}\p{N}-]{1,63}\.){1,8}\p{L}{2,24}/gu,
    canonical: (found) => found.replace("%40", "@").toLowerCase(),
  },
  { kind: "iban", pattern: alone(/[A-Z]{2}\d\d[A-Z\d]{11,30}/i), canonical: checkedIban },
  { kind: "iban", pattern: alone(/[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?/), canonical: checkedIban },
  // Again without the short last group, which may have been the next word.
  { kind: "iban", pattern: alone(/[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}/), canonical: checkedIban },
  {
    kind: "card",
    pattern: alone(/[2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5}/),
    canonical: luhnDigits,
  },
  // United States, United Kingdom, Brazil, Spain, Italy, China, India and Canada.
  { kind: "national_id", pattern: alone(/\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}/), canonical: compact },
  { kind: "national_id", pattern: alone(/[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]/), canonical: compact },
  { kind: "national_id", pattern: alone(/\d{3}\.\d{3}\.\d{3}-\d\d/), canonical: compact },
  { kind: "national_id", pattern: alone(/[\dXYZ]\d{7}-?[A-Z]/), canonical: compact },
  { kind: "national_id", pattern: alone(/[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]/), canonical: compact },
  { kind: "national_id", pattern: alone(/\d{6}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]/), canonical: compact },
  { kind: "national_id", pattern: alone(/(?<!\d )[2-9]\d{3} \d{4} \d{4}(?! \d)/), canonical: compact },
  { kind: "national_id", pattern: alone(/(?<!\d[ -])\d{3}[ -]\d{3}[ -]\d{3}(?![ -]\d)/), canonical: luhnDigits },
  { kind: "phone", pattern: alone(/\+[1-9](?:[ .()-]{0,2}\d){7,14}/), canonical: digitsOf },
  {
    kind: "phone",
    pattern: alone(/(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}/),
    canonical: (found) => `1${digitsOf(found).slice(-10)}`,
  },
  {
    kind: "phone",
    pattern: alone(/(?<!-)\(?0[1-9]\d{0,3}\)?(?:[ -]\d{3,4}[ -]?\d{3,4}|(?:[ .]\d\d){4})(?!-)/),
    canonical: digitsOf,
  },
  {
    kind: "ip",
    pattern: alone(/\d{1,3}(?:\.\d{1,3}){3}/),
    canonical: (found) => (isIPv4(found) && !/^(?:127|0)\./.test(found) ? found : undefined),
  },
  {
    kind: "ip",
    pattern: alone(/[\da-f]{1,4}(?::[\da-f]{0,4}){2,7}/i),
    canonical: (found) => (isIPv6(found) && /\d/.test(found) ? new URL(`http://[${found}]`).hostname : undefined),
  },
  {
    kind: "home",
    pattern: /(?<=\/home\/|\/Users\/)[^\s/\\"'[\]:,;]{1,64}|(?<=:\\{1,2}Users\\{1,2})[^\n/\\"'[\]:,;]{1,64}/g,
    canonical: (found) => found.toLowerCase(),
  },
];

const SIX_DIGITS = /\d(?:[A-Za-z .()-]{0,6}\d){5}/;

/** What text must show before the rules of a kind are worth running. */
const PRECONDITIONS: Record<IdentifierKind, RegExp> = {
  email: /@|%40/,
  iban: SIX_DIGITS,
  card: SIX_DIGITS,
  national_id: SIX_DIGITS,
  phone: SIX_DIGITS,
  ip: /\d\.\d{1,3}\.\d|:[\da-f]{0,4}:/i,
  home: /\/home\/|Users[/\\]/,
};

/** The rules that could find something in this text. Most text needs none. */
export function rulesFor(text: string, rules: readonly IdentifierRule[]): IdentifierRule[] {
  const met = [...new Set(Object.values(PRECONDITIONS))].filter((precondition) => precondition.test(text));
  return rules.filter(({ kind }) => met.includes(PRECONDITIONS[kind]));
}
