import { Change, type Journal } from "../../platform/store/journal.ts";
import type { Lending, Loan } from "../../sdk/components/lending.ts";
import type { QueuedExporter } from "../delivery/queued-exporter.ts";
import type { Queue } from "../delivery/queue.ts";
import type { Hold } from "../runtime/hold.ts";

/** Past either of these, the oldest parked input goes. Its sender still has it. */
const MAX_PARKED_RECORDS = 1000;
const MAX_PARKED_BYTES = 2 ** 26;

export interface LendingOptions {
  readonly holds: readonly Hold[];
  /** Every destination that the receiver's data can reach. */
  readonly exporters: readonly QueuedExporter[];
  readonly unreadable: Queue;
  readonly journal: Journal;
}

export function lendingOf({ holds, exporters, unreadable, journal }: LendingOptions): Lending {
  const queues = exporters.flatMap((exporter) => exporter.queues);
  return {
    standingOf(lender) {
      const held = new Map<string, Loan>();
      const continued = new Set<string>();
      let isReleasing = false;
      for (const hold of holds) {
        for (const [{ loan }, { traceId, releasing }] of hold.index.lent.get(lender) ?? []) {
          const known = held.get(traceId);
          if (loan && (!known || loan.position < known.position)) held.set(traceId, loan);
          if (loan?.hasEarlierParts || hold.memories.has(traceId)) continued.add(traceId);
          isReleasing ||= releasing;
        }
      }
      const mark = journal.nextSequence;
      return { held, continued, isReleasing, isDelivered: () => queues.every((queue) => queue.oldestSequence >= mark) };
    },
    releasingMakesRoom: () => !exporters.some(({ pushesBack }) => pushesBack),
    async park(body, because) {
      const change = new Change();
      unreadable.park(change, { body, items: 1 }, because);
      unreadable.count(change, "queued", 1);
      await journal.commit(change);
      const { parked } = unreadable;
      for (const oldest of parked.entries) {
        if (parked.entries.size <= MAX_PARKED_RECORDS && parked.bytes <= MAX_PARKED_BYTES) break;
        await unreadable.drop(parked, [oldest], "too_much_parked");
      }
    },
  };
}
