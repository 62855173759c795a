import type { Value } from "../../base/model/common.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import { holdsIdentifier } from "./identifiers.ts";
import { wholeOrHashed } from "./names.ts";
import { hasLongNumber, hasRecordId } from "./record-ids.ts";
import { isHost, safeQuery, safeUrl } from "./urls.ts";
import {
  hashed,
  hasKnownWord,
  isJoinedSentence,
  isKnown,
  isPhraseName,
  isUnspacedSentence,
  isSymbol,
  MAX_NAME_LENGTH,
  safePath,
  type Hash,
} from "./words.ts";

/** The value itself if it fits, a stand-in if it does not, or undefined when the attribute must go. */
export type Fit = (value: Value) => Value | undefined;

/** Above any count or duration, and below card numbers. */
const MAX_NUMBER = 1e12;
const [MIN_INTEGER, MAX_INTEGER] = [BigInt(-MAX_NUMBER), BigInt(MAX_NUMBER)];
/** Where text is expected, a number is a code or a counter, and a longer one may be a phone or an account. */
const MAX_NUMBER_AS_TEXT = 1e6;
const MAX_LIST_LENGTH = 128;
const MAX_LABEL_BYTES = 64;

const NUMBER = /^-?\d{1,8}(?:\.\d{1,20})?$/;
const GRADE = /^(?:[A-F]|\d{1,3})$/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?$/;
const SLUG = /^[\w@][\w.:/@+=-]*$/;
const LABEL = /^[\p{L}\p{N}_().-]+(?: [\p{L}\p{N}_().-]+){0,3}$/u;
const VERSION =
  /^(?:v?\d{1,8}(?:[._-]\d{1,8}){0,4}(?:[.+-]?[a-z]{1,8}[\d.]{0,12})?(?:\+[\da-z.]{1,24})?|[\da-f]{7,40})$/i;
