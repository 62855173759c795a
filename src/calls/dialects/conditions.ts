// What a user's own dialects are written in, for spans and log records alike.
import { z } from "zod";
import { globMatcher } from "../../base/text/glob.ts";

export const sourceKeys = z.union([z.string().min(1), z.array(z.string().min(1)).min(1)]);

const value = z.union([z.string(), z.number(), z.boolean()]);

export const conditions = z
  .record(z.string(), z.union([value, z.array(value).min(1)]))
  .refine((record) => Object.keys(record).length > 0, "expected at least one attribute and its value");

/** A built-in dialect may also use a regular expression. */
export type Conditions = Readonly<Record<string, z.output<typeof conditions>[string] | RegExp>>;

function matcherOf(wanted: z.output<typeof value> | RegExp): (text: string) => boolean {
  // Python writes these with a capital.
  if (typeof wanted === "boolean") return (text) => text.toLowerCase() === String(wanted);
  return wanted instanceof RegExp ? (text) => wanted.test(text) : globMatcher(String(wanted));
}

/** One test for each attribute. A list gives alternatives. */
export function testsOf<Item>(
  written: Conditions | undefined,
  readText: (item: Item, key: string) => string | undefined,
): ((item: Item) => boolean)[] {
  return Object.entries(written ?? {}).map(([key, wanted]) => {
    const matchers = [wanted].flat().map(matcherOf);
    return (item) => {
      const text = readText(item, key);
      return text !== undefined && matchers.some((matches) => matches(text));
    };
  });
}
