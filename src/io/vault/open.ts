import { existsSync } from "node:fs";
import { join } from "node:path";
import type { MasterKey } from "../../base/keys/key.ts";
import { UserError } from "../../base/util/errors.ts";
import { isSafeToOpen, openDatabase } from "../../platform/store/database.ts";
import { versionedFolder } from "../../platform/store/format.ts";
import { SealedDatabase } from "../../platform/store/sealed-database.ts";
import { Sealer } from "../../platform/store/sealed-record.ts";
import type { Clock } from "../../sdk/components/context.ts";
import { RecordKeys } from "./record-keys.ts";
import { STATE_KEY, Vault } from "./vault.ts";

const FORMAT_VERSION = 1;

export interface VaultLocation {
  readonly stateDir: string;
  readonly keys: readonly MasterKey[];
  readonly clock: Clock;
  readonly create: boolean;
}

export async function openVault({ stateDir, keys, clock, create }: VaultLocation): Promise<Vault> {
  const folder = versionedFolder(stateDir, "vault", FORMAT_VERSION);
  const path = join(folder, "data.mdb");
  // A vault is never repaired or replaced behind the user's back: that would be a way to lose its audit log.
  const damaged = new UserError(
    `the vault in ${folder} is damaged or was tampered with. Move the folder away to start a new one.`,
  );
  if (!existsSync(path) && !create)
    throw new UserError(`${stateDir} has no vault. Add the vault exporter, or use --state-dir.`);
  if (existsSync(path) && !(await isSafeToOpen(path))) throw damaged;

  const sealer = new Sealer(keys, "vault");
  const database = new SealedDatabase(openDatabase(path), sealer);
  const [anyKey] = database.keys();
  if (anyKey !== undefined && !database.get(STATE_KEY)) {
    const state = database.peekSealed(STATE_KEY);
    const needsAnotherKey = state && sealer.needsAnotherKey(state);
    await database.close();
    if (!needsAnotherKey) throw damaged;
    throw new UserError(
      `the vault in ${folder} was encrypted with another key. Set SPANWARD_KEY as the collector has it.`,
    );
  }
  return new Vault(database, new RecordKeys(join(folder, "keys")), clock);
}
