import { existsSync } from "node:fs";
import { join } from "node:path";
import type { MasterKey } from "../../base/keys/key.ts";
import { isSafeToOpen, openDatabase, removeDatabase, setAside } from "../../platform/store/database.ts";
import { versionedFolder } from "../../platform/store/format.ts";
import { SealedDatabase } from "../../platform/store/sealed-database.ts";
import { Sealer } from "../../platform/store/sealed-record.ts";
import type { Logger } from "../../sdk/components/context.ts";

const FORMAT_VERSION = 1;
/** The one record that every file with runs in it has. */
export const STATE_KEY = "runs";

/** All that it holds is derived, so a file that cannot be read is set aside and a new one begun. */
export async function openStore(stateDir: string, keys: readonly MasterKey[], logger: Logger): Promise<SealedDatabase> {
  const path = join(versionedFolder(stateDir, "dashboard", FORMAT_VERSION), "data.mdb");
  const open = (): SealedDatabase => new SealedDatabase(openDatabase(path), new Sealer(keys, "dashboard"));
  // A crash during a compaction leaves this behind.
  removeDatabase(`${path}.draft`);
  if (!existsSync(path)) return open();
  if (await isSafeToOpen(path)) {
    const store = open();
    if (!store.has(STATE_KEY) || store.get(STATE_KEY)) return store;
    await store.close();
  }
  logger.warn("the dashboard's data is damaged or under another key; it starts empty", { keptAs: setAside(path) });
  return open();
}
