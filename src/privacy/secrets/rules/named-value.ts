import type { Detection } from "../text/detection.ts";
import { MIN_RUN } from "../text/prefilter.ts";
import type { NameKind } from "./names.ts";
import { inEnglish } from "./translations.ts";
import { isBasicCredential, isPlaceholder, isPublicId, isUuid, looksRandom } from "./values.ts";

const SCHEME = /^\s*(?:(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|dpop|ssws|splunk)[ +]+)?/i;
/** Words of a message about a credential. "The" and "is" are left out, since passphrases have them too. */
const SENTENCE =
  /(?:^|\s)(?:must|should|your|enter|not|required|optional|invalid|incorrect|characters|password|passphrase|key|token|secret)(?:[\s.:,]|$)/i;
const COOKIE_PAIR = /(?:^|;)\s?([^\s=;]{1,128})=("?)([^\s;"]*)/g;
const COOKIE_ATTRIBUTE = /^(?:path|domain|expires|max-age|samesite|priority|version)$/i;
/** Several words, an error code such as `ERR_HTTP2_STREAM`, the path of a file, a host and port, a date, a version or a prompt. */
const NOT_A_TOKEN =
  /[^!-~\xc0-\u024f]|^[A-Z]{1,16}(?:_[A-Z\d]{1,12}){1,8}$|\/[\w-]{1,64}\.[a-z]{2,4}$|^[a-z][a-z\d.-]{0,64}:\d{2,5}$|^\d{4}-\d\d-\d\dT|^v\d+\.\d+\.\d|~\$$/;
/** Words with at most one digit, as in `address_line1` and `x-b3-traceid`, or a file's name. */
const FIELD_OR_FILE = /^[A-Za-z_.-]*\d?[A-Za-z_.-]*(?:\(\d+\))?$|^[\w-]+\.[a-z]{2,4}$/;
/** A scheme of any name, such as Digest, before something that is not a plain word. */
const OTHER_SCHEME = /^[A-Za-z][\w-]{0,32} (?=\S{0,64}[\d=])/;
/** Words whose digits are part of them. */
const NUMBERED_WORD = /(?:base|sha|utf|int|md|oauth|ipv)-?(?:\d|16|32|64|128|256|512)(?!\d)/g;
const MIN_TOKEN_LENGTH = 8;

const withoutNumberedWords = (value: string) => value.slice(0, 256).replace(NUMBERED_WORD, "x");

const isToken = (value: string) =>
  value.length >= MIN_TOKEN_LENGTH &&
  !NOT_A_TOKEN.test(value) &&
  ((/\d/.test(withoutNumberedWords(value)) && /[a-z]/i.test(value)) ||
    (value.length >= 16 && (looksRandom(value) || /^[a-z]*$/.test(value))) ||
    isBasicCredential(value));

export const isRandomRun = (value: string): boolean =>
  value.length >= MIN_RUN && looksRandom(value) && /^[\w+/=.~-]*$/.test(value) && !isUuid(value) && !isPublicId(value);

/** A message about a credential, or its label in another language. */
function isMessage(value: string): boolean {
  if (value.includes(" ") && SENTENCE.test(value)) return true;
  const lower = value.slice(0, 256).toLowerCase();
  return !/\d/.test(lower) && /^[a-z]+$|[^!-~]/.test(lower) && /(?<![a-z])_[a-z_]+_(?![a-z])/.test(inEnglish(lower));
}

function meets(value: string, needs: NameKind["needs"]): boolean {
  if (needs === "any") return value.length >= 3 && !isMessage(value);
  if (needs === "mixed")
    return isRandomRun(value) || (isToken(value) && !isUuid(value) && !FIELD_OR_FILE.test(withoutNumberedWords(value)));
  return needs === "random" ? isRandomRun(value) : isToken(value);
}

/** A quick answer for most of the values that stand beside a vague name. */
export const isTooShort = (value: string, { needs }: NameKind): boolean => needs === "random" && value.length < MIN_RUN;

/** Adds the secret in a value that goes with a sensitive name. `offset` is where the value starts in its text. */
export function findInNamedValue(value: string, kind: NameKind, offset: number, found: Detection[]): void {
  const { rule, needs } = kind;
  if (needs === "harmless" || isTooShort(value, kind)) return;
  if (needs === "cookie" && value.includes("=")) return findCookies(value, offset, found);
  const scheme = (rule === "authorization" ? OTHER_SCHEME.exec(value)?.[0] : undefined) ?? SCHEME.exec(value)![0];
  const secret = value.slice(scheme.length).trimEnd();
  const hasScheme = rule === "authorization" && scheme.trim() !== "";
  if (!meets(secret, hasScheme ? "any" : needs) || isPlaceholder(secret)) return;
  const start = offset + scheme.length;
  found.push({ start, end: start + secret.length, rule, secret, rank: 0, quote: "" });
}

/** Any cookie may be the session, so every value goes but those too short to be one. */
function findCookies(header: string, offset: number, found: Detection[]): void {
  for (const { 0: pair, 1: name = "", 3: value = "", index } of header.matchAll(COOKIE_PAIR)) {
    if (value.length < 6 || COOKIE_ATTRIBUTE.test(name) || isPlaceholder(value)) continue;
    const end = offset + index + pair.length;
    found.push({ start: end - value.length, end, rule: "cookie", secret: value, rank: 0, quote: "" });
  }
}
