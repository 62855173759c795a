import { isUtf8 } from "node:buffer";
import { unescape } from "node:querystring";

const PERCENT_ESCAPE = /%[\da-f]{2}/i;
const ENCODED_RUN = /[\w+/-]{8,}/g;
const HEX = /^(?:0x)?([\da-f]+)$/i;
// Base64 of text mixes cases, which ordinary words and most ids do not.
const MIXED_CASE = /[a-z\d][A-Z]/;
const CONTROL_CHARACTER = /[\0-\x08\x0e-\x1f]/;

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
  for (const run of plain.match(ENCODED_RUN) ?? []) {
    // A slash belongs to base64's alphabet, but it may also end a segment of a URL's path.
    const whole = decodeRun(run);
    const pieces = whole === undefined && run.includes("/") ? run.split("/").map(decodeRun) : [whole];
    for (const piece of pieces) if (piece) decodings.push(piece);
  }
  return decodings;
}
