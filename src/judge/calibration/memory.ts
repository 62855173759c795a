// What a run's earlier results said. Every value and id in it is a keyed hash.
import { z } from "zod";
import type { MemorySlot } from "../../base/model/trace-memory.ts";
import { BASES } from "../../sdk/attributes/calibration.ts";
import { migrateMemory } from "./memory-v1.ts";

const flag = z.literal(true).optional();
const hashedFact = z.object({
  /** Hashed, and the same for every spelling. */
  name: z.string(),
  /** Safe to export. */
  path: z.string(),
  value: z.string(),
  /** A number or a truth value, which cannot be compared with a label. */
  numeric: flag,
  generic: flag,
  /** A hint asked for this field. */
  requested: flag,
  /** It reports work in progress, so a later value may differ. */
  inProgress: flag,
  part: z.string().optional(),
});

const hashedRecord = z.object({
  id: z.string(),
  kinds: z.array(z.string()),
  standing: z.enum(["declared", "inferred", "possible"]),
  /** Where it is in the result, and the fields that name it: `items[]#item_id`. Safe to export. */
  at: z.string(),
  /** Values by the hashed names of their fields. */
  ids: z.record(z.string(), z.string()),
  qualifiers: z.record(z.string(), z.string()),
  /** Those qualifiers that a contract could add to its `entity`, such as `date`. */
  qualifiedBy: z.array(z.string()).default([]),
  facts: z.array(hashedFact),
});

const conflict = z.object({
  spanId: z.string(),
  tool: z.string(),
  fields: z.array(z.string()),
  otherFields: z.array(z.string()),
  basis: z.enum(BASES),
});

const hashedCall = z.object({
  id: z.string(),
  spanId: z.string(),
  /** As `toolKey` gives it. Empty for a call that the first release judged. */
  tool: z.string().default(""),
  /** Hashed, as is `server`. One server may show up under several addresses, so that is only set for a name. */
  name: z.string(),
  server: z.string().optional(),
  startMs: z.number(),
  endMs: z.number(),
  effect: z.enum(["read", "unknown", "likely_write", "write"]),
  /** The ids of the records that it may have written. Absent for a reader, and where it may have written any. */
  targets: z.array(z.string()).optional(),
  records: z.array(hashedRecord),
  /** What it adds to the memory's size. */
  size: z.number(),
  /** What the comparison gave, so that a resend gets the same verdict. */
  outcome: z.object({ conflict: conflict.optional(), skipped: flag, overflowed: flag }),
});

const resultMemory = z.object({
  calls: z.array(hashedCall),
  /** Some earlier calls were dropped to make room. */
  overflowed: flag,
  /** Hashes of what the tools' profiles have counted of this run, so that each counts once. */
  counted: z.array(z.string()),
  /** The run began under the first release. */
  usesSipHash: flag,
});

export type HashedFact = z.infer<typeof hashedFact>;
export type HashedRecord = z.infer<typeof hashedRecord>;
export type Conflict = z.infer<typeof conflict>;
export type HashedCall = z.infer<typeof hashedCall>;
export type ResultMemory = z.infer<typeof resultMemory>;

export const newResultMemory = (): ResultMemory => ({ calls: [], counted: [] });

export const RESULT_MEMORY: MemorySlot<ResultMemory> = {
  name: "results",
  version: 2,
  schema: resultMemory,
  create: newResultMemory,
  migrate: migrateMemory,
};
