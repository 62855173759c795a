import { z } from "zod";

const text = z.string().trim().min(1);

/** A setting that lists rules or rule files. A single one needs no list. */
export const oneOrMore = z.union([text.transform((one) => [one]), z.array(text)], {
  error: "expected text, or a list of texts (put a rule in quotes if it holds a colon or starts with ! or a bracket)",
});
