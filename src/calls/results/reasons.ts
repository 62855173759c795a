import type { ErrorReason } from "../../sdk/attributes/layers.ts";

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"));

const CREDENTIAL = String.raw`(?:api ?key|(?:access|auth|bearer|api) token|credentials?)`;

/** What a quota of space, machines or credit is called. Unlike one of requests, it does not refill with time. */
const CAPACITY = String.raw`(?:storage|disk|space|mailbox|inbox|volume|file ?system|size|capacity|[cg]pus?|memory|seats?|licen[sc]es?|credits?|insufficient|[kmgt](?:i )?b|bytes)`;
const FULL_QUOTA = anyOf(
  String.raw`\b${CAPACITY}\b.{0,40}\bquota\b|\bquota\b.{0,40}\b${CAPACITY}\b`,
  String.raw`\bis over quota|\bedquot\b`,
  // Kubernetes names the resource last, and it may be of any kind.
  String.raw`\bquota\b.* requested: \S+=`,
);
const USED_UP = /\b(?:exceed|exhaust|over\b|reach|full\b|used\b|out of|insufficient|edquot)/;
const OF_A_RATE = anyOf(
  String.raw`(?:\bper |\d+ \w+ a |/)(?:s|sec|second|min|minute|hour|day)\b`,
  String.raw`\b(?:rate|daily|hourly|bandwidth|throughput|too many requests|(?:request|query|call)s? quota)\b`,
);

const SERVICE = "(?:service|server|system|database|backend|upstream|gateway|api|temporarily)";
/** A thing that can be sold out or taken, with any id that it has. */
const ON_OFFER = String.raw`(?:item|product|seat|room|flight|slot|date|time|size|option|name|username)s?(?: \S*[\d…]\S*)?`;
const IS = "(?:is |are )?(?:currently )?";
const UNAVAILABLE = "(?:un|not (?:currently )?)available";
/** After "unavailable", these limit it to what was asked for. "For maintenance" and "for an hour" do not. */
const FOR_REQUEST = String.raw`(?:for (?!maintenance|now|the moment|an? |\d+ (?:sec|min|hour))|(?:in|on|to|with) (?:this|that|your)\b)`;

