// Reads from a text whether the call that returned it failed.
import { exitCodeInText } from "./exit-codes.ts";
import { exited, type ResultReading } from "./reading.ts";

/** An error is short. Longer text that opens like one may be a page or a log. */
const MAX_ERROR_LENGTH = 4096;
const MAX_STATE_LENGTH = 300;
const MAX_TITLE_LENGTH = 100;
const MAX_SENTENCE_LENGTH = 200;

const opensWith = (flags: string, ...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join("|")})`, flags);

/** A number with a word in lower case after it counts things: "Status: 450 units". */
const STATUS_LINE =
  /^(?:HTTP\/[\d.]+ |<Response \[|(?:HTTP )?[Ss]tatus(?:[ _][Cc]ode)?: ?|STATUS: ?)([1-5]\d\d)\b(?! [a-z]|[.,]\d)/;
const HTML_TITLE = /^<(?:!doctype html|html)[^]{0,400}?<title>([^<]{1,100})/i;
/** Markdown, emoji and labels that stand before an error's first word. */
const DECORATION =
  /^(?:[\s#*>"'([\p{Extended_Pictographic}✗✘╷│]|\ufe0f|(?:title|result|observation)(?:: |\n)|sorry, |oops[,!] |uncaught ){0,12}/iu;

/** A few words that name what failed, as in "Database error". These words make it a measure or a title instead. */
const SUBJECT = String.raw`(?:(?!(?:no|not|none|zero|without|last|fix\w*|standard|mean|relative|absolute|squared?|percent\w*|of|and) )[a-z][\w-]{0,30} ){0,3}`;

const ERROR_WORDS = opensWith(
  "i",
  String.raw`${SUBJECT}(?:error|exception|failure)\**(?: ?[:\])](?!\W*(?:none|null|false|no|0|\d*\.\d+%?)\W*$)|!| - |[([]| [([](?!\d{4})| -?\d{3}| (?:code|occurred|while|during|when|from|at|on line)\b)`,
  String.raw`error (?!(?:handling|tracking|reporting|monitoring|logging(?! in))\b)(?:[a-z]+ing|in|with)\b`,
  String.raw`<(?:\w+_)?error>|fatal: |panic: |traceback \(most recent|npm (?:err!|error)|err\(|\{:error\b`,
  String.raw`exception in thread|unhandled exception|thread \S+ panicked`,
  String.raw`(?:i |we )?(?:(?:failed|refused) to |encountered an? (?:\w+ )?error)|there was an? (?:error|problem)|something went wrong`,
  String.raw`command .{0,200} returned non-zero exit status`,
  // A shell's own complaint.
  String.raw`[\w/.-]+: .{0,200}(?:command not found|no such file or directory|permission denied)$`,
  // The word for "error", and "could not", in other languages.
  String.raw`(?:fehler|erreur|erro|errore|fout|błąd|hata|lỗi|ошибка|помилка)(?: ?:| (?:beim?|lors|ao|durante|при) )|error al |(?:ein |une |um |(?:ocurrió|se produjo) un |произошла )(?:fehler|erreur|erro|error|ошибка)(?: |$)|no se pudo |impossible de |échec d|falha ao |não foi possível |не удалось `,
  String.raw`[^\s:：,，。没无]{0,12}(?:错误|錯誤|出错|异常|エラー|오류) ?[:：]|.{0,16}(?:发生错误|时出错)|无法|無法|エラーが発生`,
);

/** Classes and codes, whose letter case tells them from words. */
const ERROR_NAMES = opensWith(
  "",
  String.raw`(?:\w{1,40}[.:]{1,2}){0,8}(?:[A-Z]\w{0,60}(?:Error|Exception)|(?<=errors\.)[A-Z]\w+)(?:[:()]| - )`,
  // Node.js puts the system call first: `connect ECONNREFUSED`.
  String.raw`(?:[a-z]+ )?E(?:NOENT|ACCES|PERM|EXIST|ISDIR|NOTDIR|INVAL|NOSPC|CONN[A-Z]+|TIMEDOUT|NOTFOUND)\b`,
  String.raw`(?:Errno|WinError) -?\d|ORA-\d{5}|SQLSTATE\b|[A-Z_]{1,40}_ERROR:|ERR [a-z]`,
);

/** These open an error, and also a true answer to "how did it go?" or "is this valid?". */
const STATE_WORDS = opensWith(
  "i",
  String.raw`${SUBJECT}(?:(?:failed|timed out)\**(?::(?! ?0\b)|[.!]|$| (?:with|to|because|for|due|after|at line|-) )|(?:error|fail|timeout)\.?$)`,
  String.raw`(?:i |we )?(?:unable to|could not|couldn't|cannot) (?!wait|be\b)`,
  String.raw`(?:(?:access|permission) denied|unauthori[sz]ed|forbidden|bad request|too many requests|rate limit(?:ed| exceeded| reached)|service unavailable|connection refused)(?:[:.,!]|$| [-(]| for | to )`,
  String.raw`(?:HTTP )?[45]\d\d\W{1,3}(?:bad|unauth|forbid|not |too many|internal|service|gateway|client error|server error)|HTTP [45]\d\d\b(?! is )`,
  String.raw`invalid (?!is )\w(?!.*: 0$)|(?:authentication|api key) (?:is )?required|missing required |no such \w|(?:[\w'"#./@-]{1,120} ){0,4}(?:not found|does not exist)(?:[:.!]|$| (?:in|at|for|on) )`,
  String.raw`.{0,24}(?:失败|失敗(?:しました)?|실패|fehlgeschlagen|不存在)(?:[:：,，.。!！]|$)`,
);

/** Clauses that say that a request came to nothing. They count anywhere in the first sentence of a short text. */
const FAILURE_CLAUSE = new RegExp(
  [
    String.raw`\b(?:was|were) not found|\bdoes not exist|\bcould not (?:be [a-z]+|resolve)|\b(?:key|token) (?:is invalid|has expired)`,
    String.raw`\b(?:limit|quota|deadline|timeout \w+) exceeded|\bconnection (?:refused|reset)|\bbad credentials|: syntax error`,
    String.raw`\bauthentication failed|: command not found|\bis not recognized as |\(\w+Error\)$`,
    String.raw`\byou (?:do not|don't) have (?:permission|access)|\byou are not (?:authori[sz]ed|allowed|subscribed)`,
    String.raw`\berror '[45]\d\d |::ERR_|::Exception: |^\d{1,2} [A-Z_]*(?:UNAVAILABLE|DENIED|EXCEEDED|NOT_FOUND): `,
  ].join("|"),
  "i",
);
/** Such a clause is not about this call after a time, a line number or a mail's heading, or in a condition. */
const OTHER_SUBJECT = /\d\d:\d\d:\d\d|^\W?\d{4}-\d\d|^\S*?\b\d+[:\t]|^(?:subject|re|fwd):|\b(?:if|when|whether)\b/i;

/** Text that goes on with ordinary log lines, or with more titles, is a listing whose first entry is about an error. */
const LISTING = /\n\W?(?:[\d:.,TZ -]{8,32})?\W{0,3}(?:INFO|DEBUG)\b|^[Tt]itle: [^]*\n[Tt]itle: /;

/** An XML document whose root, or whose SOAP body, is an error. */
const XML_ERROR =
  /^(?:<\?xml[^>]{0,100}>\s*)?(?:<Error(?:Response)?[ >]|<[\w:-]*Envelope[^]{0,600}?<(?:[\w-]+:)?Fault>)/;

const STACK_FRAME = /Traceback \(most recent call last\)|^\s*(?:File ".*"|Cell In ?\[\d+\]), line \d/m;

/** A program that died leaves a traceback after whatever it printed, and the error is the last line of that. */
function finalException(text: string): string | undefined {
  const end = text.slice(-MAX_ERROR_LENGTH);
  const lastLine = end.slice(end.lastIndexOf("\n") + 1);
  return ERROR_NAMES.test(lastLine) && STACK_FRAME.test(end) ? lastLine : undefined;
}

/** A cross before one line. Several lines that open with one are a checklist. */
const CROSS = /^❌[^\n]*$/;

/** The line that would open an error: the first, or the only one under a heading such as "Contents of page:". */
function openingLines(text: string): string[] {
  const lines = text
    .slice(0, MAX_ERROR_LENGTH)
    .replace(DECORATION, "")
    .split(/\n\s*/, 3)
    .map((line) => line.trimEnd());
  const isHeaded = lines.length === 2 && lines[0]?.endsWith(":");
  return lines.slice(0, isHeaded ? 2 : 1).map((line) => line.slice(0, MAX_STATE_LENGTH));
}

/** Whether the text opens as an error does. */
export function errorInText(text: string): ResultReading | undefined {
  const title = HTML_TITLE.exec(text)?.[1];
  const message = title ?? text;
  const lines = openingLines(message);
  if (lines.some((line) => ERROR_WORDS.test(line) || ERROR_NAMES.test(line))) {
    const opening = message.slice(0, MAX_ERROR_LENGTH);
    const isError = opening === message || /^Traceback|^[^]{0,500}\n\s{1,8}at /.test(opening);
    return { says: isError && !LISTING.test(opening) ? "failed" : "unclear", message };
  }
  const [first = ""] = lines;
  const [sentence = ""] = first.split(/(?<=[a-z])\. /, 1);
  const isSentence = message.length <= MAX_SENTENCE_LENGTH && !OTHER_SUBJECT.test(first);
  const isState =
    CROSS.test(message) ||
    lines.some((line) => STATE_WORDS.test(line)) ||
    (isSentence && FAILURE_CLAUSE.test(sentence));
  if (!isState || message.length > MAX_ERROR_LENGTH) return undefined;
  // A long text under a plain title may be an issue or a mail.
  const isTitled =
    message.length > MAX_STATE_LENGTH &&
    first.length < MAX_TITLE_LENGTH &&
    !/[:：]/.test(first) &&
    !message.startsWith("#");
  return { says: isTitled ? "unclear" : "failed", message, isState };
}

export function readingOfText(written: string): ResultReading | undefined {
  const text = written.trim();
  const exitCode = exitCodeInText(text);
  if (exitCode !== undefined) return exited(exitCode);
  const status = Number(STATUS_LINE.exec(text)?.[1]);
  if (status) return status < 400 ? { says: "passed" } : { says: "failed", httpStatus: status, message: text };
  if (XML_ERROR.test(text)) return { says: "failed", message: text };
  const exception = finalException(text);
  return errorInText(text) ?? (exception ? { says: "failed", message: exception, isState: true } : undefined);
}
