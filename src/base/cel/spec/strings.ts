// The library counts UTF-16 units where CEL counts code points, and its `matches` backtracks.
import { LRUCache } from "lru-cache";
import { re2Finder } from "../../text/re2.ts";
import { fail, type Overloads } from "./overloads.ts";

const finders = new LRUCache<string, (text: string) => boolean>({
  max: 256,
  memoMethod: (pattern) => re2Finder(pattern) ?? fail("invalid_pattern"),
});

const matches = (text: string, pattern: string): boolean => finders.memo(pattern)(text);

/** Where the code point with this index starts. */
function offsetOf(text: string, index: bigint): number {
  let [offset, left] = [0, Number(index)];
  for (; left > 0 && offset < text.length; left--) offset += text.codePointAt(offset)! > 0xffff ? 2 : 1;
  return left === 0 ? offset : fail("index_out_of_range");
}

const indexAt = (text: string, offset: number): bigint =>
  BigInt(offset < 0 ? -1 : Array.from(text.slice(0, offset)).length);

function split(text: string, separator: string, limit = -1n): string[] {
  const parts = separator === "" ? Array.from(text) : text.split(separator);
  if (limit < 0n || parts.length <= limit) return parts;
  const whole = Number(limit) - 1;
  return limit === 0n ? [] : [...parts.slice(0, whole), parts.slice(whole).join(separator)];
}

const SPACE = /\p{White_Space}/u;

function trim(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text[start]!)) start++;
  while (start < end && SPACE.test(text[end - 1]!)) end--;
  return text.slice(start, end);
}

export const STRINGS: Overloads = {
  "string.matches(string): bool": matches,
  "matches(string, string): bool": matches,
  "string.lowerAscii(): string": (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()),
  "string.upperAscii(): string": (text: string) => text.replace(/[a-z]+/g, (letters) => letters.toUpperCase()),
  "string.trim(): string": trim,
  "string.split(string): list<string>": split,
  "string.split(string, int): list<string>": split,
  "string.indexOf(string): int": (text: string, part: string) => indexAt(text, text.indexOf(part)),
  "string.indexOf(string, int): int": (text: string, part: string, from: bigint) =>
    indexAt(text, text.indexOf(part, offsetOf(text, from))),
  "string.lastIndexOf(string): int": (text: string, part: string) => indexAt(text, text.lastIndexOf(part)),
  "string.lastIndexOf(string, int): int": (text: string, part: string, from: bigint) =>
    indexAt(text, text.lastIndexOf(part, offsetOf(text, from))),
  "string.substring(int): string": (text: string, start: bigint) => text.slice(offsetOf(text, start)),
  "string.substring(int, int): string": (text: string, start: bigint, end: bigint) =>
    start <= end ? text.slice(offsetOf(text, start), offsetOf(text, end)) : fail("index_out_of_range"),
};
