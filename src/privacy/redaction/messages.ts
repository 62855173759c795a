import { isKnown } from "./words.ts";

const MAX_READ_LENGTH = 2048;
const MAX_WORDS = 32;

// Quotes and brackets separate words, but the marks inside an address, a path or an id do not, so that those go whole.
const TOKEN = /\[secret:[^\]\s]{1,80}\]|[^\s"'`,;=(){}[\]<>]+/g;
const SYSTEM_CODE =
  /^(?:E(?:CONN(?:REFUSED|RESET|ABORTED)|NOTFOUND|TIMEDOUT|PIPE|NOENT|ACCES|PERM|AI_AGAIN|HOSTUNREACH|NETUNREACH|ADDRINUSE|NOSPC|MFILE|PROTO|OF)|-32\d{3})$/;
const ERROR_CLASS = /^[A-Z][A-Za-z]{1,40}(?:Error|Exception)$/;
const HTTP_STATUS = /^[45]\d\d$/;
const BEFORE_STATUS = /^(?:|http|status|code|status_code|error|returned|responded)$/i;

function isKept(word: string, previous: string): boolean {
  if (HTTP_STATUS.test(word)) return BEFORE_STATUS.test(previous);
  return SYSTEM_CODE.test(word) || ERROR_CLASS.test(word) || isKnown(word);
}

/**
 * A message as the template that it was made from: known words, error codes and classes stay, and each run of other text
 * becomes one `*`. Errors that differ only in their names, ids and numbers come out equal.
 */
export function normalizeMessage(message: string): string {
  const words: string[] = [];
  let previous = "";
  for (const [token] of message.slice(0, MAX_READ_LENGTH).matchAll(TOKEN)) {
    const word = /^[.:]?(.{0,200}?)[.:!?]{0,3}$/.exec(token)?.[1] ?? "*";
    if (word === "") continue;
    if (words.length < MAX_WORDS && isKept(word, previous)) words.push(word);
    else if (words.at(-1) !== "*") words.push("*");
    previous = word;
  }
  return words.join(" ");
}
