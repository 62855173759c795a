// Held spans as `spanward queue` sees them. `holds` are those of the running collector, and undefined with none.
import { sumOf } from "../../base/util/sum.ts";
import { Transaction, type Journal, type Table } from "../../platform/store/journal.ts";
import { accountKey, PIPELINES } from "../delivery/accounts.ts";
import { describeHeld, type HeldMeta } from "../runtime/held-index.ts";
import { HELD_TABLE_PREFIX, type Hold } from "../runtime/hold.ts";

export interface HeldAccount {
  pipeline: string;
  spans: number;
  /** The running config has no such hold, so nothing will release them. */
  isStranded: boolean;
  /** The traces that the pipeline has failed on. */
  failing: string[];
}

const heldTables = (journal: Journal): Table<HeldMeta>[] =>
  [...journal.tables.values()].filter(
    ({ name, entries }) => name.startsWith(HELD_TABLE_PREFIX) && entries.size > 0,
  ) as Table<HeldMeta>[];

const pipelineOf = ({ name }: Table<HeldMeta>): string => name.split(" ")[1]!;

const spansIn = ({ entries }: Table<HeldMeta>): number => sumOf(entries, (entry) => describeHeld(entry).spans);

/** One for each hold that has spans. */
export const heldAccounts = (journal: Journal, holds?: readonly Hold[]): HeldAccount[] =>
  heldTables(journal).map((table) => {
    const hold = holds?.find((one) => one.table === table);
    const failing = hold?.failing.map(({ traceId }) => traceId) ?? [];
    return { pipeline: pipelineOf(table), spans: spansIn(table), isStranded: holds !== undefined && !hold, failing };
  });

/** Drops a pipeline's held spans, but from a running hold only the traces that it fails on. Returns their number. */
export async function purgeHeld(pipeline: string, journal: Journal, holds?: readonly Hold[]): Promise<number> {
  let spans = 0;
  for (const table of heldTables(journal).filter((one) => pipelineOf(one) === pipeline)) {
    const hold = holds?.find((one) => one.table === table);
    spans += await (hold ? hold.purgeFailing() : empty(table, journal));
  }
  return spans;
}

async function empty(table: Table<HeldMeta>, journal: Journal): Promise<number> {
  const [transaction, spans] = [new Transaction(), spansIn(table)];
  for (const entry of table.entries) transaction.remove(table, entry);
  transaction.count(accountKey(PIPELINES, "traces", "dropped:purged"), spans);
  await journal.commit(transaction);
  return spans;
}
