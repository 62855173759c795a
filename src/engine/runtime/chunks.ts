/** Cuts a list into chunks. A chunk ends with the item that brings it to `bytes` or more. */
export function chunkBySize<T extends { readonly bytes: number }>(items: readonly T[], bytes: number): T[][] {
  const chunks: T[][] = [];
  let room = 0;
  for (const item of items) {
    if (room <= 0) {
      chunks.push([]);
      room = bytes;
    }
    chunks.at(-1)!.push(item);
    room -= item.bytes;
  }
  return chunks;
}
