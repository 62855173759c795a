// What may stand between a credential's name and its value. Each pattern is tried where the name ends, and ends where
// the value starts. Every repeat is bounded, so that a text full of names costs no more than its length.

const r = String.raw;
const anyOf = (...patterns: string[]): string => `(?:${patterns.join("|")})`;
const sticky = (...patterns: string[]): RegExp => new RegExp(anyOf(...patterns), "my");

export const UNSPACED_SCRIPT = r`[\u0e00-\u0e7f\u3000-\ud7ff]`;
const QUOTE = "[\"'`]";
/** As in `b"…"`, `@"…"` and `["…"`. */
const STRING_PREFIX = "[bfruL@[]";
/** As in `SecretStr("…"`, `String::from("…"` and `Field(default="…"`. */
const STRING_WRAPPER = r`(?:\w{0,16}Str(?:ing)?(?:::from)?|Field|Some|sensitive)\((?:default=)?`;
const BEFORE_STRING = `(?:${anyOf(STRING_PREFIX, STRING_WRAPPER)}(?=["']))?`;

/** The name may be in brackets, quotes or Markdown's stars. */
const NAME_CLOSER = anyOf(r`${QUOTE}?\]`, QUOTE, r`\*\*`);
const ASSIGNMENT_SIGN = anyOf("=>", r`(?:[:?]|\?\?|\|\|)=`, "=(?!=)", ":(?!:)", "[：＝]");
/** Markdown may close its stars after the sign, as in `**Password:** …`. */
const CLOSING_STARS = r`(?:\*\*(?= |$))?`;
const ASSIGN = r`${NAME_CLOSER}?[ \t\xa0]{0,40}${ASSIGNMENT_SIGN}${CLOSING_STARS}[ \t]{0,40}`;
const TYPE = anyOf(
  r`\??: ?&?(?:'static )?[A-Za-z][A-Za-z.<>[\]?]{0,40}(?: \| \w{1,16})?`, // password?: string | null
  " string", // var password string
  r`\[\d{0,4}\]`, // char password[32]
);
/** White space, or a line break and an indent with any margin before it. */
const GAP = anyOf(r`\s{0,40}`, r`\r?\n[^\n"']{0,160}  `);

/** The syntax of programs and config files. The first group that matches says which. */
export const LINK = sticky(
  r`(?<typed>${TYPE} ?= ?${BEFORE_STRING}(?=${QUOTE}))`, // password: str = "…"
  r`(?<filled>${QUOTE}[^()\n]{0,24}\)\.(?:fill|type|pressSequentially|send_?[kK]eys)\((?=${QUOTE}))`, // ("Password").fill("…")
  r`(?<wrapped>:\[(?=\w))`, // map[Password:[…]], as Go prints headers and forms
  r`(?<assigned>${ASSIGN}${BEFORE_STRING})`, // password: …
  r`(?<listed>${QUOTE},${GAP}b?(?=${QUOTE}))`, // ("password", "…")
  r`(?<element>>)`, // <password>…
  r`(?<block>"? \{(?=\r?\n))`, // variable "password" {
  r`(?<heading>(?=\r?\n))`, // Password, alone on its line
  r`(?<unset>-)`, // ${PASSWORD-…}
  r`(?<spaced> )`, // --password …
);

/** A colon, a dash, or "is" in one of several languages. */
const IS = anyOf(" ?:", r` (?:is|ist|lautet|est|es|é|è|är|er|это|[-–—])(?: ?:|(?=\s))`);
/** Words that say whose password it is. After "user" and the like, the value is the user's name instead. */
const OWNER = r`(?:[^\n:=.,;]|\.\w){1,48}?(?<!user|name|account|host)`;

const FORM_CONTROL = "(?: (?:textbox|input|field|box|prompt)){1,2}";

/** Prose and tables, after an English name. */
export const STATEMENT = sticky(
  r` {1,40}\| {0,8}`, // | password | …
  r`:?</(?:t[dh]|dt|b|strong|label)>(?:\s{0,40}<(?:td|dd|code|span|b)(?: [^<>]{0,80})?>){0,3} ?(?!<)`, // <td>Password</td><td>…
  r`(?= [^:])${IS} {0,8}`, // the password is …
  r` (?:for|of) ${OWNER}${IS} {0,8}`, // password for the database: …
  r` \([^()\n]{1,40}\)${IS} {0,8}`, // password (shown once): …
  r`${QUOTE}?${FORM_CONTROL}(?:${IS}| with| to) {0,8}`, // the password field with …
  r`(?<=[Pp]assword)(?: (?:to|as|with))? (?=${QUOTE})`, // set the password to "…"
);

/** Other languages say whose it is in many ways, and some need nothing between the name and the value. */
export const TRANSLATED_STATEMENT = sticky(
  r`(?: ${OWNER})??${IS} ?`, // Passwort für die Datenbank lautet …
  r`(?<=${UNSPACED_SCRIPT})(?:[是为為は는은][:：]?)? ?`, // 密码是…
);

