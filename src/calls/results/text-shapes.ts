import { exited, type Shape } from "./shape.ts";

/** An error is short. Longer text that opens like one may be a page or a log. */
const MAX_ERROR_LENGTH = 4096;
const MAX_STATE_LENGTH = 300;
const MAX_TITLE_LENGTH = 100;
/** Wrappers put an exit code within this many lines and characters of one end. */
const EDGE_LINES = 6;
const EDGE_LENGTH = 512;

const opensWith = (flags: string, ...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join("|")})`, flags);

/** `<returncode>1</returncode>`, `Exit code: 1`, `[The command completed with exit code 1.]`, `exit status 1`. */
const EXIT_LINE =
  /^\W{0,4}(?:(?:error: )?(?:the )?(?:command|process|script|program|execution)[a-z :(]{1,24}?)?(?:exit(?:ed with(?: exit)?)?[ _]?(?:code|status)|exited with|(?<=[[(])exit|return[ _]?code)[">:= ]{1,4}(-?\d{1,10})(?![\w%]|\.\d)(?: ?[^\w\s]|\s*$)/i;
const OUTPUT_HEADING = /^\W?(?:output|stdout)[:>]/i;

/** The wrapper's own lines come before the output's heading, or else first or last. The output may hold any line. */
function exitCodeInText(text: string): number | undefined {
  const head = text.slice(0, EDGE_LENGTH).split("\n", EDGE_LINES);
  const heading = head.findIndex((line) => OUTPUT_HEADING.test(line));
  const tail = text.slice(-EDGE_LENGTH).split("\n").slice(-EDGE_LINES).reverse();
  for (const line of [...head.slice(0, Math.max(heading, 1)), ...tail]) {
    const code = EXIT_LINE.exec(line)?.[1];
    if (code !== undefined) return Number(code);
  }
  return undefined;
}

const STATUS_LINE = /^(?:HTTP\/[\d.]+ |<Response \[|(?:HTTP )?status(?:[ _]code)?: ?)([1-5]\d\d)\b/i;
const HTML_TITLE = /^<(?:!doctype html|html)[^]{0,400}?<title>([^<]{1,100})/i;
/** Markdown, emoji and labels that stand before an error's first word. */
const DECORATION =
  /^(?:[\s#*>"'([\p{Extended_Pictographic}✗✘]|\ufe0f|(?:title|result|observation)(?:: |\n)|sorry, |oops[,!] ){0,12}/iu;

/** A few words that name what failed, as in "Database error". These words make it a measure or a title instead. */
const SUBJECT = String.raw`(?:(?!(?:no|not|none|zero|without|last|fix\w*|standard|mean|relative|absolute|squared?|percent\w*|of|and) )[a-z][\w-]{0,30} ){0,3}`;

const ERROR_WORDS = opensWith(
  "i",
  String.raw`${SUBJECT}(?:error|exception|failure)\**(?: ?[:\]](?!\W*(?:none|null|false|no|0|\d*\.\d+%?)\W*$)|!| - |[([]| [([](?!\d{4})| -?\d{3}| (?:code|occurred|while|during|when|from|at|on line)\b)`,
  String.raw`error (?!(?:handling|tracking|reporting|monitoring|logging(?! in))\b)(?:[a-z]+ing|in|with)\b`,
  String.raw`<(?:\w+_)?error>|fatal: |panic: |traceback \(most recent|exception in thread|npm (?:err!|error)`,
  String.raw`(?:i |we )?(?:(?:failed|refused) to |encountered an? (?:\w+ )?error)|there was an? (?:error|problem)|something went wrong`,
  String.raw`command .{0,200} returned non-zero exit status`,
  // A shell's own complaint.
  String.raw`[\w/.-]+: .{0,200}(?:command not found|no such file or directory|permission denied)$`,
  // The word for "error", and "could not", in other languages.
  String.raw`(?:fehler|erreur|erro|errore|fout|błąd|hata|lỗi|ошибка|помилка)(?: ?:| (?:beim?|lors|ao|durante|при) )|error al |(?:ein |une |um |(?:ocurrió|se produjo) un |произошла )(?:fehler|erreur|erro|error|ошибка)(?: |$)|no se pudo |impossible de |falha ao |não foi possível |не удалось `,
  String.raw`[^\s:：,，。没无]{0,12}(?:错误|錯誤|出错|异常|エラー|오류) ?[:：]|.{0,16}(?:发生错误|时出错)|无法|無法|エラーが発生`,
);

/** Classes and codes, whose letter case tells them from words. */
const ERROR_NAMES = opensWith(
  "",
  String.raw`(?:\w{1,40}[.:]{1,2}){0,8}[A-Z]\w{0,60}(?:Error|Exception)(?:[:()]| - )`,
  String.raw`E(?:NOENT|ACCES|PERM|EXIST|ISDIR|NOTDIR|INVAL|NOSPC|CONN[A-Z]+|TIMEDOUT|NOTFOUND)\b|(?:Errno|WinError) -?\d|ORA-\d{5}|SQLSTATE\b`,
);

/** These open an error, and also a true answer to "how did it go?" or "is this valid?". */
const STATE_WORDS = opensWith(
  "i",
  String.raw`${SUBJECT}(?:(?:failed|timed out)\**(?::(?! ?0\b)|[.!]|$| (?:with|to|because|for|due|after|-) )|(?:error|fail|timeout)\.?$)`,
  String.raw`(?:i |we )?(?:unable to|could not|couldn't|cannot) (?!wait|be\b)`,
  String.raw`(?:(?:access|permission) denied|unauthori[sz]ed|forbidden|bad request|too many requests|rate limit(?:ed| exceeded| reached)|service unavailable|connection refused)(?:[:.,!]|$| [-(]| for | to )`,
  String.raw`(?:HTTP )?[45]\d\d\W{1,3}(?:bad|unauth|forbid|not |too many|internal|service|gateway|client error|server error)|HTTP [45]\d\d\b`,
  String.raw`invalid \w(?!.*: 0$)|(?:authentication|api key) (?:is )?required|missing required |no such \w|(?:[\w'"#./@-]{1,120} ){0,4}(?:not found|does not exist)(?:[:.!]|$| (?:in|at|for|on) )`,
  String.raw`.{0,24}(?:失败|失敗(?:しました)?|실패|fehlgeschlagen|不存在)(?:[:：,，.。!！]|$)`,
);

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
export function errorInText(text: string): Shape | undefined {
  const title = HTML_TITLE.exec(text)?.[1];
  const message = title ?? text;
  const lines = openingLines(message);
  if (lines.some((line) => ERROR_WORDS.test(line) || ERROR_NAMES.test(line))) {
    const isShort = message.length <= MAX_ERROR_LENGTH || /^Traceback|\n\s{1,8}at /.test(message.slice(0, EDGE_LENGTH));
    return { says: isShort ? "failed" : "unclear", message };
  }
  const [first = ""] = lines;
  const isState = CROSS.test(message) || lines.some((line) => STATE_WORDS.test(line));
  if (!isState || message.length > MAX_ERROR_LENGTH) return undefined;
  // A long text under a plain title may be an issue or a mail.
  const isTitled =
    message.length > MAX_STATE_LENGTH &&
    first.length < MAX_TITLE_LENGTH &&
    !/[:：]/.test(first) &&
    !message.startsWith("#");
  return { says: isTitled ? "unclear" : "failed", message, isState };
}

export function shapeOfText(written: string): Shape | undefined {
  const text = written.trim();
  const exitCode = exitCodeInText(text);
  if (exitCode !== undefined) return exited(exitCode);
  const status = Number(STATUS_LINE.exec(text)?.[1]);
  if (status) return status < 400 ? { says: "passed" } : { says: "failed", httpStatus: status, message: text };
  return errorInText(text);
}
