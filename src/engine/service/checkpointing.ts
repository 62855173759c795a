import { Transaction } from "../../platform/store/journal.ts";
import type { Checkpointing } from "../../sdk/components/checkpointing.ts";
import { RECEIVER_PREFIX, type Queues } from "../delivery/queue.ts";
import type { Dependencies } from "../runtime/engine.ts";
import type { Hold } from "../runtime/hold.ts";
import type { Admission, Route } from "./admission.ts";

/** Past either of these, the oldest parked input is dropped. The log that it came from still has it. */
const MAX_PARKED_RECORDS = 1000;
const MAX_PARKED_BYTES = 2 ** 26;

interface CheckpointingOptions {
  readonly holds: readonly Hold[];
  readonly queues: Queues;
  readonly admission: Admission;
  readonly dependencies: Dependencies;
}

/** What a receiver that reads from a log may ask about the data that it has sent down one route. */
export function checkpointingOf(route: Route, options: CheckpointingOptions): Checkpointing {
  const { holds, queues, admission } = options;
  const { config, journal } = options.dependencies;
  const reachedQueues = route.reached.flatMap(({ exporters, signal }) =>
    exporters.filter((id) => config.exporters.has(id)).map((id) => queues.for(id, signal)),
  );
  const unreadable = queues.for(RECEIVER_PREFIX + route.receiver, route.signal);
  const { parked } = unreadable;
  return {
    held: () =>
      holds.flatMap(({ index, memories }) =>
        Array.from(index.leased, ([{ lease }, { traceId, releasing }]) => {
          return { lease: lease!, traceId, isRemembered: memories.has(traceId), isReleasing: releasing };
        }),
      ),
    watchQueues() {
      const mark = journal.nextSequence;
      return () => reachedQueues.every((queue) => queue.oldestSequence >= mark);
    },
    releasingMakesRoom: () => !admission.fullExporter(route.reached),
    async park(body, because) {
      const transaction = new Transaction();
      unreadable.put(transaction, parked, { body, items: 1 }, because);
      unreadable.count(transaction, "queued", 1);
      await journal.commit(transaction);
      for (const oldest of parked.entries) {
        if (parked.entries.size <= MAX_PARKED_RECORDS && parked.bytes <= MAX_PARKED_BYTES) break;
        await unreadable.drop(parked, [oldest], "too_much_parked");
      }
    },
  };
}
