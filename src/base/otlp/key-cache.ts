// The same attribute keys come on every span. Decoding each anew would add about 6% to the chain's CPU on small spans.
// Values are never cached: they may be secrets, and would outlive their trace here.
import { interned } from "../text/interned.ts";
import type { ProtoReader } from "./proto-reader.ts";

const WORD_BYTES = 4;
const MAX_KEY_BYTES = 100;
const MAX_KEYS = 4096;

/** By a hash of the key's bytes. */
const known = new Map<number, { key: string; bytes: DataView }>();

/** Reads an attribute's key, reusing the string that was last made for the same bytes. */
export function readKey(input: ProtoReader): string {
  const length = input.varint();
  const start = input.take(length);
  const { data, dataView, pos: end } = input;
  if (length < WORD_BYTES || length > MAX_KEY_BYTES) return data.toString("utf8", start, end);
  const last = length - WORD_BYTES;
  const hash = (Math.imul(dataView.getInt32(start + last), 31) + dataView.getInt32(start + (last >> 1)) + length) | 0;
  const found = known.get(hash);
  let isSame = found?.bytes.byteLength === length && found.bytes.getInt32(last) === dataView.getInt32(start + last);
  for (let at = 0; isSame && at < last; at += WORD_BYTES)
    isSame = found!.bytes.getInt32(at) === dataView.getInt32(start + at);
  if (isSame) return found!.key;

  const key = interned(data.toString("utf8", start, end));
  if (known.size >= MAX_KEYS) known.clear();
  known.set(hash, { key, bytes: new DataView(new Uint8Array(data.subarray(start, end)).buffer) });
  return key;
}
