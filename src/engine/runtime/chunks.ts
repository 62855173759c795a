/** Cuts a list into chunks that each just reach `bytes`. The last may be smaller. */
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