/** How machines spell ids: after a provider's prefix, or as a UUID, a counter, hex, or random letters and digits. */
const ISSUED_IDS = [
  /^(?:call|chatcmpl|cmpl|resp|msg|req|toolu|tooluse|fc|gen|ses|wf)[_-](?:[a-z\d]{1,8}[_-])?[A-Za-z\d]+$/,
  /^(?:call|tooluse|thread|conv|run|asst)_(?=.*[A-Z])[\w-]{20,64}$/,
  /^(?:session|sess|conversation|conv|thread|run|cycle)[_-][\da-f]{1,64}$/,
  /^\d{1,6}$/,
  /^(?=.*[a-f])[\da-f]{16,64}$/,
  /^(?=.*\d[A-Za-z])(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d]{8,64}$/,
];
const ISSUED_ID = new RegExp(ISSUED_IDS.map(({ source }) => source).join("|"));
/** Gemini CLI numbers a session's prompts after its UUID. */
const UUID_ID = /^((?:[a-z]{1,12}[_-]){0,2})[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}(?:#{1,8}\d{1,6})?$/;
const LANGUAGE = /^[A-Za-z][A-Za-z+#-]{0,15}$/;
const ERROR_CODE =
  /^(?:[A-Za-z]{0,32}Error:E[A-Z_]{2,24}|-?\d{1,5}|[\dA-Z]{5}|[A-Z]{1,6}[_-]?\d{3,5}|SQLSTATE\[[\dA-Z]{5}\])$/;
/** A class after its path, as Go, PHP and Python write it: `github.com/lib/pq.Error`, `<class 'ValueError'>`. */
const QUALIFIED_CLASS = /^[\w*.<>/\\-]*[./\\](\w*(?:Error|Exception))$|^<class '([\w.]+)'>$/;
/** Django and Express routes may be regular expressions. */
const ROUTE = /^[\w.~:*?{}<>[\]()/^$+|\\-]*$/;
const SQL_SUMMARY = /^(?:SELECT|INSERT|UPDATE|DELETE|MERGE) /;
const MEDIA_TYPE = /^(?:application|text|image|audio|video|multipart)\/[a-z+-]{1,24}(?:; ?charset=utf-8)?$/i;
const PRODUCT = /^[A-Za-z][A-Za-z_-]{0,23}(?:\/[A-Za-z]{1,10} |\/)v?\d{1,4}(?:\.\d{1,5}){0,3}/;
const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|::1)$/;

export const isSmallNumber = (value: Value): boolean =>
  typeof value === "bigint"
    ? value < MAX_INTEGER && value > MIN_INTEGER
    : typeof value === "number" && !(Math.abs(value) >= MAX_NUMBER);
export const isTime = (value: Value): boolean => typeof value === "string" && TIME.test(value);

const isSlug = (text: string): boolean => SLUG.test(text) && !holdsIdentifier(text);
const isName = (text: string): boolean => isSlug(text) && !hasRecordId(text);
const isImpersonalId = (text: string): boolean => !hasLongNumber(text) && !holdsIdentifier(text);
const isKnownTerm = (text: string): boolean => isKnown(text) && !text.includes(" ");
const isWord = (text: string): boolean => isSymbol(text) || isKnownTerm(text);
const isLabel = (text: string): boolean =>
  Buffer.byteLength(text) <= MAX_LABEL_BYTES &&
  LABEL.test(text) &&
  !hasRecordId(text) &&
  !holdsIdentifier(text) &&
  !isUnspacedSentence(text) &&
  (!text.includes(" ") || isPhraseName(text));

const isFamiliar = (part: string): boolean => part.length === 1 || isKnown(part) || hasKnownWord(part);
/** A key in the middle of a path often names a person, as in `users.jroe.plan`. A last key or a list's name seldom does. */
const isSafeStep = (part: string, rest: string): boolean =>
  rest === "" || isFamiliar(part) || (part.endsWith("s") && rest.startsWith("["));

function isIssuedId(text: string): boolean {
  const prefix = UUID_ID.exec(text)?.[1];
  if (prefix === undefined) return ISSUED_ID.test(text) && isImpersonalId(text);
  return prefix.length <= "adk-".length || isKnown(prefix) || ISSUED_ID.test(`${prefix}0`);
}

/** A scope may name whose mailbox or calendar it opens, so each part that is not made of known words becomes `*`. */
function safeScope(scope: string): string {
  return scope.startsWith("https://")
    ? safeUrl(scope)
    : scope.replace(/[^:/]+/g, (part) => (isKnown(part) ? part : "*"));
}

function classOf(text: string): string | undefined {
  const match = text.length <= MAX_NAME_LENGTH ? QUALIFIED_CLASS.exec(text) : null;
  const name = match?.[1] ?? match?.[2];
  return name !== undefined && isSymbol(name) ? name : undefined;
}

/** A name, perhaps with a version after it, or an address. */
function isServer(text: string): boolean {
  const name = text.replace(/[/@]v?\d[\w.+-]{0,31}$/, "");
  return isName(name) || isLabel(name) || (/[.:]/.test(text) && isHost(text) && !holdsIdentifier(text));
}

/** Makes a rule for text apply to any value. Small numbers and lists of text fit wherever text does. */
function forText(fit: (text: string) => string): Fit {
  const fitOne: Fit = (value) => {
    if (typeof value === "string") return value === "" ? value : fit(value);
    return typeof value === "boolean" || (isSmallNumber(value) && Math.abs(Number(value)) < MAX_NUMBER_AS_TEXT)
      ? value
      : undefined;
  };
  return (value) => (Array.isArray(value) ? fitList(value, fitOne) : fitOne(value));
}

/** Returns the list itself where no item changes, so that a caller can tell. */
export function fitList(list: Value[], fit: Fit): Value | undefined {
  const items = list.slice(0, MAX_LIST_LENGTH).map(fit);
  if (!items.every((item) => item !== undefined)) return undefined;
  return list.every((item, index) => Object.is(item, items[index])) ? list : items;
}

export type Shapes = ReturnType<typeof createShapes>;
export type ShapeName = keyof Shapes;

/** What the value of an allowlisted key may look like. Text that does not fit is hashed, so that it still groups. */
export function createShapes(hash: Hash, isDeclaredTool: (name: string) => boolean) {
  const orHashed = (fits: (text: string) => boolean) => (text: string) =>
    text.length <= MAX_NAME_LENGTH && fits(text) ? text : hashed(text, hash);
  const impersonal = (fits: (text: string) => boolean) => orHashed((text) => fits(text) && !holdsIdentifier(text));
  // Names come again in every trace. Ids are content, so they are never cached.
  const forName = (fit: (text: string) => string): Fit => forText(memoizeByName(fit));
  const known = orHashed((text) => isKnownTerm(text.replace(/_\d{1,3}$/, "")) || isWordList(text) || GRADE.test(text));
  const service = orHashed((text) => isSlug(text) || isLabel(text));
  const anyHashed = forText((text) => hashed(text, hash));
  const digest: Fit = (value) => anyHashed(typeof value === "bigint" || typeof value === "number" ? `${value}` : value);

  return {
    number: (value) => (isSmallNumber(value) || (typeof value === "string" && NUMBER.test(value)) ? value : undefined),
    boolean: (value) =>
      typeof value === "boolean" || (typeof value === "string" && /^(?:true|false)$/i.test(value)) ? value : undefined,
    time: (value) => (isTime(value) ? value : undefined),
    /** A member of an open enum that instrumentation fills in. */
    word: forName(orHashed(isWord)),
    /** A member of an enum that a model, a user or an application fills in, where one word may be content. */
    known: forName(known),
    /** A class or code of error. `_OTHER` is what the conventions use when there is none. */
    code: forName((text) => (ERROR_CODE.test(text) || isWord(text) ? text : (classOf(text) ?? "_OTHER"))),
    /** Chosen by a developer, with no spaces and nothing like a record id. */
    name: forName(orHashed((text) => isName(text) || isDeclaredTool(text))),
    /** A name that may be a few words. */
    label: forName(orHashed((text) => isName(text) || isLabel(text) || isDeclaredTool(text))),
    /** A label that an application may have made from a prompt, with hyphens for its spaces. */
    agent: forName(orHashed((text) => (isName(text) || isLabel(text)) && !isJoinedSentence(text))),
    /** A name in which dates and generated parts are usual: models, pods, regions. */
    slug: forName(orHashed(isSlug)),
    /** An id that a developer may have chosen, or built from a customer's number. */
    chosen_id: forText(orHashed((text) => isIssuedId(text) || (isSlug(text) && isImpersonalId(text)))),
    /** Names with commas between them. */
    names: forName(orHashed((text) => text.split(/, ?/).every(isName))),
    /** A programming language. */
    language: forName(orHashed((text) => LANGUAGE.test(text))),
    // With no name configured, SDKs use the path of the executable, which may lie in a home folder.
    service: forName((text) => service(text.replace(/^(unknown_service:).*[/\\]/, "$1"))),
    /** A database operation, then the tables that it touches. */
    summary: forName(orHashed((text) => isLabel(text) || (SQL_SUMMARY.test(text) && text.split(" ").every(isName)))),
    /** Held to the rule for span names. */
    title: forName((text) => wholeOrHashed(text, hash)),
    /** A path into a payload, or a finding such as `unknown_key:gen_ai.my_field`. */
    field: forName((text) => safePath(text, hash, text.includes(":") ? isFamiliar : isSafeStep)),
    version: forName(impersonal((text) => (VERSION.test(text) && !/^\d{10,}$/.test(text)) || isKnown(text))),
    /** Made by a machine. Ids that people make up often hold a name or a record. */
    id: forText(orHashed(isIssuedId)),
    hash: digest,
    host: forName(impersonal(isHost)),
    /** A server goes by its address or by the name that it gives itself. */
    server: forName(orHashed(isServer)),
    /** OAuth scopes, with spaces between them. */
    scopes: forText((text) => text.split(" ", MAX_LIST_LENGTH).map(safeScope).join(" ")),
    /** An address that may be a person's. */
    peer: forName(orHashed((text) => LOOPBACK.test(text))),
    url: forName(safeUrl),
    query: forName(safeQuery),
    route: forName((text) =>
      text.length <= MAX_NAME_LENGTH && ROUTE.test(text) && !hasRecordId(text) && !holdsIdentifier(text)
        ? text
        : safeUrl(text),
    ),
    media_type: forName(orHashed((text) => MEDIA_TYPE.test(text))),
    /** The first product and version of a user agent. */
    product: forName((text) => PRODUCT.exec(text)?.[0] ?? known(text)),
  } satisfies Record<string, Fit>;
}

/** Some SDKs write a list of finish reasons as JSON or with commas. */
const isWordList = (text: string): boolean => /[[,]/.test(text) && isKnown(text.replace(/["[\],]/g, " "));
