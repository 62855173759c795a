import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorCode } from "../../base/util/errors.ts";
import { currentDataFile } from "../../platform/store/data-files.ts";
import { isSound, openDatabase, type Database } from "../../platform/store/database.ts";

/** A link appears whole or not at all, so a gate that starts at the same moment never sees half a file. */
async function create(path: string): Promise<void> {
  const draft = join(dirname(path), `draft-${randomBytes(6).toString("hex")}`);
  try {
    await openDatabase(draft).close();
    linkSync(draft, path);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    for (const file of [draft, `${draft}-lock`]) rmSync(file, { force: true });
  }
}

/**
 * Opens a database that any number of processes share. A damaged file stays where it is, and all of them move on to
 * the next number.
 */
export async function openShared(folder: string, flush: boolean, onDamage: (path: string) => void): Promise<Database> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  let path = currentDataFile(folder);
  if (existsSync(path) && !(await isSound(path))) {
    onDamage(path);
    path = path.replace(/\d+(?=\.mdb$)/, (number) => String(Number(number) + 1));
  }
  if (!existsSync(path)) await create(path);
  return openDatabase(path, { flush });
}
