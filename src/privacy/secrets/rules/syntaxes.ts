import { atLeast, type FormatRule } from "./format-rule.ts";

/** What separates two words of a command, in a shell or in a printed list. */
const GAP = `[\\s"',]{1,6}`;
const ARGUMENT = `(?<=")[^"\\n]{1,256}(?=")|(?<=')[^'\\n]{1,256}(?=')|[^\\s"'\`\\\\-][^\\s"'\`\\\\]*`;
const LATER_ON_LINE = "[^\\n|;]{0,200}?";
const PGPASS_NAME = "(?:[A-Za-z_][\\w.@-]{0,62}|\\*)";

/** Secrets with no format of their own, known by the syntax around them. That syntax is kept. */
export const SYNTAXES: readonly FormatRule[] = [
  {
    rule: "url_password",
    prefixes: ["://"],
    kept: `[^\\s:/"'<>[]{0,128}:`,
    // A raw password may hold `@`, and a `/` too unless what comes before reads as a port.
    body: `[^\\s/"]{1,512}(?=@[\\w-]{1,63}[.:])|(?:(?!\\d*[/?#,])[^\\s"]{1,128}|[^\\s/"]{1,512})(?=@[\\w[/$%{<])`,
  },
  { rule: "url_password", prefixes: ["://"], kept: "", body: "[\\w-]{20,256}(?=:?@|:x-oauth-basic@)", ambiguous: true },
  {
    rule: "slack_webhook",
    prefixes: ["hooks.slack.com/"],
    kept: "(?:services|workflows|triggers)/",
    body: atLeast(20, "[\\w/+-]"),
  },
  { rule: "discord_webhook", prefixes: ["/api/webhooks/"], kept: "\\d{17,20}/", body: atLeast(30, "[\\w-]") },
  {
    rule: "cli_password",
    prefixes: ["curl"],
    kept: `[^]{0,400}?[\\s"'](?:-[a-zA-Z]{0,4}u|--user|--proxy-user)[\\s"',=]{0,6}[^\\s:"']{0,128}:`,
    body: `[^\\s"'\`\\\\]+`,
  },
  {
    rule: "cli_password",
    prefixes: ["mysql", "mariadb"],
    kept: `${LATER_ON_LINE}[ "']-p["']?`,
    body: `(?!,)(?:${ARGUMENT})`,
  },
  { rule: "cli_password", prefixes: ["sshpass"], kept: `${GAP}-p[\\s"',]{0,6}(?![\\s"',])`, body: ARGUMENT },
  {
    rule: "cli_password",
    prefixes: ["docker login", "az login", "mongosh"],
    kept: `${LATER_ON_LINE} -p${GAP}`,
    body: ARGUMENT,
  },
  { rule: "cli_password", prefixes: ["redis-cli"], kept: `${LATER_ON_LINE}[ "']-a${GAP}`, body: ARGUMENT },
  {
    rule: "password",
    prefixes: ["IDENTIFIED BY '", "identified by '", " PASSWORD '"],
    kept: "",
    body: "[^'\\n]{1,256}(?=')",
  },
  { rule: "password", prefixes: ["Pwd={", "PWD={", "Password={"], kept: "", body: "[^{}\\n]{1,256}(?=\\})" },
  {
    rule: "password",
    prefixes: ["auth=(", "BasicAuth("],
    kept: `["'][^"'\\n]{1,128}["'], ?["']`,
    body: `[^"'\\n]{1,256}(?=["']\\))`,
  },
  {
    rule: "password",
    prefixes: ["setPassword(", "ConvertTo-SecureString "],
    kept: `["']`,
    body: `[^"'\\n]{1,256}(?=["'])`,
  },
  { rule: "password", prefixes: ['name="password"'], kept: "\\r?\\n\\r?\\n", body: "[^\\s<][^\\r\\n]{0,255}" },
  {
    rule: "url_password",
    prefixes: ["jdbc:oracle:thin:", "sqlplus "],
    kept: "[\\w$#]{1,128}/",
    body: '[^\\s@"]{1,128}(?=@)',
  },
  // Go's MySQL driver, whose address has no scheme. The host goes with the password.
  { rule: "url_password", after: "\\w:", lead: `[^\\s:"']{1,128}`, prefixes: ["@tcp("], body: "[\\w.:-]{0,128}\\)" },
  { rule: "signature", prefixes: ["Signature="], kept: "", body: "[\\da-f]{64}" },
  {
    rule: "netrc",
    after: "(?:\\blogin\\s{1,8}\\S{1,128}|(?:^|\\n)machine\\s\\S{1,128})\\s{1,16}",
    prefixes: ["password"],
    kept: "[ \\t]{1,8}",
    body: `[^\\s"\\\\]+(?=[ \\t]*(?:$|[\\r\\n"\\\\]|machine |login |account ))`,
  },
  // The same with a margin before each line.
  {
    rule: "netrc",
    after: "\\bmachine [\\w-]{1,63}\\.\\S{1,128}\\r?\\n(?:.{0,200}\\r?\\n)?.{0,160}[^a-z\\s][ \\t]{0,16}",
    prefixes: ["password"],
    kept: "[ \\t]{1,8}",
    body: `[^\\s"\\\\]+(?=[ \\t]*(?:$|[\\r\\n]))`,
  },
  {
    rule: "pgpass",
    after:
      "(?:^|[\\s\"'+→]|(?:^|\\n)\\d{1,6}:|\\.[a-z]{2,8}:(?:\\d{1,6}:)?)(?:[\\w.-]{1,128}|\\*):(?:\\d{3,4}(?=\\d)|(?=\\*))",
    prefixes: ["0:", "1:", "2:", "3:", "4:", "5:", "6:", "7:", "8:", "9:", "*:"],
    kept: `${PGPASS_NAME}:${PGPASS_NAME}:`,
    body: `(?![*:]{2})[^\\s"']+`,
  },
];
