import { Transaction, type Journal } from "../../platform/store/journal.ts";
import type { Checkpointing } from "../../sdk/components/checkpointing.ts";
import type { Queue } from "../delivery/queue.ts";
import type { Hold } from "../runtime/hold.ts";

/** Past either of these, the oldest parked input goes. Its sender still has it. */
const MAX_PARKED_RECORDS = 1000;
const MAX_PARKED_BYTES = 2 ** 26;

export interface CheckpointingOptions {
  readonly holds: readonly Hold[];
  /** Every queue that the receiver's data can reach. */
  readonly queues: readonly Queue[];
  readonly isQueueFull: () => boolean;
  readonly unreadable: Queue;
  readonly journal: Journal;
}

export function checkpointingOf({
  holds,
  queues,
  isQueueFull,
  unreadable,
  journal,
}: CheckpointingOptions): Checkpointing {
  return {
    held: () =>
      holds.flatMap(({ index, memories }) =>
        Array.from(index.leased, ([{ lease }, { traceId, releasing }]) => {
          return { lease: lease!, traceId, isRemembered: memories.has(traceId), isReleasing: releasing };
        }),
      ),
    watchQueues() {
      const mark = journal.nextSequence;
      return () => queues.every((queue) => queue.oldestSequence >= mark);
    },
    releasingMakesRoom: () => !isQueueFull(),
    async park(body, because) {
      const transaction = new Transaction();
      unreadable.park(transaction, { body, items: 1 }, because);
      unreadable.count(transaction, "queued", 1);
      await journal.commit(transaction);
      const { parked } = unreadable;
      for (const oldest of parked.entries) {
        if (parked.entries.size <= MAX_PARKED_RECORDS && parked.bytes <= MAX_PARKED_BYTES) break;
        await unreadable.drop(parked, [oldest], "too_much_parked");
      }
    },
  };
}
