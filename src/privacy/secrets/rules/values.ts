// Judges a value by its text alone: whether it is a placeholder, a public id or random.

/** A longer value is judged by its start, so that the cost is bounded. */
const SAMPLE = 256;

const HEX = /^[\da-f]{20}[\da-f]*$/i;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** Ids that join calls to results, digests, and keys that are public by design. */
const PUBLIC_PREFIX =
  /^(?:(?:call|toolu|srvtoolu|tooluse|msg|resp|req|fc|rs|run|thread|asst|file|chatcmpl|trace|span|pk|phc|sb_publishable|sha\d{1,3})[_-]|AAAA[BCE][23][NV]|MII|MFkw|LS0tLS1CRUdJTiBDRVJU)/;

const REFERENCES = [
  /\$\{[\w.:-]+\}|^\$\{|^\$\(|^\$[A-Z_][A-Z\d_]*$|^\$[A-Z_]{3,}\/[\w/.-]*$|^\$[a-z_][A-Za-z_:]*$|^\$\d$/, // shell and template variables
  /^[#%]?\{\{?\s?[\w.:|\s[\]'"()-]*\}?\}?$|^%\(?\w*\)?[sdv%]$/, // format strings
  /^(?:str|string|bytes) ?\| ?\w+$|^Optional\[\w+\]$/, // a type in quotes
  /^[~^]?\d{1,3}\.\d{1,3}\.\d{1,3}$/, // the version of a package named so
  /^<[^<>]*>$|^<[A-Za-z _.-]*$|^\[[A-Za-z _-]*\]?$|^\([a-z ]*\)$/, // <your key>, [REDACTED]
  /^(?:process\.env|os\.environ|import\.meta|env|secrets|var)[.:[]|^(?:op|vault|file|https?):\/\/|^arn:/,
  /^(?:your|insert|enter|replace|some|example|sample|dummy|fake)[a-z_ -]{0,24}(?:key|token|secret|password|here|id)$/i,
  /^my[_-]?(?:[a-z]{2,4}[_-])?(?:key|token|secret)$/i,
  /^[A-Z_]*(?:KEY|TOKEN|SECRET|PASSWORD)[A-Z_]*$/,
  /^[\w-]{0,12}(?:\*{3}|\.{3}|…|•{3}|x{6}|X{6})[*.•xX]*[\w-]{0,4}$/, // already masked
  /^[^\p{L}\p{N}]{0,3}$|^(.)\1*$/u,
];

const PATH = /^(?:~|\.{1,2}|[A-Z]:)[/\\]|^\/(?:[a-z_.][\w.-]*|Users)(?:\/[\w .@-]*)*$/;

/** Values that say what a credential is, or what state it is in. */
const STAND_INS = new Set(
  `true false null nil none undefined unset empty yes no on off string str number int boolean bool object any unknown
   integer bigint varchar bytes byte float double text symbol buffer nullable plaintext
   void never function required optional missing invalid expired revoked valid incorrect wrong denied redacted masked hidden
   removed filtered omitted placeholder example todo n/a password passwd pass pwd secret token key apikey api_key
   api-key value bearer basic include omit same-origin default enabled disabled not invalid_token invalid_grant
   header headers tokens scheme auth authentication credentials error failed
   invalid_client invalid_request insufficient_scope`.split(/\s+/),
);

export function isPlaceholder(value: string): boolean {
  if (value.length > SAMPLE) return /^(?:\**|\x7f*)$/.test(value);
  if (PATH.test(value) && !looksRandom(value)) return true;
  // Brackets make a placeholder of words only.
  if (/^[<{][^\s_{]*\d[^\s_]*[>}]$/.test(value) && (looksRandom(value) || /[!#@*]/.test(value))) return false;
  return STAND_INS.has(value.toLowerCase()) || REFERENCES.some((pattern) => pattern.test(value));
}

const SAMPLE_TOKEN =
  /EXAMPLE(?:KEY)?$|^[\w-]{0,8}?(.)\1{11}(?:\1|[-_])*$|^(?:api\d\d-)?(?:(?:[a-z]{1,12}|[A-Z]{1,12})[_.-]){2,}[A-Za-z]{1,12}$/;

/** Whether what follows a known prefix is documentation's filler: one repeated character, or plain words. */
export const isSampleToken = (body: string): boolean => body.length <= SAMPLE && SAMPLE_TOKEN.test(body);

export const isUuid = (value: string): boolean => value.length === 36 && UUID.test(value);

export const isPublicId = (value: string): boolean => PUBLIC_PREFIX.test(value);

/** Whether this is `user:password` in base64. */
export const isBasicCredential = (value: string): boolean =>
  value.length >= 8 &&
  value.length <= 4096 &&
  /^[ -9;-~]*:[ -~]+$/.test(Buffer.from(value, "base64").toString("latin1"));

const OTHER = 0;
const LOWER = 1;
const UPPER = 2;
const DIGIT = 3;
const CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  return /[a-z]/.test(character) ? LOWER : /[A-Z]/.test(character) ? UPPER : /\d/.test(character) ? DIGIT : OTHER;
});
const VOWELS = Uint8Array.from({ length: 128 }, (_, code) => Number(/[aeiou]/i.test(String.fromCharCode(code))));

/**
 * Whether a machine made this up. Entropy cannot tell `getDefaultCredentialProvider` from a key of its length, but
 * names change between letter cases and digits far less often than random text does, and have more vowels.
 */
export function looksRandom(value: string): boolean {
  const length = Math.min(value.length, SAMPLE);
  let changes = 0;
  let letters = 0;
  let vowels = 0;
  let digits = 0;
  let previous = OTHER;
  for (let index = 0; index < length; index++) {
    const code = value.charCodeAt(index);
    const current = CLASSES[code] ?? OTHER;
    const isCapitalized = previous === UPPER && current === LOWER;
    if (current !== previous && current !== OTHER && previous !== OTHER && !isCapitalized) changes++;
    if (current === DIGIT) digits++;
    else if (current !== OTHER) letters++;
    vowels += VOWELS[code] ?? 0;
    previous = current;
  }
  const rate = changes / length;
  if ((rate >= 0.27 && changes > 4) || (rate >= 0.15 && digits >= 3)) return true;
  if (digits > 0 && letters > 0 && HEX.test(value)) return true;
  const isUnbroken = letters + digits === length;
  return (rate >= 0.1 || (isUnbroken && length >= 20)) && letters > 3 && vowels < letters * 0.25;
}
