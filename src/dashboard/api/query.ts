// Reading a request's parameters, and refusing it.

/** An answer other than 200. Its message is shown to the reader. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const PAGE_SIZE = 50;

export function choice<Word extends string>(
  query: URLSearchParams,
  key: string,
  words: readonly Word[],
  usual?: Word,
): Word {
  const found = words.find((word) => word === (query.get(key)?.toLowerCase() ?? usual));
  if (found === undefined) throw new HttpError(400, `${key} must be one of: ${words.join(", ")}.`);
  return found;
}

export const keysOf = <Table extends object>(table: Table): (keyof Table)[] => Object.keys(table) as (keyof Table)[];

export function integer(query: URLSearchParams, key: string): number | undefined {
  const written = query.get(key);
  if (written === null) return undefined;
  if (/^-?\d{1,15}$/.test(written)) return Number(written);
  throw new HttpError(400, `${key} must be a whole number.`);
}

/** One page of a list that is all at hand. `after` counts the items before it. */
export function pageOf<Item>(
  all: readonly Item[],
  query: URLSearchParams,
): { items: Item[]; total: number; next?: number } {
  const start = Math.max(0, integer(query, "after") ?? 0);
  const end = start + PAGE_SIZE;
  return { items: all.slice(start, end), total: all.length, next: end < all.length ? end : undefined };
}
