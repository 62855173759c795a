import type { Journal } from "../../platform/store/journal.ts";
import { HELD_TABLE_PREFIX, type Hold } from "./hold.ts";
import { namesWithMemories, TraceMemories } from "./trace-memories.ts";

/** The spans and trace memory that are still stored for a hold whose pipeline was renamed or removed. */
export type FormerHold = Pick<Hold, "table" | "memories">;

export function formerHolds(journal: Journal, holds: readonly Hold[]): FormerHold[] {
  return [...namesWithMemories(journal)].flatMap((name) => {
    const table: Hold["table"] = journal.table(HELD_TABLE_PREFIX + name);
    return holds.some((hold) => hold.table === table) ? [] : { table, memories: new TraceMemories(journal, name) };
  });
}
