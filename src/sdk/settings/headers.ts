import { z } from "zod";
import { Secret } from "./values.ts";

const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "expected a header name: letters, digits and hyphens");

/** Trimmed, because a token read from a file ends in a line break. */
export const headerValue = z
  .string()
  .trim()
  .regex(/^[\x20-\x7e]*$/, "expected one line of printable ASCII")
  .transform((value) => new Secret(value));

export type Headers = ReadonlyMap<string, Secret>;

/** A map, or a list of `name` and `value`. Names are read in lower case. */
export const headerSettings = z
  .union([z.record(headerName, headerValue), z.array(z.strictObject({ name: headerName, value: headerValue }))], {
    error: "expected a map of header names to text, or a list of name and value",
  })
  .transform((written): Headers => {
    const entries = Array.isArray(written)
      ? written.map(({ name, value }) => [name, value] as const)
      : Object.entries(written);
    return new Map(entries.map(([name, value]) => [name.toLowerCase(), value]));
  })
  .prefault({});

export const revealHeaders = (headers: Headers): Record<string, string> =>
  Object.fromEntries([...headers].map(([name, value]) => [name, value.reveal()]));

/** A `Content-Type` without its parameters. */
export const mediaType = (header: string | string[] | undefined): string =>
  String(header).split(";", 1)[0]!.trim().toLowerCase();
