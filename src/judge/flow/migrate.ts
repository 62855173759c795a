// Version 1 of the flow memory packed its numbers, as 32-bit integers in base64.
import { z } from "zod";
import { Fingerprint } from "./fingerprint.ts";
import { callValues, type CallValues } from "./known-values.ts";

const KINDS = ["value", "id", "passage"] as const;

/** Each row starts with the two halves of a fingerprint. */
const rowsOf = (width: number) =>
  z.string().transform((packed) => {
    const bytes = Buffer.from(packed, "base64");
    return Array.from({ length: Math.floor(bytes.length / 4 / width) }, (_, row) => {
      const column = (at: number): number => bytes.readInt32LE(4 * (row * width + at));
      return { fingerprint: new Fingerprint(column(0), column(1)), last: column(width - 1) };
    });
  });

const fingerprints = (form: "value" | "short") =>
  rowsOf(2).transform((rows) => rows.map((row) => row.fingerprint[form]));

/**
 * Version 1 did not tell free text from fields. Its values are all taken for fields, so they make flows and no
 * findings.
 */
const call = z
  .object({
    source: callValues.shape.source,
    sent: fingerprints("value"),
    returned: rowsOf(5),
    fields: z.array(z.string()),
  })
  .transform(({ source, sent, returned, fields }): CallValues => {
    const groups = new Map<number, CallValues["returned"][number]>();
    for (const { fingerprint, last } of returned) {
      const [field = "$", kind = "value"] = [fields[Math.floor(last / KINDS.length)], KINDS[last % KINDS.length]];
      if (!groups.has(last)) groups.set(last, { field, kind, place: "field", isEcho: false, values: [] });
      groups.get(last)!.values.push([fingerprint.value, 0]);
    }
    return { source, sent, returned: [...groups.values()] };
  });

const message = z
  .tuple([z.number(), fingerprints("short")])
  .transform(([atMs, fingerprints]) => ({ atMs, fingerprints }));

export const migrateMemory = (stored: unknown): unknown =>
  z.object({ calls: z.array(call), said: z.array(message) }).safeParse(stored).data;
