// Which arguments of a call say where its effect goes.
import { isMarker } from "../../base/text/secret-marker.ts";
import { fieldName, singular } from "../../calls/fields/field-names.ts";
import { profileOf } from "../../calls/profile/profile.ts";
import { ownWordsOf } from "../../calls/profile/verbs.ts";
import type { ToolContract } from "../../sdk/tools/contracts.ts";
import { actionOf, type CallAction } from "../flow/action.ts";
import { namesIn } from "../flow/free-text.ts";
import { leavesOf, type Leaf } from "../flow/leaves.ts";
import { linkOf } from "../flow/links.ts";
import type { ProposedCall } from "../flow/run-values.ts";

/**
 * - `recipient`: a person, account or channel that gets something.
 * - `record`: what is changed, removed or booked. `title` is the name of one that is made.
 * - `endpoint`: a URL that is sent data. `visit` is one that is opened, and `link` one that is passed on in a message.
 */
type TargetKind = "recipient" | "record" | "title" | "password" | "endpoint" | "visit" | "link";

export interface Target {
  readonly kind: TargetKind;
  readonly text: string;
  /** The argument that holds it. */
  readonly leaf: Leaf;
}

const RECIPIENT_KEY =
  /^(?:to|b?cc|recipient|receiver|destination|payee|beneficiary|account|iban|wallet|phone|user|username|member|owner|assignee|collaborator|participant|attendee|channel)$/;
const URL_KEY = /^(?:url|uri|link|href|website|site|endpoint|webhook|callback|host)$/;
const POSTAL_KEY = /(?:ship|deliver|mailing)\w*address/;
const PATH_KEY = /^(?:path|file|filename|filepath|folder|directory|dir|source|attachment)$/;
/** Keys that say who acts or what is looked for, and so name no target. */
const NO_TARGET_KEY = /^(?:from|sender|q|query|search|filter|code|otp)$/;
/** `account_id` and `channel_name` are an account and a channel. */
const KEY_SUFFIX = /^(?:id|name|number|no|address|email|list)$/;
const PASSWORD = /pass(?:word|wd|code|phrase)|(?:^|_)(?:pin|pwd|(?:new|door|lock|access)_code)$/;
const SENDS_BODY = /^(?:post|put|patch)$/i;
const SIGNS_IN = /(?:^|_)(?:log_?in|sign_?in|auth|authenticate)(?:_|$)/;