/** The first row that matches decides. Rows are tested on lower-case words. */
const WORDING: readonly (readonly [ErrorReason, RegExp])[] = [
  [
    "rate_limited",
    /\brate ?limit|too many requests|\bthrottl|\bquota\b|resource exhausted|too (?:quickly|frequent)|限流|频繁/,
  ],
  [
    "unauthenticated",
    anyOf(
      String.raw`\bunauthori[sz]ed|\bunauthenticated|\bauthentication\b|\bnot (?:authed|authenticated|logged in|signed in)`,
      String.raw`\b(?:invalid|missing|expired|bad|incorrect|no) (?:\w+ )?${CREDENTIAL}|\binvalid (?:token|auth|grant)\b`,
      String.raw`\b(?:${CREDENTIAL}|token) (?:\w+ ){0,3}(?:expired|revoked|invalid|missing|required|not (?:set|found|valid|configured|provided))`,
    ),
  ],
  [
    "permission_denied",
    /\bpermission|\bforbidden|\baccess (?:is )?denied|\bnot (?:authori[sz]ed|permitted)|\bauthorization exception|\b(?:eacces|eperm)\b|\b(?:insufficient|missing) (?:scope|privilege)|权限/,
  ],
  [
    "timeout",
    /\btimed out|\btimeout(?: (?:error|exception|expired|exceeded|after|of|to)\b|\W*$)|deadline exceeded|超时/,
  ],
  [
    "internal",
    anyOf(
      String.raw`\binternal (?:server )?error|\b(?:attribute|reference|name|import|index|zero division|unbound local|recursion|module not found) error`,
      String.raw`\bnull (?:pointer|reference)|cannot read propert|is not a function|none type|\bpanic\b|segmentation fault`,
      String.raw`out of memory|no space left|(?:disk|volume|file ?system|memory) (?:is )?full|\bfailed to (?:launch|initiali[sz]e)`,
    ),
  ],
  [
    "unavailable",
    anyOf(
      String.raw`\b${SERVICE} ${IS}(?:${UNAVAILABLE}|down)|\boverloaded|try again later`,
      String.raw`bad gateway|\b(?:cannot|could not|unable to|failed to) connect`,
    ),
  ],
  [
    "not_found",
    anyOf(
      String.raw`\bnot ?found|\bno such\b|\b(?:does|do)(?: not|n't) exist|\bno (?:\w+ ){1,4}found|\bno (?:results?|match)`,
      String.raw`\b(?:could not|couldn't|cannot|can't|unable to) (?:find|locate)|did not (?:resolve|match any)|\benoent\b|\bunknown (?!error)\w`,
      "不存在|未找到|找不到|見つかり|nicht gefunden|no encontrad|não encontrad|introuvable|non trovat|не найден",
    ),
  ],
  ["conflict", /\balready\b|\bduplicate|\bconflict|\beexist\b|unique constraint|\b(?:is |dead)locked|已存在/],
  [
    "invalid_argument",
    /\binvalid|\bvalidation|\brequired\b|\bmust\b|\bshould\b|\bexpected\b|\bsyntax|\bmalformed|\bambiguous|division by zero|\bmissing\b|\bunsupported|\bnot (?:a )?valid|out of range|bad request|illegal argument|\b(?:eisdir|enotdir|einval)\b|无效|参数/,
  ],
  [
    "refused",
    anyOf(
      String.raw`\bnot (?:enough|allowed|eligible)|\binsufficient|\bcannot be\b|\b(?:declined|refused|rejected|denied|expired)\b`,
      String.raw`sold out|out of stock|\bexceed|\btoo (?:many|large|long|late)`,
      String.raw`\b(?:${CAPACITY}|${ON_OFFER}) ${IS}full\b`,
      String.raw`\b${ON_OFFER} ${IS}${UNAVAILABLE}|${UNAVAILABLE} ${FOR_REQUEST}`,
    ),
  ],
  // Anything else that is unavailable is taken for a thing that the tool depends on.
  [
    "unavailable",
    anyOf(
      String.raw`${UNAVAILABLE}|\bunreachable|\b(?:is|are) (?:currently )?(?:down|offline)\b`,
      String.raw`\bnot (?:responding|reachable)|\b(?:under|for) maintenance|\boutage\b`,
    ),
  ],
];

/** An error says what went wrong at its start. */
const MAX_LENGTH = 500;
/** What an error quotes is the caller's text, and may hold any word. */
const QUOTED = /https?:\/\/\S+|(?<=\s)(?:'[^'\n]*'|`[^`\n]*`|\/\S+)/g;

/** `FileNotFoundError` reads as `file not found error`. */
const inWords = (text: string): string => text.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();

/** Whether an error says that a quota is used up which no wait will refill. */
export function namesFullQuota(text: string): boolean {
  if (!/quot/i.test(text)) return false;
  const opening = text.slice(0, MAX_LENGTH);
  const words = inWords(opening.replace(QUOTED, "…"));
  return FULL_QUOTA.test(words) && USED_UP.test(words) && !OF_A_RATE.test(inWords(opening));
}

/** The reason that an error's message, class or code gives in words. */
export function reasonInWords(text: string): ErrorReason | undefined {
  if (namesFullQuota(text)) return "refused";
  const opening = text.slice(0, MAX_LENGTH);
  for (const words of [opening.replace(QUOTED, "…"), opening].map(inWords)) {
    const found = WORDING.find(([, pattern]) => pattern.test(words));
    if (found) return found[0];
  }
  return undefined;
}

const STATUSES: Record<string, ErrorReason> = {
  401: "unauthenticated",
  402: "refused",
  403: "permission_denied",
  404: "not_found",
  408: "timeout",
  409: "conflict",
  410: "not_found",
  412: "conflict",
  423: "conflict",
  429: "rate_limited",
  502: "unavailable",
  503: "unavailable",
  504: "timeout",
  529: "unavailable",
};

export const reasonOfStatus = (status: string): ErrorReason =>
  STATUSES[status] ?? (status < "500" ? "invalid_argument" : "internal");
