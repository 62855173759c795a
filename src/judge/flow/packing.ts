const reused = Buffer.alloc(2 ** 15);
const reusedNumbers = new Int32Array(reused.buffer);

/** Room for numbers that are about to be packed. It holds only until the next call to this module. */
export const roomFor = (count: number): Int32Array =>
  count > reusedNumbers.length ? new Int32Array(count) : reusedNumbers;

/** The first numbers of a room as base64, which JSON writes and reads far faster than a list of them. */
export const packRoom = (room: Int32Array, count: number): string =>
  (room === reusedNumbers ? reused : Buffer.from(room.buffer)).toString("base64", 0, count * 4);

export function pack(numbers: readonly number[]): string {
  if (numbers.length === 0) return "";
  const room = roomFor(numbers.length);
  room.set(numbers);
  return packRoom(room, numbers.length);
}

export const countOf = (packed: string): number => Buffer.byteLength(packed, "base64") / 4;

/** The result holds only until the next call to this module, which may reuse its room. */
export function unpack(packed: string): Int32Array {
  const count = countOf(packed);
  const bytes = count > reusedNumbers.length ? Buffer.alloc(count * 4) : reused;
  bytes.write(packed, "base64");
  return new Int32Array(bytes.buffer, 0, count);
}

/** The numbers from `from` up to `to`, or to the last. */
export function slicePacked(packed: string, from: number, to: number): string {
  if (from === 0 && to >= countOf(packed)) return packed;
  return Buffer.from(packed, "base64").toString("base64", from * 4, to * 4);
}