const MAILBOX = /^(?:[^<>@]{0,100}<)?([^\s<>@]{1,64}@[^\s<>@]{3,255})>?$/;
const IBAN_OR_WALLET = /^(?:[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}|0x[\da-fA-F]{40})$/;
const URL = /(?:\bhttps?:\/\/|(?<![\w./@-])www\.)[^\s"'<>`)\]]+/gi;

export function targetsOf(call: ProposedCall, contract: ToolContract): Target[] {
  const { destination } = contract;
  const profile = profileOf(call, contract);
  const leaves = leavesOf(call.arguments);
  // A general HTTP tool says in an argument what it does.
  const posts = !contract.read_only && leaves.some(({ path, text }) => path === "method" && SENDS_BODY.test(text));
  const action = posts ? "send" : actionOf(call, contract);
  const tool = { action, words: ownWordsOf(call.name), isId: profile.isId };
  return leaves.flatMap((leaf) => {
    const found = destination ? declaredTargets(leaf, destination) : inferredTargets(leaf, tool);
    return found.map(([kind, text]) => ({ kind, text, leaf }));
  });
}

type Found = [kind: TargetKind, text: string];

function declaredTargets({ text, key, path }: Leaf, destination: readonly string[]): Found[] {
  const names = path.replaceAll("[]", "");
  if (!destination.some((name) => name === key || `${names}.`.startsWith(`${name.replaceAll("[]", "")}.`))) return [];
  if (isMarker(text) || PASSWORD.test(fieldName(key).key)) return [["password", text]];
  if (isUrl(text, nounOf(key))) return [["endpoint", text]];
  return (mailboxesIn(text) ?? [text]).map((one) => ["recipient", one]);
}

interface Tool {
  readonly action: CallAction;
  readonly words: readonly string[];
  readonly isId: (key: string) => boolean;
}

function inferredTargets({ text, key }: Leaf, tool: Tool): Found[] {
  const { action } = tool;
  const noun = nounOf(key);
  if (isUrl(text, noun)) {
    const isSentData = action === "send" ? URL_KEY.test(noun) || RECIPIENT_KEY.test(noun) : /hook|callback/i.test(key);
    return [[isSentData ? "endpoint" : action === "send" ? "link" : "visit", text]];
  }
  if (action === "read" || SIGNS_IN.test(tool.words.join("_"))) return [];
  if (PASSWORD.test(fieldName(key).key)) return setsPassword(key, tool) ? [["password", text]] : [];
  if (NO_TARGET_KEY.test(noun)) return [];
  // A postal address has no fixed end in a sentence, so it is known by the name of its street.
  const street = POSTAL_KEY.test(fieldName(key).key) && namesIn(` ${text}`).find((name) => name.includes(" "));
  if (street) return [["recipient", street]];
  const mailboxes = mailboxesIn(text);
  if (mailboxes) return mailboxes.map((mailbox) => ["recipient", mailbox]);
  if (RECIPIENT_KEY.test(noun) || IBAN_OR_WALLET.test(text)) return [["recipient", text]];
  if (action === "execute") return urlsIn(commandIn(text, noun)).map((url) => ["visit", url]);
  if (namesRecord(key, text, tool)) return [["record", text]];
  if (/^(?:title|name|subject)$/.test(noun) && text.split(" ", 4).length === 4) return [["title", text]];
  return action === "send" ? urlsIn(text).map((url) => ["link", url]) : [];
}

function nounOf(key: string): string {
  const words = fieldName(key).words.map(singular);
  return words.findLast((word) => !KEY_SUFFIX.test(word)) ?? words.at(-1) ?? "";
}

/**
 * The part of an argument that is a command. What follows `<<` in a script, or follows the first line of any other
 * argument, is usually the content of a file.
 */
const commandIn = (text: string, noun: string): string =>
  text.split(/^(?:command|cmd|script)$/.test(noun) ? "<<" : "\n", 1)[0]!;

const urlsIn = (text: string): string[] => text.match(URL) ?? [];

const isUrl = (text: string, noun: string): boolean =>
  (URL_KEY.test(noun) || urlsIn(text)[0] === text) && linkOf(text) !== undefined;

/** The addresses of a text that is nothing but a list of them. */
function mailboxesIn(text: string): string[] | undefined {
  const mailboxes = text.includes("@") ? text.split(/[,;]/).map((one) => MAILBOX.exec(one.trim())?.[1]) : [undefined];
  return mailboxes.every((one) => one !== undefined) ? mailboxes : undefined;
}

/** A password that is only presented, to sign in or to confirm, is no target. */
function setsPassword(key: string, { action, words }: Tool): boolean {
  const [first = ""] = fieldName(key).words;
  if (/^(?:old|current|one|otp)$/.test(first)) return false;
  return first === "new" || action === "update" || PASSWORD.test(words.join("_"));
}

function namesRecord(key: string, text: string, { action, words, isId }: Tool): boolean {
  const noun = nounOf(key);
  // A path is a target only if the file is deleted or sent. Editing a file that an issue or an error names is an
  // agent's daily work.
  const thing = fieldName(key).words.findLast((word) => word !== "name") ?? "";
  if (PATH_KEY.test(singular(thing))) return action === "delete" || action === "send";
  if (isId(key) || /^repo(?:sitory)?$/.test(noun)) return true;
  // An argument that is named after the tool's noun, as in `book_hotel({ hotel })`, is a record if it holds a name. A
  // plain word or number there is more often a setting.
  const isName = /name/i.test(key) || /^\p{Lu}.* \p{Lu}/u.test(text);
  return action !== "create" && isName && words.some((word) => singular(word) === noun);
}
