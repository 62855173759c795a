// A folder of numbered data files, of which only the highest is in use.
import { closeSync, fsyncSync, openSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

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

/**
 * Flushes a folder, so that a file that was created or renamed in it survives a power cut. Windows neither needs nor
 * allows this.
 */
export function syncFolder(folder: string): void {
  if (process.platform === "win32") return;
  const handle = openSync(folder, "r");
  try {
    fsyncSync(handle);
  } finally {
    closeSync(handle);
  }
}
