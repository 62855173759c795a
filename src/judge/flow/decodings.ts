import { isUtf8 } from "node:buffer";
import { unescape } from "node:querystring";
import { codeAt } from "../../base/text/code-at.ts";

const PERCENT_ESCAPE = /%[\da-f]{2}/i;
const MIN_RUN_LENGTH = 8;
const IS_ENCODING = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w+/-]/.test(String.fromCharCode(code))));
const HEX = /^(?:0x)?([\da-f]+)$/i;
// Base64 of text mixes cases, which ordinary words and most ids do not.
const MIXED_CASE = /[a-z\d][A-Z]/;
const CONTROL_CHARACTER = /[\0-\x08\x0e-\x1f]/;

function isEncodingAt(text: string, position: number): boolean {
  const code = codeAt(text, position);
  return code < IS_ENCODING.length && IS_ENCODING[code] === 1;
}

/** The long runs of the characters of base64. Looking back from where one could first end skips most short words. */
function runsIn(text: string): string[] {
  const runs: string[] = [];
  const { length } = text;
  for (let start = 0; start + MIN_RUN_LENGTH <= length;) {
    let end = start + MIN_RUN_LENGTH;
    let from = end;
    while (from > start && isEncodingAt(text, from - 1)) from--;
    if (from === start) {
      while (end < length && isEncodingAt(text, end)) end++;
      runs.push(text.slice(start, end));
    }
    start = from === start ? end : from;
  }
  return runs;
}

function decodeRun(run: string): string | undefined {
  const hex = run.length % 2 === 0 ? HEX.exec(run)?.[1] : undefined;
  if (hex === undefined && !MIXED_CASE.test(run)) return undefined;
  const bytes = hex === undefined ? Buffer.from(run, "base64") : Buffer.from(hex, "hex");
  if (!isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  return CONTROL_CHARACTER.test(text) ? undefined : text;
}

/** The texts that `text` carries in percent-encoding, base64 or hex. */
export function decodingsOf(text: string): string[] {
  const plain = text.includes("%") && PERCENT_ESCAPE.test(text) ? unescape(text) : text;
  const decodings = plain === text ? [] : [plain];
  for (const run of runsIn(plain)) {
    // A slash belongs to base64's alphabet, but it may also end a segment of a URL's path.
    const whole = decodeRun(run);
    const pieces = whole === undefined && run.includes("/") ? run.split("/").map(decodeRun) : [whole];
    for (const piece of pieces) if (piece) decodings.push(piece);
  }
  return decodings;
}
