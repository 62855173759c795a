import type { ShapeName } from "./shapes.ts";
import { isKnown } from "./words.ts";

/**
 * Under each prefix, the rest of each key, listed by the shape of its value. A key may end in `*`, which stands for known
 * words only, since a key can carry content too. `N` stands for an index.
 */
export type Allowlist = Readonly<Record<string, Partial<Record<ShapeName, string>>>>;

/** The keys of one row of a table, which are written with white space between them. */
export const keysOf = (row: string): string[] => row.match(/\S+/g) ?? [];

const INDEX = /(?:^|\.)\d{1,4}(?=\.|$)/g;

/** Looks a key up among exact keys, and among those that end in `*`, which stands for known words and indexes only. */
export function keyTable<Entry>(
  rows: readonly (readonly [key: string, entry: Entry])[],
): (key: string) => Entry | undefined {
  const exact = new Map(rows.filter(([key]) => !key.endsWith("*")));
  const families = rows.filter(([key]) => key.endsWith("*")).map(([key, entry]) => [key.slice(0, -1), entry] as const);
  const isMember = (key: string, prefix: string): boolean => {
    if (!key.startsWith(prefix)) return false;
    const words = key.slice(prefix.length).replace(INDEX, "");
    return words === "" || isKnown(words);
  };
  return (key) => exact.get(key.replace(INDEX, ".N")) ?? families.find(([prefix]) => isMember(key, prefix))?.[1];
}
