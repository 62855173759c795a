import { readdir, rename, rm } from "node:fs/promises";
import { join, parse } from "node:path";

const DAY_MS = 864e5;

/** `traces.json` becomes `traces-2026-03-01T12-00-00.000.json`. */
function backupPath(path: string, time: number): string {
  const { dir, name, ext } = parse(path);
  return join(dir, `${name}-${new Date(time).toISOString().slice(0, -1).replaceAll(":", "-")}${ext}`);
}

/** When each backup of a file was made, newest first. */
async function backupTimes(path: string): Promise<number[]> {
  const { dir, name } = parse(path);
  const times = (await readdir(dir)).flatMap((file) => {
    const stamp = file.slice(name.length + 1).replace(/T(\d\d)-(\d\d)-(\d\d\.\d{3}).*/, "T$1:$2:$3Z");
    const time = Date.parse(stamp);
    return Number.isFinite(time) && backupPath(path, time) === join(dir, file) ? [time] : [];
  });
  return times.toSorted((a, b) => b - a);
}

/** Returns the new path. It sorts after every other backup, even if the clock stood still or went back. */
export async function moveAside(path: string, now: number): Promise<string> {
  const [newest = 0] = await backupTimes(path);
  const backup = backupPath(path, Math.max(now, newest + 1));
  await rename(path, backup);
  return backup;
}

export async function deleteOldBackups(path: string, keep: { max_backups: number; max_days: number }, now: number) {
  for (const [index, time] of (await backupTimes(path)).entries()) {
    const expired = now - time > (keep.max_days || Infinity) * DAY_MS;
    if (expired || index >= (keep.max_backups || Infinity)) await rm(backupPath(path, time));
  }
}
