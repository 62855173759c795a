/** Cuts a list into runs that each just reach `bytes`. The last may be smaller. */
export function bySize<T extends { readonly bytes: number }>(items: readonly T[], bytes: number): T[][] {
  const runs: T[][] = [];
  let room = 0;
  for (const item of items) {
    if (room <= 0) {
      runs.push([]);
      room = bytes;
    }
    runs.at(-1)!.push(item);
    room -= item.bytes;
  }
  return runs;
}
