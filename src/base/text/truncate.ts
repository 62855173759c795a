export const ELLIPSIS = "…";
const ELLIPSIS_BYTES = Buffer.byteLength(ELLIPSIS);

export const fitsBytes = (text: string, maxBytes: number): boolean =>
  text.length * 3 <= maxBytes || (text.length <= maxBytes && Buffer.byteLength(text) <= maxBytes);

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && (byte & 0xc0) === 0x80;

function head(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text.slice(0, maxBytes + 1));
  let end = Math.min(maxBytes, bytes.length);
  while (isContinuation(bytes[end])) end--;
  return bytes.toString("utf8", 0, end);
}

function tail(text: string, maxBytes: number): string {
  const bytes = Buffer.from(text.slice(-maxBytes - 1));
  let start = Math.max(0, bytes.length - maxBytes);
  while (isContinuation(bytes[start])) start++;
  return bytes.toString("utf8", start);
}

/** At most `maxBytes` of UTF-8. The middle goes: a stack trace names its cause at the top or at the bottom. */
export function truncateText(text: string, maxBytes: number): string {
  if (fitsBytes(text, maxBytes)) return text;
  if (maxBytes < ELLIPSIS_BYTES) return "";
  const room = maxBytes - ELLIPSIS_BYTES;
  return head(text, Math.ceil(room / 2)) + ELLIPSIS + tail(text, Math.floor(room / 2));
}