/** A variable, with any properties, calls and indexes: `config?.db["main"].get()`. */
const OPERAND = r`(?:[\w$.]|\?\.|::|\([^()\n]{0,80}\)|\[[^[\]\n]{0,80}\]){1,80}(?!\w)`;
/** The rest of the expression that the name is in, or one that is assigned to it. */
const EXPRESSION = anyOf(r`${QUOTE}[)\]]{0,2}!?`, r`\?\.\w{1,16}\(\)`, ASSIGN + OPERAND, "");
/** `||`, `??`, `?:` or Python's `or`. */
const OR = r`\s{0,24}(?:\|\||\?\?|\?:|(?<!["'] )\bor )`;
/** Up to the second argument of `os.getenv("PW", …)` and its kind. */
const LOOKUP = r`[\w.]{0,40}(?:[eE]nv|\.get|\.fetch|Property|config)\(${QUOTE}[\w.-]{1,64}${QUOTE}, ?(?:default=)?`;
const OTHERWISE = anyOf(
  r`(?:${OR}\s{0,24}${OPERAND}){0,3}${OR}${GAP}`, // || other || "…"
  r`\.(?:unwrap_or\w{0,5}|orElse|getOrElse|default)\((?:\|_?\| )?`, // .unwrap_or("…")
  r` ?\| ?default[( ]`, // | default("…")
  r`(?:, ?\w{1,16}=[\w.]{1,24}){0,4}, ?(?:default(?:Value)?|fallback) ?[=:] ?`, // , type=str, default="…"
  r` if [^\n]{1,120}? else `, // if given else "…"
  r`, (?<=(?:coalesce|try|Or)\(.{1,80})`, // coalesce(var.password, "…")
  r`(?<=\)) \{ `, // fetch("PASSWORD") { "…" }
);
/** A string that `==` or `in` follows is a part of a condition, and no value. */
const UNCOMPARED_STRING = r`${BEFORE_STRING}(?=${QUOTE}[^"'\n]{0,256}${QUOTE}(?! ?[=!]=| in ))`;

const EQUALS = " ?[=!]==? ?";

/** Up to a string that code falls back on, or compares with. */
export const FALLBACK = sticky(
  r`(?:${QUOTE}[)\]]?)?${EQUALS}${BEFORE_STRING}(?=${QUOTE})`, // password == "…"
  r`(?<=\.[eE]quals)\((?=")`, // password.equals("…")
  EXPRESSION + OTHERWISE + UNCOMPARED_STRING, // password = env.PW || "…"
  ASSIGN + LOOKUP + UNCOMPARED_STRING, // password = getenv("PW", "…")
  r`${ASSIGN}(?:coalesce|try)\(${OPERAND}, (?=")`, // password = coalesce(var.pw, "…")
  r`${ASSIGN}\{\{-? ?default (?=")`, // password: {{ default "…" .Values.pw }}
  r`${ASSIGN}[\w$!(][^\n?,;]{0,80} \? (?:${OPERAND} : )?(?=${QUOTE})`, // password = given ? given : "…"
  r`${ASSIGN}"[^"\n]{0,256}" -> (?=")`, // password = "old" -> "…", in a Terraform plan
);

/** What is left of a line whose value starts on the next. The group is a sign that the next line is a string. */
export const OPENS_BLOCK = /(?:([|>][+-]?|<<[-~]?\w+)|[({\\])?[ \t]{0,40}\r?\n/y;

/** After a name, says that it names a field of a form. */
export const IS_FORM_CONTROL = sticky(
  r`${QUOTE}?${FORM_CONTROL}\b`, // the password field
  r`${QUOTE}?\]`, // input[name=password]
  r`(?<=#[\w-]{1,64})`, // #password
  r`(?<=into [Pp]assword)\.?$`, // typed … into password
);

// These are tried where the name starts.

/** The name is itself a value, as in `name: DB_PASSWORD`. */
export const AFTER_LABEL =
  /(?<=\b(?:name|key|type|id|ParameterKey)["']?[ \t]{0,16}(?:[:=>]|=>)[ \t]{0,16}["']?(?:[\w/-]{0,64}[/[])?|variable ")/iy;
const VERB = r`(?:[Tt]yp|[Ee]nter|[Ii]nput|[Ff]ill|[Pp]ast|[Uu]s|[Tt]r[iy])[a-z]{0,3} `;
const LEADING_VALUE = anyOf(r`(?<!\w)${QUOTE}[^"'\x60\n]{3,128}${QUOTE}`, r`(?<![^\s(])\S{8,128}(?= into )`);
const PREPOSITION = anyOf("into", "in", "for", "as", "is(?= (?:the|my|your|our|his|her|their) )");
/** Up to three words, and the start of a label or a selector. */
const UP_TO_NAME = r`(?:[A-Za-z]{1,12} ){0,3}(?:${QUOTE}?#?|\w{0,8}\[\w{1,4}=${QUOTE}?)`;
const LEADING_LINK = anyOf(EQUALS, r`\.[eE]quals\(`, ` (?<preposition>${PREPOSITION}) ${UP_TO_NAME}`);
/** The value comes first, as in `typed "…" into the password field` and `"…" == password`. */
export const AFTER_VALUE = sticky(r`(?<=(?<verb>\b${VERB})?(?<written>${LEADING_VALUE}${LEADING_LINK}))`);
/** The name is a call's first argument. */
export const AFTER_CALL = /(?<=\w\(\s{0,40}["'])/y;
