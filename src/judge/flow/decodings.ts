import { isUtf8 } from "node:buffer";
import { unescape } from "node:querystring";

const PERCENT_ESCAPE = /%[\da-f]{2}/i;
const ENCODED_TEXT = /[\w+/-]{8,}/g;
const HEX = /^(?:0x)?([\da-f]+)$/i;
// Base64 of text mixes cases, which ordinary words and most ids do not.
const MIXED_CASE = /[a-z\d][A-Z]/;
const CONTROL_CHARACTER = /[\0-\x08\x0e-\x1f]/;

function decodeText(encoded: string): string | undefined {
  const hex = encoded.length % 2 === 0 ? HEX.exec(encoded)?.[1] : undefined;
  if (hex === undefined && !MIXED_CASE.test(encoded)) return undefined;
  const bytes = hex === undefined ? Buffer.from(encoded, "base64") : Buffer.from(hex, "hex");
  if (!isUtf8(bytes)) return undefined;
  const text = bytes.toString();
  return CONTROL_CHARACTER.test(text) ? undefined : text;
}

/** The texts that `text` carries in percent-encoding, base64 or hex. */
export function decodingsOf(text: string): string[] {
  const plain = text.includes("%") && PERCENT_ESCAPE.test(text) ? unescape(text) : text;
  const decodings = plain === text ? [] : [plain];
  for (const encoded of plain.match(ENCODED_TEXT) ?? []) {
    // A slash belongs to base64's alphabet, but it may also end a segment of a URL's path.
    const whole = decodeText(encoded);
    const pieces = whole === undefined && encoded.includes("/") ? encoded.split("/").map(decodeText) : [whole];
    for (const piece of pieces) if (piece) decodings.push(piece);
  }
  return decodings;
}
