import { inEnglish } from "./translations.ts";

/** What a name says about the value that goes with it. */
export interface NameKind {
  /** The rule that a marker names. */
  readonly rule: string;
  /**
   * What the value must be to count as a secret. The vaguer the name, the more is required:
   * - `any`: any literal.
   * - `token`: letters with digits.
   * - `mixed`: a token that could not be the name of a field or a file.
   * - `random`: a long random run.
   * - `cookie`: a list of pairs.
   * - `harmless`: nothing is enough, as under the name of an id or a page cursor.
   */
  readonly needs: "any" | "token" | "mixed" | "random" | "cookie" | "harmless";
}

export type KindOf = (name: string) => NameKind | undefined;

/** A stricter kind, for a value that is only loosely tied to its name. */
export const requiring = (needs: "token" | "mixed", kind: NameKind): NameKind =>
  kind.needs === "any" || kind.needs === "token" ? { rule: kind.rule, needs } : kind;

const HARMLESS: NameKind = { rule: "", needs: "harmless" };
/** Told apart by identity. What a cursor encodes is harmless too. */
export const CURSOR: NameKind = { ...HARMLESS };
export const SOME_CREDENTIAL: NameKind = { rule: "credential", needs: "random" };
export const ANY_SECRET: NameKind = { rule: "secret", needs: "any" };

/** Whether a name of this kind can make a secret of its value. */
export const isSensitive = (kind: NameKind | undefined): boolean => kind !== undefined && kind.needs !== "harmless";

/** In running text, an assignment is looked for around each of these that ends a word. */
export const NAME_LITERALS =
  `key keys token tokens secret secrets pass password passwords passwd passphrase passcode pwd auth authorization credential
  credentials cookie cookies sig signature code= _pat _pw jwt bearer appid= jsessionid code_verifier client_assertion
  honeycomb-team`.split(/\s+/);

/** Every name that `NAMES` takes for a credential or a cursor holds one of these or of `NAME_LITERALS`, however it joins its words. */
export const NAME_STEMS = ["pat", "pw", "verifier", "assertion", "honeycomb", "cursor"];

const endsWith = (words: string) => new RegExp(`(?:^|_)(?:${words.trim().split(/\s+/).join("|")})$`);

const PASSWORD: NameKind = { rule: "password", needs: "any" };

/** Tried in order on the name in snake case. The first row that matches decides. */
const NAMES: readonly (readonly [RegExp, NameKind])[] = [
  [
    endsWith(
      "cursor (?:page|paging|pagination|next|prev|previous|continuation|cursor|sync|delta|resume|resumption)_?token",
    ),
    CURSOR,
  ],
  [endsWith("(?:progress|idempotency|cancel|cancellation|client_request|first|per|stop|eos|bos|pad)_?token"), HARMLESS],
  [endsWith("(?:public|pub|publishable|site|idempotency|cache|partition|sort|row|foreign|object|s3)_?key"), HARMLESS],
  [
    endsWith("(?:message|dedupe?|deduplication|lookup|group|entity|evaluated|trace|correlation|websocket)_?key"),
    HARMLESS,
  ],
  [/(?:password|passwd|passphrase)(?:_confirm(?:ation)?)?$|(?:^|_)pwd$|[a-z]_pw$/, PASSWORD],
  [
    endsWith("(?:db|database|smtp|mail|email|user|admin|root|default|redis|mysql|pg|ftp|ssh|proxy|auth)_?pass"),
    PASSWORD,
  ],
  [
    endsWith("[a-z]*api_?key (?:access|secret|private|subscription|master|signing|encryption|auth)_?key"),
    { rule: "api_key", needs: "any" },
  ],
  [endsWith("(?:client|app|api)?secret secret_key_base secret_(?:string|value) client_key_data"), ANY_SECRET],
  [/(?:access|refresh|auth|api|bearer|session|security|private|bot)_?token$/, { rule: "token", needs: "any" }],
  // This leaves out `prior_authorization`, which is an insurer's approval.
  [/(?:^|proxy_|http_|^x_|headers?_|metadata_)authorization$/, { rule: "authorization", needs: "token" }],
  [endsWith("cookies?"), { rule: "cookie", needs: "cookie" }],
  [endsWith("(?:amz|goog)_(?:signature|credential)"), { rule: "signature", needs: "any" }],
  [/token$/, { rule: "token", needs: "token" }],
  [/^_*(?:auth|pass)$/, { rule: "credential", needs: "token" }],
  [
    endsWith("(?:basic|proxy|http|redis|x)_auth credentials? secrets passwords passcode api_?keys"),
    { rule: "credential", needs: "token" },
  ],
  [
    endsWith("[a-z]+_pat jwt bearer jsessionid code_verifier client_assertion honeycomb_team"),
    { rule: "credential", needs: "token" },
  ],
  [
    endsWith(`ids? uuid names? types? kind count usage length size limit url uri endpoint path file dir hash sha digest
      fingerprint thumbprint checksum etag arn ref prefix version scopes? at time ttl method mode status error reason
      description title format pattern label model integrity commit`),
    HARMLESS,
  ],
  [
    /(?:^|_)(?:keys?|tokens?|secrets?|password|pass|auth|authorization|credentials?)(?:_|$)|^[a-z]+key$/,
    SOME_CREDENTIAL,
  ],
];

/** Names that mean a credential only as the parameter of a URL or form. */
const PARAMETERS = new Map<string, NameKind>([
  ["sig", { rule: "signature", needs: "any" }],
  ["signature", { rule: "signature", needs: "any" }],
  ["key", { rule: "api_key", needs: "token" }],
  ["appid", { rule: "api_key", needs: "random" }],
  ["code", { rule: "oauth_code", needs: "token" }],
]);

export const kindOfParameter = (name: string): NameKind | undefined => PARAMETERS.get(name.toLowerCase());

/** Only the end of a longer name is read. */
export const MAX_NAME_LENGTH = 96;

/** Endings that say which one it is or where it is typed, and not what it is: `DB_PASSWORD_PROD`, "Password field". */
const QUALIFIER =
  /_(?:prod|production|dev|staging|test|new|old|raw|plain|plaintext|required|again|equals|(?<!token_)value)$/;
const FORM_CONTROL = /(?: (?:textbox|input|field|box)){1,2}$/i;

export function kindOfName(name: string): NameKind | undefined {
  const lower = name
    .slice(-MAX_NAME_LENGTH)
    .replace(FORM_CONTROL, "")
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, "$1$2_")
    .toLowerCase();
  const english = inEnglish(lower);
  const snake = english
    .replace(/[^\0-\x7f\P{L}]+/gu, "x")
    .replace(/[^a-z\d]+/g, "_")
    .replace(/[_\d]+$/, "")
    .replace(QUALIFIER, "");
  const kind = NAMES.find(([pattern]) => pattern.test(snake))?.[1];
  // Many languages say whose password it is after the word, as in `senha_banco`.
  return kind === SOME_CREDENTIAL && english !== lower ? { rule: kind.rule, needs: "mixed" } : kind;
}

export const NAME_RULES = [...NAMES.map(([, kind]) => kind), ...PARAMETERS.values()]
  .filter((kind) => kind.needs !== "harmless")
  .map(({ rule }) => rule);
