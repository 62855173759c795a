// Masks the credentials that a server was given. It may quote one, and the scrubber cannot recognize an opaque token.
import { unescape } from "node:querystring";

/** The names of headers, query parameters and variables that hold a credential. */
const CREDENTIAL_NAME = /(?:authorization|cookie|token|secret|password|(?:api|access|secret)[-_]?key)$/i;
/** A shorter credential would match ordinary words and numbers. */
const MIN_LENGTH = 8;

/** How a server's encoder may write a credential: as it is, in a URL, and as the JSON of PHP and of .NET. */
const SPELLINGS: ((secret: string) => string)[] = [
  (secret) => secret,
  encodeURIComponent,
  (secret) => secret.replaceAll("/", "\\/"),
  (secret) => secret.replaceAll("+", "\\u002B"),
];

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** A secret of digits may be part of a JSON number, so it is masked with digits to keep the JSON valid. */
const maskOf = (secret: string): string =>
  /^-?\d+(?:\.\d+)?$/.test(secret) ? secret.replace(/\d/g, "9") : "[credential]";

/** A cookie, or a variable from a file, may keep its quotes. */
const unquoted = (value: string): string => value.replace(/^(["'])(.*)\1$/s, "$2");

export function credentialsIn(named: Iterable<[name: string, value: string | string[] | undefined]>): string[] {
  return [...named].flatMap(([name, value = []]) => (CREDENTIAL_NAME.test(name) ? value : []));
}

/** The secret parts of `Bearer TOKEN`, `Basic LOGIN`, `a=COOKIE; b=COOKIE` or a bare key. */
function secretsOf(credential: string): string[] {
  const [, scheme, token = ""] = /^([\w-]+) +(\S+)$/.exec(credential) ?? [];
  const cookies = credential.split(";").map((pair) => pair.slice(pair.indexOf("=") + 1).trim());
  const login = scheme?.toLowerCase() === "basic" ? Buffer.from(token, "base64").toString() : "";
  // Either half of a login may be the key.
  const halves = [login.slice(0, login.indexOf(":")), login.slice(login.indexOf(":") + 1)];
  // Two words may also be a passphrase, and a server decodes its cookies.
  const parts = scheme ? [token, ...halves] : [...cookies, ...cookies.map((cookie) => unescape(cookie))];
  // Encoders differ on base64's padding. The word "password" hides nothing, and the scrubber finds secrets by it.
  return [credential, ...parts]
    .map((secret) => unquoted(secret).replace(/={1,2}$/, ""))
    .filter((secret) => secret.length >= MIN_LENGTH && secret !== "password");
}

/** For plain text and for JSON, whose strings may hold JSON in turn. */
export function maskCredentials(text: string, credentials: Iterable<string>): string {
  const spelled = [...credentials].flatMap(secretsOf).flatMap((secret) => SPELLINGS.map((spell) => spell(secret)));
  const forms = new Set(spelled.flatMap((form) => [form, inJson(form), inJson(inJson(form))]));
  // One may be part of another.
  const longestFirst = [...forms].sort((a, b) => b.length - a.length);
  return longestFirst.reduce((masked, form) => masked.replaceAll(form, maskOf(form)), text);
}
