// The record of the halts that people ended on the dashboard.
import { keepNewest } from "../../base/model/trace-memory.ts";
import type { SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Release } from "../views/types.ts";

const KEY = "releases";
const MAX_RELEASES = 1000;

/** Oldest first. */
export const readReleases = (database: SealedDatabase): Release[] => database.getJson<Release[]>(KEY) ?? [];

export function recordRelease(database: SealedDatabase, release: Release): void {
  const releases = [...readReleases(database), release];
  keepNewest(releases, MAX_RELEASES);
  database.putJson(KEY, releases);
}
