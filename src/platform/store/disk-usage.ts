import { readdirSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";

export interface DiskUsage {
  /** Bytes by folder, such as `store-v1`. */
  readonly folders: Record<string, number>;
  readonly freeBytes: number;
}

/** The size of a folder's files. It skips any that a running collector deletes meanwhile. */
const bytesIn = (folder: string): number =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((name) => statSync(join(folder, name), { throwIfNoEntry: false }))
    .reduce((total, stats) => total + (stats?.isFile() ? stats.size : 0), 0);

/** What each kind of stored data takes in a state folder. */
export function diskUsage(stateDir: string): DiskUsage {
  const names = readdirSync(stateDir).filter((name) => /^[a-z]+-v\d+$/.test(name));
  const { bavail, bsize } = statfsSync(stateDir);
  return {
    folders: Object.fromEntries(names.map((name) => [name, bytesIn(join(stateDir, name))])),
    freeBytes: bavail * bsize,
  };
}
