import { readdirSync } from "node:fs";
import type { StateFolder } from "../../base/keys/state-folder.ts";
import { UserError } from "../../base/util/errors.ts";
import { Queues } from "../../engine/delivery/queue.ts";
import { accountsOf, undeliveredIn } from "../../engine/service/queue-commands.ts";
import { Journal } from "../../platform/store/journal.ts";
import type { Logger } from "../../sdk/components/context.ts";

const ADVICE = "Run with storage: disk to deliver them, or stop spanward and see spanward queue status.";

/** For a run with `storage: memory`: says what an earlier run left undelivered on disk. The caller holds the lock. */
export async function noteOnDataLeftOnDisk(state: StateFolder, logger: Logger): Promise<string | undefined> {
  if (!readdirSync(state.dir).some((name) => name.startsWith("store-v"))) return undefined;
  const { openDiskStore } = await import("../../platform/store/disk-store.ts");
  try {
    const journal = new Journal(await openDiskStore(state, logger));
    const items = undeliveredIn(accountsOf(journal, new Queues(journal)));
    await journal.close();
    if (items === 0) return undefined;
    return `An earlier run left ${items} undelivered items on disk, which storage: memory does not read. ${ADVICE}`;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return `An earlier run left a store on disk, which storage: memory does not read: ${error.message}`;
  }
}
