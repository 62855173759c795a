// The store is one numbered file. Replacing it means writing the next number, so a crash leaves a whole one either way.
import { closeSync, fsyncSync, openSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { openDatabase, type Database } from "./database.ts";

const DATA_FILE = /^data-(\d+)\.mdb/;

const numberOf = (name: string): number => Number(DATA_FILE.exec(name)?.[1]);

/** The path of the newest data file, which may not exist yet. */
export function currentDataFile(folder: string): string {
  const numbers = readdirSync(folder)
    .filter((name) => DATA_FILE.test(name) && name.endsWith(".mdb"))
    .map(numberOf);
  return join(folder, `data-${Math.max(1, ...numbers)}.mdb`);
}

export function removeOtherDataFiles(current: string): void {
  const folder = dirname(current);
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    if (DATA_FILE.test(name) && path !== current && path !== `${current}-lock`) rmSync(path, { force: true });
  }
}

/** Writes the file that follows `current`, and returns its path. */
export async function writeNextDataFile(current: string, fill: (database: Database) => Promise<void>): Promise<string> {
  removeOtherDataFiles(current);
  const next = current.replace(/\d+(?=\.mdb$)/, (number) => String(Number(number) + 1));
  const draft = openDatabase(`${next}.draft`);
  try {
    await fill(draft);
  } finally {
    await draft.close();
  }
  renameSync(`${next}.draft`, next);
  syncFolder(dirname(next));
  return next;
}

/** Makes a new file's name as durable as its content. Windows neither needs nor allows this. */
export function syncFolder(folder: string): void {
  if (process.platform === "win32") return;
  const handle = openSync(folder, "r");
  try {
    fsyncSync(handle);
  } finally {
    closeSync(handle);
  }
}
