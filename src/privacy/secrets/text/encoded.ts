import { matchAt, read } from "./match-at.ts";

const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const SEXTETS = Uint8Array.from({ length: 128 }, (_, code) =>
  Math.max(0, ALPHABET.indexOf(String.fromCharCode(code).replace("-", "+").replace("_", "/"))),
);
const IS_TEXT = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\t\n\r -~]/.test(String.fromCharCode(byte))));

/** Random bytes pass for text over this many base64 characters about once in two million tries. */
const PROBE_LENGTH = 20;
const PROBE_STEP = 12;
const HEX_TEXT = /^(?:[2-7][\da-f]|0[9ad]){16}[\da-f]*$/i;
const NEXT_LINE = /\r?\n[ \t]{0,16}([\w+/-]+)(?=={0,2}(?:$|[\r\n"'`\\]))/y;
const PADDING = /={0,2}/y;
const WRAP_WIDTHS = new Set([60, 64, 72, 76]);

/** Decodes a few characters by hand, since a call to `Buffer` for each probe of an image would cost far more. */
function decodesToText(text: string, start: number): boolean {
  for (let index = start; index < start + PROBE_LENGTH; index += 4) {
    const high = (SEXTETS[text.charCodeAt(index)]! << 6) | SEXTETS[text.charCodeAt(index + 1)]!;
    const first = high >> 4;
    if (first !== 0 && IS_TEXT[first] === 0) return false;
    const second = ((high & 15) << 4) | (SEXTETS[text.charCodeAt(index + 2)]! >> 2);
    const third = ((SEXTETS[text.charCodeAt(index + 2)]! & 3) << 6) | SEXTETS[text.charCodeAt(index + 3)]!;
    // In UTF-16, every other byte is zero.
    const isText =
      second === 0
        ? IS_TEXT[first]! & IS_TEXT[third]!
        : IS_TEXT[second]! & (first + third === 0 ? 1 : IS_TEXT[first]! & IS_TEXT[third]!);
    if (isText === 0) return false;
  }
  return true;
}

/** Where the encoded text that starts with this run ends, past its padding and any further lines that it wraps onto. */
export function endOfEncoded(text: string, start: number, runEnd: number): number {
  let end = runEnd;
  for (let width = runEnd - start; WRAP_WIDTHS.has(width); end = NEXT_LINE.lastIndex) {
    const line = matchAt(NEXT_LINE, text, end)?.[1];
    if (line === undefined) break;
    width = line.length;
  }
  return end + read(PADDING, text, end).length;
}

/** What a run of hex or base64 says, unless none of it is text. Images and hashes are passed over without decoding. */
export function decodeRun(text: string, start: number, end: number): string | undefined {
  if (end - start >= 32 && text.charCodeAt(start) <= 0x37 && HEX_TEXT.test(text.slice(start, end))) {
    return Buffer.from(text.slice(start, end).replace(/\s/g, ""), "hex").toString("latin1");
  }
  for (let probe = start; probe + PROBE_LENGTH <= end; probe += PROBE_STEP) {
    // The run may begin with a path or a prefix that is no part of the encoding.
    for (let skip = 0; skip < 4 && probe + skip + PROBE_LENGTH <= end; skip++) {
      if (decodesToText(text, probe + skip))
        return Buffer.from(text.slice(start + skip, end), "base64").toString("latin1");
    }
  }
  return undefined;
}
