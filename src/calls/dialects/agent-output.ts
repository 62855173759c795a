// The text that coding agents put around a tool's output for their model.

/** A command's result in the shape that most shell tools return. */
export const commandResult = (exitCode: string, output?: string): string =>
  JSON.stringify({ exit_code: Number(exitCode), output });

const CODEX_HEADER = /^(?:[A-Z][^\n]{0,80}\n){1,8}?Output:(?:\n|$)/;
const CODEX_EXIT = /^(?:Process exited with code|Exit code:) (-?\d{1,10})$/m;

/** Takes off the header lines that Codex adds, which include the wall time and may include an exit code. */
export function codexOutput(text: string): string {
  const header = CODEX_HEADER.exec(text)?.[0];
  if (!header?.includes("Wall time: ")) return text;
  const exitCode = CODEX_EXIT.exec(header)?.[1];
  const output = text.slice(header.length);
  return exitCode === undefined ? output : commandResult(exitCode, output);
}

const GEMINI_TAGS = /^<untrusted_context>\n|\n<\/untrusted_context>$/g;
const GEMINI_TRAILER =
  /(?:\nExit Code: (-?\d{1,10}))?(\nSignal: \w{1,16})?(?:\nBackground PIDs: [^\n]{0,200})?\nProcess Group PGID: \d{1,10}$/;

/** Takes off the lines that Gemini CLI adds after a command's output. It gives no exit code where that is 0. */
export function geminiOutput(wrapped: string): string {
  const text = wrapped.replace(GEMINI_TAGS, "");
  const trailer = text.startsWith("Output: ") ? GEMINI_TRAILER.exec(text) : null;
  if (!trailer) return text;
  const [, exitCode, signal] = trailer;
  if (exitCode === undefined && signal !== undefined) return text;
  return commandResult(exitCode ?? "0", text.slice("Output: ".length, trailer.index));
}
