import { hasRecordId } from "./record-ids.ts";
import { hashed, isCodeName, isHashed, isKnown, MAX_NAME_LENGTH, type Hash } from "./words.ts";

const MAX_SPACES = 5;
const PIECE = /![rs](?=\})|[ ._:/(){}[\]'",*<>#-]|[A-Za-z\d]+/y;
const STARTS_WORD = /^[A-Za-z\d]/;
const COUNTED = /(?:step|turn|attempt|round|cycle|iteration|retry|chunk|batch|span|http)[ _#:-]{1,2}$/i;
const NAMES_TOOL = /(?:^| )(?:execute_tool|tools\/call) $/;

function tokenAt(name: string, start: number): string {
  const space = name.indexOf(" ", start);
  return name.slice(start, space === -1 ? undefined : space);
}

/** The length of the safe word, sign or kept value that starts there, or 0. */
function safeLengthAt(name: string, start: number, kept: readonly string[]): number {
  const before = name.slice(0, start);
  if (start === 0 || NAMES_TOOL.test(before)) {
    const token = tokenAt(name, start);
    if (isCodeName(token) || isHashed(token)) return token.length;
  }
  let longest = 0;
  for (const value of kept) {
    const isWhole = name.startsWith(value, start) && !STARTS_WORD.test(name.charAt(start + value.length));
    if (isWhole) longest = Math.max(longest, value.length);
  }
  if (longest > 0) return longest;
  PIECE.lastIndex = start;
  const piece = PIECE.exec(name)?.[0] ?? "";
  if (!STARTS_WORD.test(piece)) return piece.length;
  return isKnown(piece) || (/^\d{1,3}$/.test(piece) && COUNTED.test(before)) ? piece.length : 0;
}

/**
 * The start of a name that is safe to keep: known words, a leading name from code, and values that are kept anyway.
 * From the first word that is none of these, all becomes `*`, because what follows a piece of content is content too.
 */
export function safeHead(written: string, kept: readonly string[] = []): string {
  const name = written.slice(0, MAX_NAME_LENGTH);
  let position = 0;
  let spaces = 0;
  while (position < name.length) {
    if (name[position] === " " && ++spaces > MAX_SPACES) return `${name.slice(0, position)} *`;
    const length = safeLengthAt(name, position, kept);
    if (length === 0) break;
    position += length;
  }
  if (position === written.length) return written;
  const head = name.slice(0, position);
  return `${head.slice(0, Math.max(head.lastIndexOf(" "), head.lastIndexOf("/")) + 1)}*`;
}

/** For names that must stay distinct, such as a metric's: the whole name, or its hash. */
export const wholeOrHashed = (name: string, hash: Hash): string =>
  safeHead(name) === name ? name : hashed(name, hash);

const LIBRARY =
  /^@[a-z][\w.-]*\/[\w./-]+$|^[a-z][\w-]*(?:\.[a-z]+)+\/[\w./-]+$|^[\w./-]*(?:instrumentation|opentelemetry)[\w./-]*$/i;
const PROGRAM = /^[a-z]+(?:-[a-z]+)?-(?:app|api|agents?|service|server|client|sdk|tracer|worker)$/;

/** Scopes are named after packages, which use hyphens freely. */
export const isPackageName = (name: string): boolean =>
  name.length <= MAX_NAME_LENGTH && (LIBRARY.test(name) || PROGRAM.test(name)) && !hasRecordId(name);
