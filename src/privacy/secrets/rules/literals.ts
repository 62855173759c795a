// Tells a value that is written without quotes from the source code and prose that may stand in its place.
import { looksRandom } from "./values.ts";

/** How a name and its value are joined: `NAME=value` as in an environment, `name=value`, or with spaces or a colon. */
export type Spacing = "variable" | "tight" | "loose";

/** A value of up to this length is cheap to read twice. */
export const NEAR = 256;

/** A variable's property, a pointer, a path or a block. */
const EXPRESSION = /^[!&*@]{0,2}[A-Za-z_$][\w$]*(?:\??\.|::)[A-Za-z_$#]|^[/!|>]/;
/** With the marks that languages put on those: `&str`, `String?`, `str|None`, `Uint8Array`. */
const VARIABLE_OR_TYPE = /^[&*?]?[\p{L}_$][\p{L}_$|-]*(?:8|16|32|64|256)?(?:Array)?\??$/iu;
const GRAPHQL_TYPE = /^(?:[A-Z]{0,2}String|ID|Int|Boolean)!$/iu;
const SMALL_NUMBER = /^-?\d{1,3}$|^0x[\da-f]{1,8}$/iu;
/** Such as `OAuth2Token`. */
const NUMBERED_TYPE = /^[A-Z][A-Za-z]{1,16}\d{1,5}(?:[A-Z][a-z]{2,16}){1,4}\??$/;
const MINIFIED = /^[\w$]{1,2}[)}][=;{]/;
const CREDENTIAL_WORD = /key|token|secret|password|auth|^_/i;
const SEVERAL_WORDS = /[a-z][A-Z]|_/;
/** A word in -ed is a state, as in `password: changed`. */
const LONG_WORD = /^[a-z-]{6,}(?<!ed)$/;

/** `rest` is what follows on its line. Code and prose seldom write `name=value` without spaces. */
export function isLiteral(value: string, rest: string, spacing: Spacing): boolean {
  if (/[([{<]/.test(value)) return isBracketedLiteral(value, rest, spacing);
  if (spacing === "variable") return true;
  if (NUMBERED_TYPE.test(value) || MINIFIED.test(value)) return false;
  if (value.length >= 16 && looksRandom(value)) return true;

  const namesCredential = CREDENTIAL_WORD.test(value);
  const [isTight, endsLine] = [spacing === "tight", rest === ""];
  if (EXPRESSION.test(value)) {
    return /\d/.test(value) && (!namesCredential || value.startsWith("!")) && (isTight || endsLine);
  }
  const mayBeCode = VARIABLE_OR_TYPE.test(value) || GRAPHQL_TYPE.test(value) || SMALL_NUMBER.test(value);
  if (!mayBeCode) return true;
  // `apiKey` and `db_password` are variables.
  if (namesCredential && SEVERAL_WORDS.test(value)) return false;
  return isTight || (endsLine && LONG_WORD.test(value));
}

const TEMPLATE = /^[$#%]?\{\{|^\$[({]/;
/** `getpass(`, `os.environ[`, or an opening bracket that a quote follows. */
const LOOKUP = /^(?:[a-z_][A-Za-z_]*\(|[A-Za-z_]\w*[._][\w.]+[([])|[([{]$/;
const SEVERAL_STATEMENTS = /=>|[;,].*[;,=]/;
const BAD_SYNTAX = [
  /[)\]}>][A-Za-z\d]/, // a word right after a closing bracket
  /[([{<]\d+[A-Za-z]{2}/, // a name that starts with a digit
  /\w[#@!][\w([{]/, // a sign that is no operator
  /^[A-Z][a-z]+[([{]\d{4}/, // Summer(2024
];
const UNCLOSED_ANGLE = /^\w+<\w{6,}$/;
const ENDS_IN_WORD = /\w[!?#$%*]?$/;
/** Code goes on at once, or breaks its line after a bracket, a comma or an operator. */
const CODE_GOES_ON = /^[^\s;]|[,([{|&+=>]$/;

const isRandomPart = (part: string): boolean =>
  part.length >= 8 && /\d[a-z]*[A-Z]*\d|\d[a-z]/.test(part) && looksRandom(part);

const leavesBracketOpen = (line: string): boolean => line.split(/[([{]/).length > line.split(/[)\]}]/).length;

/** Calls, indexes and generic types have brackets too, so a password is what no language would accept. */
function isBracketedLiteral(value: string, rest: string, spacing: Spacing): boolean {
  if (value.length > NEAR) return !value.includes("(") && looksRandom(value);
  if (TEMPLATE.test(value)) return false;
  if (spacing === "variable" && !LOOKUP.test(value)) return true;
  if (SEVERAL_STATEMENTS.test(value)) return false;

  const hasDigit = /\d/.test(value);
  const standsAlone = /^(?:$|[\s;])/.test(rest);
  if ((hasDigit || standsAlone) && BAD_SYNTAX.some((mistake) => mistake.test(value + rest.slice(0, 1)))) return true;
  if (hasDigit && (value.split(/[^A-Za-z\d]+/).some(isRandomPart) || UNCLOSED_ANGLE.test(value + rest))) return true;
  return value.length >= 6 && ENDS_IN_WORD.test(value) && !CODE_GOES_ON.test(rest) && leavesBracketOpen(value + rest);
}
