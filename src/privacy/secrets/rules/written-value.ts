// Reads the value that is written at a place in running text.
import type { Detection } from "../text/detection.ts";
import { lineAfter } from "../text/lines.ts";
import { read } from "../text/match-at.ts";
import { isLiteral, NEAR, type Spacing } from "./literals.ts";
import { findInNamedValue, isTooShort } from "./named-value.ts";
import type { NameKind } from "./names.ts";

/** From an opening quote up to the one that closes it. */
const QUOTED = new RegExp(
  [
    /(?:"""|''')[^"'\n]{1,8192}/,
    /"(?:[^"\\\n]|\\.){0,8192}/,
    /'(?:[^'\\\n]|\\.){0,8192}/,
    /`[^`\n]{0,8192}/,
    /[“„«「][^“”»」\n]{0,256}/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "y",
);
/** In `"password: " + typed`, the quote closes a string. */
const CLOSING_QUOTE = /^.(?:\s|[,;)\]}](?:\s|$|["']))/;
/** The word before a token in an `Authorization` header. */
const SCHEME = "(?:(?:[Bb]earer|BEARER|[Bb]asic|[Tt]oken|Bot|Api-?[Kk]ey|Key|Negotiate|NTLM|DPoP|SSWS|Splunk) )?";
/** Scripts that put no space after a value end it too. */
const BARE = new RegExp(`${SCHEME}[^\\s"'\`\\u0e00-\\u0e7f\\u3000-\\ud7ff\\uff00-\\uffef]*`, "y");
/** Where a bare value runs into the next pair, an escaped line break or markup. */
const BARE_END = /[;,&][A-Za-z_][\w .-]{0,40}[=:]|\\[nrt\\]|\\$|<\/|<br/;
const CLOSERS = ",;.)]}:>";

export function withoutClosers(value: string): string {
  let end = value.length;
  while (end > 0 && CLOSERS.includes(value[end - 1]!)) end--;
  return value.slice(0, end);
}

/** Adds the secret in the quoted string that opens at `at`. Returns whether one opens there. */
export function findInQuoted(text: string, at: number, kind: NameKind, found: Detection[]): boolean {
  const quoted = read(QUOTED, text, at);
  const opening = /^(?:"""|''')/.test(quoted) ? 3 : 1;
  if (quoted && !CLOSING_QUOTE.test(quoted)) findInNamedValue(quoted.slice(opening), kind, at + opening, found);
  return quoted !== "";
}

/** Adds the secret in the quoted or bare value at `at`. Returns the length of a bare one. */
export function findInWritten(text: string, at: number, kind: NameKind, spacing: Spacing, found: Detection[]): number {
  if (findInQuoted(text, at, kind, found)) return 0;
  const value = readBare(text, at);
  if (value === "" || isTooShort(value, kind)) return 0;
  if (isLiteral(value, lineAfter(text, at + value.length), spacing)) findInNamedValue(value, kind, at, found);
  return value.length;
}

function readBare(text: string, at: number): string {
  // Most values end early; reading on to the next space for each pair of a long list would be quadratic.
  const near = read(BARE, text.slice(at, at + NEAR), 0);
  const value = near.length < NEAR || BARE_END.test(near) ? near : read(BARE, text, at);
  const end = value.search(BARE_END);
  return withoutClosers(end === -1 ? value : value.slice(0, end));
}
