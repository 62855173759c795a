import { truncateJson } from "../json/truncate.ts";
import { sumOverValue } from "../json/walk.ts";
import { attributeMapsOf, type Batch } from "../model/batch.ts";
import type { Attributes, Value } from "../model/common.ts";
import { truncateText } from "../text/truncate.ts";

/** This prefix and the key of a value that was cut name an attribute that holds its original size in bytes. */
export const TRUNCATED_PREFIX = "spanward.truncated.";
const SCALAR_BYTES = 8;
/** A member of a list or map is not cut below this size. The last members are dropped instead. */
const MIN_SHARE_BYTES = 256;

/**
 * Cuts every value to `maxBytes` in place, and records the original sizes beside them. A list or map counts as one
 * value.
 */
export function limitAttributes(batch: Batch, maxBytes: number): Batch {
  const shared = new Set(batch.items.flatMap(({ resource, scope }) => [resource.attributes, scope.attributes]));
  for (const attributes of shared) limitMap(attributes, maxBytes);
  for (const item of batch.items) {
    for (const attributes of attributeMapsOf(item)) limitMap(attributes, maxBytes);
    if ("body" in item) item.body = limitAndMark(item.body, "body", item.attributes, maxBytes);
    if ("statusMessage" in item) {
      item.statusMessage = limitAndMark(item.statusMessage, "status_message", item.attributes, maxBytes) as string;
    }
  }
  return batch;
}

function limitMap(attributes: Attributes, maxBytes: number): void {
  // Marks are added while this iterates. They are ints, so they pass through unchanged.
  for (const [key, value] of attributes) attributes.set(key, limitAndMark(value, key, attributes, maxBytes));
}

function limitAndMark(value: Value, key: string, marks: Attributes, maxBytes: number): Value {
  if (typeof value === "string" ? value.length * 3 <= maxBytes : typeof value !== "object") return value;
  const size = sizeOf(value);
  if (size <= maxBytes) return value;
  const mark = TRUNCATED_PREFIX + truncateText(key, 200);
  // A value that is cut twice keeps the size it had at first.
  if (!marks.has(mark)) marks.set(mark, BigInt(size));
  return limit(value, maxBytes);
}

function limit(value: Value, maxBytes: number): Value {
  if (typeof value === "string") return truncateJson(value, maxBytes);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return value.subarray(0, maxBytes);
  const members = Array.from(value.entries() as Iterable<[string | number, Value]>);
  const { count, share } = divide(members, maxBytes);
  const kept = members.slice(0, count).map(([key, member]) => [key, limit(member, share)] as const);
  return Array.isArray(value) ? kept.map(([, member]) => member) : new Map(kept as [string, Value][]);
}

/**
 * Decides how many of the first members stay, and how many bytes each may have. Room that small members do not need is
 * shared among the large ones.
 */
function divide(members: readonly [string | number, Value][], maxBytes: number): { count: number; share: number } {
  const sizes: number[] = [];
  let room = maxBytes;
  let promised = 0;
  for (const [key, member] of members) {
    const size = sizeOf(member);
    promised += Math.min(size, MIN_SHARE_BYTES, maxBytes >> 1);
    if (promised > room - overheadOf(key)) break;
    room -= overheadOf(key);
    sizes.push(size);
  }
  const count = sizes.length;
  for (const [index, size] of sizes.sort((a, b) => a - b).entries()) {
    const share = Math.floor(room / (count - index));
    if (size > share) return { count, share };
    room -= size;
  }
  return { count, share: maxBytes };
}

/** One byte for the member itself, so that a list of empty ones has a size too. */
const overheadOf = (key: string | number): number => 1 + (typeof key === "string" ? Buffer.byteLength(key) : 0);

/** The size of a value, without the members of a list or a map. */
function ownSizeOf(value: Value): number {
  if (typeof value === "string" || value instanceof Uint8Array) return Buffer.byteLength(value);
  return typeof value === "object" && value !== null ? 0 : SCALAR_BYTES;
}

const sizeOf = (value: Value): number =>
  sumOverValue(value, (one, key) => ownSizeOf(one) + (key === undefined ? 0 : overheadOf(key)));
