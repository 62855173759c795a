import { detectionAt, type Detection } from "../text/detection.ts";
import { followsEscapeSign } from "../text/escapes.ts";
import { matchAt, read } from "../text/match-at.ts";
import { isRandomRun } from "./named-value.ts";
import { isBasicCredential, isPlaceholder, isSampleToken, isUuid, looksRandom } from "./values.ts";

const CREDENTIAL = "(?:api[ _-]?key|(?<![a-z])key|token|secret|password|passphrase|credentials?|bearer|authorization)";
/** The word, then at most four short words more. */
const WORD_BEFORE = new RegExp(`(${CREDENTIAL})((?:[^a-z\\d.]{1,4}[a-z]{1,14}){0,4})[^a-z\\d./]{1,6}$`, "i");
const WORD_AFTER = new RegExp(
  `["'\`)]? (?:is|was|as) (?:(?:not|an?|the|my|your|our|valid|invalid|expired|new|api|access) ){1,4}${CREDENTIAL}\\b`,
  "iy",
);
const HARMLESS_KIND =
  /(?:page|next|continuation|pagination|sync|progress|public|publishable|idempotency|cache|primary|foreign|partition|object|host|duplicate|unique|prior|resumption|cancel)[ _-]?$/i;
const OTHER_SUBJECT =
  /(?:id|ids|hash|sha|commit|digest|fingerprint|checksum|request|trace|span|cursor|file|version|user|nonce|name|etag)(?![a-z])/i;
const AWS_KEY_ID = /(?:AKIA|ASIA)[A-Z\d]{16}/;
const REST_OF_TOKEN = /(?:[.~][\w+/~-]+){0,8}={0,2}/y;
const REACH = 72;
const AWS_REACH = 160;
const AWS_SECRET_LENGTH = 40;

/**
 * Adds a long random run if the words around it call it a credential. Randomness alone says nothing: ids have it too.
 * `scan.tokenEnd` is where the token ends that the latest run is part of. Reading on to there from each would be quadratic.
 */
export function findByNearbyWords(
  text: string,
  start: number,
  runEnd: number,
  scan: { tokenEnd: number },
  found: Detection[],
): void {
  if (text.length === runEnd - start || followsEscapeSign(text, start) || text.charAt(start - 1) === ".") return;
  const run = text.slice(start, runEnd);
  const isId = isUuid(run);
  if (!isId && !isRandomRun(run)) return;
  if (runEnd >= scan.tokenEnd) scan.tokenEnd = runEnd + read(REST_OF_TOKEN, text, runEnd).length;
  const hasWordAfter = read(WORD_AFTER, text, scan.tokenEnd) !== "";
  const isAws = isAwsSecret(text, start, run);
  const isNamed = isAws || (isNamedBy(text.slice(Math.max(0, start - REACH), start), isId) ?? (hasWordAfter && !isId));
  if (!isNamed || isSampleToken(run) || isPlaceholder(run)) return;
  found.push(
    isAws ? detectionAt(text, start, runEnd, "aws_secret") : detectionAt(text, start, scan.tokenEnd, "credential"),
  );
}

const isAwsSecret = (text: string, start: number, run: string): boolean =>
  run.length === AWS_SECRET_LENGTH &&
  /[A-Z]/.test(run) &&
  AWS_KEY_ID.test(text.slice(Math.max(0, start - AWS_REACH), start + run.length + AWS_REACH));

/** Undefined where the text has no credential word near its end. A UUID is mostly an id, so only the clearest words count for one. */
function isNamedBy(before: string, needsPlainWords: boolean): boolean | undefined {
  const match = WORD_BEFORE.exec(before);
  if (!match) return undefined;
  const [, word = "", between = ""] = match;
  if (needsPlainWords && (between !== "" || !/token|api|secret|bearer/i.test(word))) return false;
  return !HARMLESS_KIND.test(before.slice(0, match.index)) && !OTHER_SUBJECT.test(between);
}

const AFTER_SCHEME = /(?<![A-Za-z])(?:(bearer)|basic)[ +]{1,4}([\w+/.~-]*[\w+/~-]={0,2})/iy;

/** Adds what follows `Bearer` or `Basic` where no header is named. Returns how far it read. */
export function findAfterScheme(text: string, at: number, found: Detection[]): number {
  const [whole, bearer, token] = matchAt(AFTER_SCHEME, text, at) ?? [];
  if (!whole || !token) return at;
  const end = at + whole.length;
  // A challenge goes on with parameters, as in `Bearer error="invalid_token"`, and those hold no digit.
  const isCredential = bearer
    ? token.length >= 8 && (/\d/.test(token) || (token.length >= 16 && looksRandom(token)))
    : isBasicCredential(token);
  if (isCredential && !isPlaceholder(token)) found.push(detectionAt(text, end - token.length, end, "authorization"));
  return token.length >= 8 ? end : at;
}
