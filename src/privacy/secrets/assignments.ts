import { codeAt } from "../../base/text/code-at.ts";
import type { Finding } from "./finding.ts";
import { findInNamedValue, isTooShort } from "./named-value.ts";
import { MAX_NAME_LENGTH, senseOfParameter, SOME_CREDENTIAL, type Sense } from "./names.ts";
import { looksRandom } from "./values.ts";

export type SenseOf = (name: string) => Sense | undefined;

const NAME_CHARACTERS = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w.-]/.test(String.fromCharCode(code))));
const isInName = (text: string, index: number) => {
  const code = index >= 0 && index < text.length ? codeAt(text, index) : 0;
  return code < 128 && NAME_CHARACTERS[code] === 1;
};

const QUOTE = "[\"'`]";
/** What may stand between a name and its value. The groups are the link in a list, of an XML element, and in prose. */
const LINK = new RegExp(
  [
    `(?:${QUOTE}?,?\\s{1,40}${QUOTE}?value${QUOTE}? ?[:=] ?)`,
    ": [|>][+-]?\\r?\\n {1,40}(?![ -])",
    `(?:${QUOTE}?\\]|${QUOTE}|\\*\\*)?[ \\t]{0,40}(?::[ ]?(?:str|string) ?=|=>|:=|=(?!=)|:(?!:)|：)(?:\\*\\* )?[ \\t]{0,40}(?:\\[(?=["']))?(?:[bfr](?=["']))?`,
    `(${QUOTE},\\s{0,40}b?(?=${QUOTE}))`,
    "(>)",
    "( {1,40}\\| | (?:is:? )?)",
  ].join("|"),
  "y",
);
const QUOTED = /"(?:[^"\\\n]|\\.){0,8192}|'(?:[^'\\\n]|\\.){0,8192}|`[^`\n]{0,8192}/y;
const SCHEME = "(?:(?:[Bb]earer|BEARER|[Bb]asic|[Tt]oken|Bot|Api-?[Kk]ey|Key|Negotiate|NTLM|DPoP|SSWS|Splunk) )?";
const BARE = new RegExp(`${SCHEME}[^\\s"'\`]*`, "y");
const BARE_PARAMETER = /[^\s"'`&#<>\\]*/y;
const BARE_COOKIES = /[^\r\n"'`\\]*/y;
const COOKIE_NAME = /[\w.-]{1,128}=/y;
const ELEMENT_TEXT = /[^<\n]{0,8192}(?=<\/)/y;
/** Where a bare value runs into the next pair, an escaped line break or markup. */
const BARE_END = /[;,&][A-Za-z_][\w .-]{0,40}[=:]|\\[nrt\\]|\\$|<\/|<br/;
const NEAR = 256;
const CLOSERS = ",;.)]}:>";
/** A variable, property, call or type. */
const EXPRESSION = /^[!(&*@]{0,2}[A-Za-z_$][\w$]*(?:\??\.[A-Za-z_$#]|[([<])|^[([{/!|>]/;
const IDENTIFIER = /^[A-Za-z_$][A-Za-z_$-]*(?:8|16|32|64|256)?(?:Array)?$|^-?\d{1,3}$|^0x[\da-f]{1,8}$/i;
const TYPE_NAME = /^[A-Z][A-Za-z]{2,16}\d{1,3}(?:[A-Z][a-z]{3,16}){1,4}$/;
const MINIFIED = /^[\w$]{1,2}[)}][=;{]/;
const LINE_END = /\r?\n|$/y;

function read(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.test(text) ? text.slice(at, pattern.lastIndex) : "";
}

function endsLine(text: string, at: number): boolean {
  LINE_END.lastIndex = at;
  return LINE_END.test(text);
}

/**
 * Reads `name = value`, in the syntax of shells, headers, URLs, YAML, XML, flags and source code, around a credential
 * word seen at `at`. Returns how far it read.
 */
export function findAssignment(text: string, at: number, senseOf: SenseOf, found: Finding[]): number {
  let nameEnd = at;
  while (isInName(text, nameEnd)) nameEnd++;
  LINK.lastIndex = nameEnd;
  const link = LINK.exec(text);
  if (!link) return nameEnd;
  const valueStart = nameEnd + link[0].length;
  let nameStart = at;
  while (at - nameStart < MAX_NAME_LENGTH && isInName(text, nameStart - 1)) nameStart--;

  const { 1: list, 2: element, 3: space } = link;
  const name = text.slice(nameStart, nameEnd);
  const isFlag = name.startsWith("--");
  const before = nameStart > 0 ? text[nameStart - 1] : "";
  if ((space === " " && !isFlag && !name.includes("_")) || (element && before !== "<")) return nameEnd;
  const isParameter = link[0] === "=" && (before === "?" || before === "&" || text.startsWith("&amp;", nameStart - 5));
  const isFirstParameter = link[0] === "=" && nameStart === 0;
  let sense =
    (isParameter || isFirstParameter ? senseOfParameter(name) : undefined) ??
    senseOf(before === " " && /^(?:key|token)$/i.test(name) ? withWordBefore(text, nameStart, nameEnd) : name);
  if (!sense || sense.needs === "opaque") return nameEnd;
  // With only a space or a comma between them, the two may be unrelated, unless the name is plainly a setting's.
  const isSetting = sense.needs === "any" && name.includes("_");
  if (!isFlag && !isSetting && (list || space === " ")) sense = SOME_CREDENTIAL;
  else if (!isFlag && (list || space) && sense.needs === "any") sense = { rule: sense.rule, needs: "token" };

  const quoted = read(QUOTED, text, valueStart);
  if (quoted) {
    // In `"password: " + typed`, the quote closes a string.
    if (!/^.(?:\s|[,;)\]}](?:\s|$|["']))/.test(quoted)) findInNamedValue(quoted.slice(1), sense, valueStart + 1, found);
    return valueStart;
  }
  const isCookieList = sense.needs === "cookie" && read(COOKIE_NAME, text, valueStart) !== "";
  if (element || isCookieList || isParameter) {
    const value = read(element ? ELEMENT_TEXT : isParameter ? BARE_PARAMETER : BARE_COOKIES, text, valueStart);
    findInNamedValue(withoutClosers(value), sense, valueStart, found);
    return resumeAt(nameEnd, valueStart, value);
  }

  const value = readBare(text, valueStart);
  if (isTooShort(value, sense)) return nameEnd;
  const isTight = link[0] === "=" || (isFlag && !/^[-<[A-Z]+$|^-/.test(value));
  const isVariable = isTight && /^[A-Z\d_]+$/.test(name) && !value.includes("(");
  if (
    isVariable ||
    (!/^(?:this|self)\./.test(name) && isLiteral(value, isTight, endsLine(text, valueStart + value.length)))
  )
    findInNamedValue(value, sense, valueStart, found);
  return resumeAt(nameEnd, valueStart, value);
}

/** A value may hold the next name, as in `auth: password: x`, but reading a long one again would be quadratic. */
const resumeAt = (nameEnd: number, valueStart: number, value: string) =>
  value.length > NEAR ? valueStart + value.length : nameEnd;

/** "API key" and "page token" are names of two words. */
function withWordBefore(text: string, nameStart: number, nameEnd: number): string {
  let start = nameStart - 1;
  while (nameStart - start < 16 && isInName(text, start - 1)) start--;
  return text.slice(start, nameEnd);
}

function readBare(text: string, at: number): string {
  // Most values end early; reading on to the next space for each pair of a long list would be quadratic.
  const near = read(BARE, text.slice(at, at + NEAR), 0);
  const value = near.length < NEAR || BARE_END.test(near) ? near : read(BARE, text, at);
  const end = value.search(BARE_END);
  return withoutClosers(end === -1 ? value : value.slice(0, end));
}

function withoutClosers(value: string): string {
  let end = value.length;
  while (end > 0 && CLOSERS.includes(value[end - 1]!)) end--;
  return value.slice(0, end);
}

/** Tells an unquoted value from source code and prose. `isTight` is for `name=value`, which those seldom write. */
function isLiteral(value: string, isTight: boolean, isLastOnLine: boolean): boolean {
  if (value.length >= 16 && !value.includes("(") && looksRandom(value)) return true;
  const namesCredential = /key|token|secret|password|auth|^_/i.test(value);
  if (EXPRESSION.test(value))
    return (
      /\d/.test(value) &&
      !/[([{<]/.test(value) &&
      (!namesCredential || value.startsWith("!")) &&
      (isTight || isLastOnLine)
    );
  if (TYPE_NAME.test(value) || MINIFIED.test(value)) return false;
  if (!IDENTIFIER.test(value)) return true;
  if (namesCredential && /[a-z][A-Z]|_/.test(value)) return false;
  return isTight || (isLastOnLine && /^[a-z-]{6,}$/.test(value));
}
