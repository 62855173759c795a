// What `spanward queue` does, whether inside a running collector or on its store alone.
import type { Signal } from "../../base/model/batch.ts";
import { sumOf } from "../../base/util/sum.ts";
import type { Journal } from "../../platform/store/journal.ts";
import { PIPELINES, readAccounts } from "../delivery/accounts.ts";
import { itemsIn, RECEIVER_PREFIX, type Queues } from "../delivery/queue.ts";
import type { Hold } from "../runtime/hold.ts";
import { traceMemoryUsage } from "../runtime/trace-memories.ts";
import { heldAccounts, purgeHeld, type HeldAccount } from "./held-spans.ts";

export interface QueueCommand {
  readonly action: "status" | "retry" | "purge" | "move";
  /** Every destination by default. */
  readonly exporter?: string | undefined;
  /** The destination that `move` gives the data to. */
  readonly to?: string | undefined;
  /** Purge what is waiting too. */
  readonly waiting?: boolean | undefined;
  /** Purge this pipeline's held spans, and no queue. */
  readonly pipeline?: string | undefined;
}

/** Numbers of items, by the reason for which they were parked or dropped. */
type Reasons = Record<string, number>;

/** accepted + created = held + routed + dropped */
interface PipelineAccount {
  signal: Signal;
  accepted: number;
  created: number;
  held: number;
  routed: number;
  dropped: Reasons;
}

/** queued = delivered + waiting + parked + dropped */
export interface DestinationAccount {
  exporter: string;
  signal: Signal;
  queued: number;
  delivered: number;
  waiting: number;
  parked: Reasons;
  /** How many of the parked are of a signal that the destination does not serve. */
  unserved: number;
  dropped: Reasons;
  bytes: number;
}

export interface Accounts {
  readonly pipelines: PipelineAccount[];
  readonly destinations: DestinationAccount[];
}

export interface QueueReport extends Accounts {
  /** The items that `retry`, `purge` or `move` acted on. */
  readonly affected: number;
  readonly held: HeldAccount[];
  readonly traceMemory: { traces: number; bytes: number };
  /** A sentence for the user, where the accounts leave something out. */
  readonly note?: string | undefined;
}

export const total = (reasons: Reasons): number => sumOf(Object.values(reasons), Number);

/** The parked items that need somebody to act. */
export const parkedIn = ({ parked, unserved }: DestinationAccount): number => total(parked) - unserved;

export const undeliveredIn = ({ pipelines, destinations }: Accounts): number =>
  sumOf(pipelines, ({ held }) => held) + sumOf(destinations, (one) => one.waiting + parkedIn(one));

/** `holds` are those of the running collector, if there is one. */
export async function runQueueCommand(
  command: QueueCommand,
  journal: Journal,
  queues: Queues,
  holds?: readonly Hold[],
): Promise<QueueReport> {
  const { pipeline } = command;
  let affected = await (pipeline === undefined ? actOnQueues(command, queues) : purgeHeld(pipeline, journal, holds));
  if (command.action === "retry" && command.exporter === undefined)
    for (const hold of holds ?? []) affected += hold.retryFailing();
  return {
    affected,
    ...accountsOf(journal, queues),
    held: heldAccounts(journal, holds),
    traceMemory: traceMemoryUsage(journal),
  };
}

const isDestination = (id: string | undefined, queues: Queues): id is string =>
  queues.all.some(({ exporter }) => exporter === id && !exporter.startsWith(RECEIVER_PREFIX));

async function actOnQueues(command: QueueCommand, queues: Queues): Promise<number> {
  if (command.action === "move")
    return isDestination(command.to, queues) ? queues.move(command.exporter!, command.to) : 0;
  let affected = 0;
  for (const queue of queues.all) {
    if (command.exporter !== undefined && command.exporter !== queue.exporter) continue;
    // What a receiver could not read has no queue to go back to.
    if (command.action === "retry" && !queue.exporter.startsWith(RECEIVER_PREFIX))
      affected += (await queue.retry(queue.parked)) + (await queue.retry(queue.unserved));
    if (command.action !== "purge") continue;
    for (const table of command.waiting ? queue.tables : [queue.parked, queue.unserved]) {
      affected += await queue.drop(table, [...table.entries], "purged");
    }
  }
  return affected;
}

export function accountsOf(journal: Journal, queues: Queues): Accounts {
  const rows = new Map<string, { owner: string; signal: Signal; counts: Reasons; dropped: Reasons }>();
  const rowOf = (owner: string, signal: Signal) => {
    const row = rows.get(`${owner} ${signal}`) ?? { owner, signal, counts: {}, dropped: {} };
    rows.set(`${owner} ${signal}`, row);
    return row;
  };
  for (const { owner, signal, account, amount } of readAccounts(journal.counts)) {
    const row = rowOf(owner, signal);
    if (account.startsWith("dropped:")) row.dropped[account.slice("dropped:".length)] = amount;
    else row.counts[account] = amount;
  }
  // Data must show even where damage has taken its counts.
  for (const { exporter, signal, tables } of queues.all) {
    if (tables.some(({ entries }) => entries.size > 0)) rowOf(exporter, signal);
  }
  const heldSpans = sumOf(heldAccounts(journal), ({ spans }) => spans);
  if (heldSpans > 0) rowOf(PIPELINES, "traces");
  const pipelines: PipelineAccount[] = [];
  const destinations: DestinationAccount[] = [];
  for (const { owner, signal, counts, dropped } of rows.values()) {
    const { accepted = 0, created = 0, routed = 0, queued = 0, delivered = 0 } = counts;
    if (owner === PIPELINES) {
      pipelines.push({ signal, accepted, created, held: signal === "traces" ? heldSpans : 0, routed, dropped });
      continue;
    }
    const queue = queues.for(owner, signal);
    const parked: Reasons = {};
    for (const { meta } of [...queue.parked.entries, ...queue.unserved.entries]) {
      const [items, because = ""] = meta;
      parked[because] = (parked[because] ?? 0) + items;
    }
    const [waiting, unserved, bytes] = [itemsIn(queue.waiting.entries), itemsIn(queue.unserved.entries), queue.bytes];
    destinations.push({ exporter: owner, signal, queued, delivered, waiting, parked, unserved, dropped, bytes });
  }
  return { pipelines, destinations };
}
