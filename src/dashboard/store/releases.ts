// The record of the halts that people ended on the dashboard.
import { keepNewest } from "../../base/model/trace-memory.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { HaltRelease } from "../views/types.ts";

const KEY = "releases";
const MAX_RELEASES = 1000;

/** Oldest first. */
export const readReleases = (database: SealedDatabase): HaltRelease[] => database.getJson<HaltRelease[]>(KEY) ?? [];

export function recordRelease(database: SealedDatabase, release: HaltRelease): void {
  const releases = [...readReleases(database), release];
  keepNewest(releases, MAX_RELEASES);
  database.putJson(KEY, releases);
}
