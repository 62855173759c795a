// How the wrappers of a shell word a command's exit code.

/** A wrapper puts its line within this many lines and characters of one end. */
const EDGE_LINES = 6;
const EDGE_LENGTH = 512;

const SENTENCE_OPENING = String.raw`(?:error: )?(?:[a-z]+ )?(?:command|process|script|program|execution)\b.{0,200}?`;
const LABEL = String.raw`exit(?:ed with(?: exit)?)?[ _]?(?:code|status)|exited with|(?<=[[(])exit|return[ _]?code|\b(?:rc|exit)(?==)`;
/** A number that a word follows is part of a sentence about exit codes. */
const CODE = String.raw`(-?\d{1,10})(?![\w%]|\.\d)(?: ?[^\w\s]|\s*$)`;

/** `<returncode>1</returncode>`, `Exit code: 1`, `[The command completed with exit code 1.]`, `exit status 1`. */
const EXIT_LINE = new RegExp(`^\\W{0,4}(?:${SENTENCE_OPENING})?(?:${LABEL})[">:=*\` ]{1,6}${CODE}`, "i");
const OUTPUT_HEADING = /^\W?(?:output|stdout)[:>]/i;

function firstCode(lines: readonly string[]): number | undefined {
  const code = lines.map((line) => EXIT_LINE.exec(line)?.[1]).find((found) => found !== undefined);
  return code === undefined ? undefined : Number(code);
}

/** An exit code on the first line, or before the output's heading. The output cannot have printed it. */
export function leadingExitCode(text: string): number | undefined {
  const head = text.slice(0, EDGE_LENGTH).split("\n", EDGE_LINES);
  const heading = head.findIndex((line) => OUTPUT_HEADING.test(line));
  return firstCode(head.slice(0, Math.max(heading, 1)));
}

export const exitCodeInText = (text: string): number | undefined =>
  leadingExitCode(text) ?? firstCode(text.slice(-EDGE_LENGTH).split("\n").slice(-EDGE_LINES).reverse());
