import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../base/util/errors.ts";

/** The folder for one kind of stored data. The format version is in its name, where no damage can reach it. */
export function versionedFolder(stateDir: string, kind: string, version: number): string {
  for (const name of readdirSync(stateDir)) {
    const found = name.startsWith(`${kind}-v`) ? Number(name.slice(kind.length + 2)) : 0;
    if (found > version) {
      throw new UserError(
        `${join(stateDir, name)} was written by a newer spanward (format ${found}; this one reads ${version}). ` +
          "Upgrade, or choose another folder with --state-dir.",
      );
    }
  }
  const folder = join(stateDir, `${kind}-v${version}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}
