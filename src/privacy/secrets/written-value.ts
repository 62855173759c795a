// Reads the value that is written at a place in running text, and tells it from source code and prose.
import type { Detection } from "./detection.ts";
import { lineAfter } from "./lines.ts";
import { findInNamedValue, isTooShort } from "./named-value.ts";
import type { Sense } from "./names.ts";
import { looksRandom } from "./values.ts";

/** How a name and its value are joined: `NAME=value` as in an environment, `name=value`, or with spaces or a colon. */
export type Joint = "variable" | "tight" | "loose";

const QUOTED =
  /(?:"""|''')[^"'\n]{1,8192}|"(?:[^"\\\n]|\\.){0,8192}|'(?:[^'\\\n]|\\.){0,8192}|`[^`\n]{0,8192}|[“„«「][^“”»」\n]{0,256}/y;
/** In `"password: " + typed`, the quote closes a string. */
const CLOSING_QUOTE = /^.(?:\s|[,;)\]}](?:\s|$|["']))/;
const SCHEME = "(?:(?:[Bb]earer|BEARER|[Bb]asic|[Tt]oken|Bot|Api-?[Kk]ey|Key|Negotiate|NTLM|DPoP|SSWS|Splunk) )?";
/** Scripts that put no space after a value end it too. */
const BARE = new RegExp(`${SCHEME}[^\\s"'\`\\u0e00-\\u0e7f\\u3000-\\ud7ff\\uff00-\\uffef]*`, "y");
/** Where a bare value runs into the next pair, an escaped line break or markup. */
const BARE_END = /[;,&][A-Za-z_][\w .-]{0,40}[=:]|\\[nrt\\]|\\$|<\/|<br/;
/** A value of up to this length is cheap to read twice. */
export const NEAR = 256;
const CLOSERS = ",;.)]}:>";

/** A variable's property, a pointer, a path or a block. */
const EXPRESSION = /^[!&*@]{0,2}[A-Za-z_$][\w$]*(?:\??\.|::)[A-Za-z_$#]|^[/!|>]/;
/** A variable or a type, with the marks that languages put on those: `&str`, `String?`, `str|None`. */
const IDENTIFIER =
  /^[&*?]?[\p{L}_$][\p{L}_$|-]*(?:8|16|32|64|256)?(?:Array)?\??$|^(?:[A-Z]{0,2}String|ID|Int|Boolean)!$|^-?\d{1,3}$|^0x[\da-f]{1,8}$/iu;
const TYPE_NAME = /^[A-Z][A-Za-z]{1,16}\d{1,5}(?:[A-Z][a-z]{2,16}){1,4}\??$/;
const MINIFIED = /^[\w$]{1,2}[)}][=;{]/;
const CREDENTIAL_WORD = /key|token|secret|password|auth|^_/i;

export function read(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.test(text) ? text.slice(at, pattern.lastIndex) : "";
}

export function withoutClosers(value: string): string {
  let end = value.length;
  while (end > 0 && CLOSERS.includes(value[end - 1]!)) end--;
  return value.slice(0, end);
}

/** Adds the secret in the quoted string that opens at `at`. Returns whether one opens there. */
export function findInQuoted(text: string, at: number, sense: Sense, found: Detection[]): boolean {
  const quoted = read(QUOTED, text, at);
  const opening = /^(?:"""|''')/.test(quoted) ? 3 : 1;
  if (quoted && !CLOSING_QUOTE.test(quoted)) findInNamedValue(quoted.slice(opening), sense, at + opening, found);
  return quoted !== "";
}

/** Adds the secret in the quoted or bare value at `at`. Returns the length of a bare one. */
export function findInWritten(text: string, at: number, sense: Sense, joint: Joint, found: Detection[]): number {
  if (findInQuoted(text, at, sense, found)) return 0;
  const value = readBare(text, at);
  if (value === "" || isTooShort(value, sense)) return 0;
  if (isLiteral(value, lineAfter(text, at + value.length), joint)) findInNamedValue(value, sense, at, found);
  return value.length;
}

function readBare(text: string, at: number): string {
  // Most values end early; reading on to the next space for each pair of a long list would be quadratic.
  const near = read(BARE, text.slice(at, at + NEAR), 0);
  const value = near.length < NEAR || BARE_END.test(near) ? near : read(BARE, text, at);
  const end = value.search(BARE_END);
  return withoutClosers(end === -1 ? value : value.slice(0, end));
}

/** `rest` is what follows on its line. Code and prose seldom write `name=value` without spaces. */
function isLiteral(value: string, rest: string, joint: Joint): boolean {
  if (/[([{<]/.test(value)) return isBracketedLiteral(value, rest, joint);
  if (joint !== "variable" && (TYPE_NAME.test(value) || MINIFIED.test(value))) return false;
  if (joint === "variable" || (value.length >= 16 && looksRandom(value))) return true;
  const namesCredential = CREDENTIAL_WORD.test(value);
  const isTight = joint === "tight";
  if (EXPRESSION.test(value)) {
    return /\d/.test(value) && (!namesCredential || value.startsWith("!")) && (isTight || rest === "");
  }
  if (!IDENTIFIER.test(value)) return true;
  if (namesCredential && /[a-z][A-Z]|_/.test(value)) return false;
  // A word in -ed is a state, as in `password: changed`.
  return isTight || (rest === "" && /^[a-z-]{6,}(?<!ed)$/.test(value));
}

const TEMPLATE = /^[$#%]?\{\{|^\$[({]/;
/** `getpass(`, `os.environ[`, or an opening bracket that a quote follows. */
const LOOKUP = /^(?:[a-z_][A-Za-z_]*\(|[A-Za-z_]\w*[._][\w.]+[([])|[([{]$/;
const SEVERAL_STATEMENTS = /=>|[;,].*[;,=]/;
/** A word right after a closing bracket, a name that starts with a digit, a sign that is no operator, or `Summer(2024`. */
const BAD_SYNTAX = /[)\]}>][A-Za-z\d]|[([{<]\d+[A-Za-z]{2}|\w[#@!][\w([{]|^[A-Z][a-z]+[([{]\d{4}/;

const isRandomPart = (part: string): boolean =>
  part.length >= 8 && /\d[a-z]*[A-Z]*\d|\d[a-z]/.test(part) && looksRandom(part);

/** Calls, indexes and generic types have brackets too, so a password is what no language would accept. */
function isBracketedLiteral(value: string, rest: string, joint: Joint): boolean {
  if (value.length > NEAR) return !value.includes("(") && looksRandom(value);
  if (TEMPLATE.test(value)) return false;
  if (joint === "variable" && !LOOKUP.test(value)) return true;
  if (SEVERAL_STATEMENTS.test(value)) return false;
  const hasDigit = /\d/.test(value);
  if (BAD_SYNTAX.test(value + rest.slice(0, 1)) && (hasDigit || /^(?:$|[\s;])/.test(rest))) return true;
  if (hasDigit && (value.split(/[^A-Za-z\d]+/).some(isRandomPart) || /^\w+<\w{6,}$/.test(value + rest))) return true;
  // Code that goes on in the next line breaks after a bracket, a comma or an operator.
  const endsInWord = /\w[!?#$%*]?$/.test(value) && !/^[^\s;]|[,([{|&+=>]$/.test(rest);
  const count = (brackets: RegExp) => (value + rest).match(brackets)?.length ?? 0;
  return value.length >= 6 && endsInWord && count(/[([{]/g) > count(/[)\]}]/g);
}
