import { statSync } from "node:fs";
import { join } from "node:path";
import type { MasterKey } from "../../base/keys/key.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Clock, Logger } from "../../sdk/components/context.ts";
import { isSafeToOpen, openDatabase, setAside } from "./database.ts";
import { versionedFolder } from "./format.ts";
import { SealedDatabase } from "./sealed-database.ts";
import { Sealer } from "./sealed-record.ts";

const FORMAT_VERSION = 1;
const MAX_PROFILES = 10_000;
const MAX_BYTES = 64 * 2 ** 20;
const EXPIRY_MS = 30 * 86_400_000;
/** Trimming reads every profile, so it is done only after this many new ones, or this many bytes of growth. */
const TRIM_AFTER = { profiles: 500, bytes: 4 * 2 ** 20 };

/** A collector and a gate may see the same call, so each keeps profiles of its own. */
export type Owner = "collector" | "gate";

export interface ProfileStoreOptions {
  readonly stateDir: string;
  /** The current key, then any that it has replaced. */
  readonly keys: readonly MasterKey[];
  readonly clock: Clock;
  readonly logger: Logger;
  /** True if the caller has just checked `profileFile` with `isSafeToOpen`. */
  readonly isProbed?: boolean;
}

export const profileFile = (stateDir: string): string =>
  join(versionedFolder(stateDir, "profiles", FORMAT_VERSION), "data.mdb");

interface Stored<Profile> {
  readonly savedMs: number;
  readonly profile: Profile;
}

/** Learned tool profiles, sealed, in a folder of their own. Several processes may have it open. */
export class ProfileStore<Profile> {
  readonly #database: SealedDatabase;
  readonly #options: ProfileStoreOptions;
  #growth = { profiles: 0, bytes: 0 };

  /** All that it holds can be learned again, so a damaged file is set aside. */
  static async open<Profile>(options: ProfileStoreOptions): Promise<ProfileStore<Profile>> {
    const path = profileFile(options.stateDir);
    // An empty file is one that another process is creating.
    if (!options.isProbed && statSync(path, { throwIfNoEntry: false })?.size && !(await isSafeToOpen(path))) {
      options.logger.warn("the tool profiles are damaged; they are learned again", { keptAs: setAside(path) });
    }
    return new ProfileStore(new SealedDatabase(openDatabase(path), new Sealer(options.keys, "profiles")), options);
  }

  private constructor(database: SealedDatabase, options: ProfileStoreOptions) {
    this.#database = database;
    this.#options = options;
  }

  load(owner: Owner, tool: string): Profile | undefined {
    return this.#read(this.#keyOf(owner, tool))?.profile;
  }

  *all(): Iterable<Profile> {
    for (const key of this.#database.keys("")) {
      const stored = this.#read(key);
      if (stored) yield stored.profile;
    }
  }

  /** A failure is logged, and only loses what was learned since the last save. */
  save(owner: Owner, profiles: ReadonlyMap<string, Profile>): void {
    const savedMs = this.#options.clock();
    try {
      this.#database.transaction(() => {
        for (const [tool, profile] of profiles) this.#put(this.#keyOf(owner, tool), { savedMs, profile });
        if (this.#growth.profiles >= TRIM_AFTER.profiles || this.#growth.bytes >= TRIM_AFTER.bytes) this.#trim();
      });
    } catch (error) {
      this.#options.logger.warn("tool profiles could not be saved", { error: errorCode(error) });
    }
  }

  /** Removes the profiles that have expired, and those used longest ago while there are too many. */
  #trim(): void {
    const entries = Array.from(this.#database.keys(""), (key) => ({
      key,
      savedMs: this.#read(key)?.savedMs ?? -1,
      bytes: this.#database.get(key)?.length ?? 0,
    }));
    let total = 0;
    const unwanted = entries
      .sort((a, b) => b.savedMs - a.savedMs)
      .filter(({ savedMs, bytes }, index) => (total += bytes) > MAX_BYTES || index >= MAX_PROFILES || savedMs < 0);
    for (const { key } of unwanted) this.#database.remove(key);
    this.#growth = { profiles: 0, bytes: 0 };
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  /**
   * Record keys are not encrypted, so a tool's name is hashed. The oldest master key hashes it, so that the records are
   * still found after a new one is set.
   */
  #keyOf(owner: Owner, tool: string): string {
    return `${owner}/${this.#options.keys.at(-1)!.hash(tool)}`;
  }

  #read(key: string): Stored<Profile> | undefined {
    const stored = this.#database.getJson<Stored<Profile>>(key);
    return stored && this.#options.clock() - stored.savedMs < EXPIRY_MS ? stored : undefined;
  }

  #put(key: string, stored: Stored<Profile>): void {
    const [before, body] = [this.#database.get(key), Buffer.from(JSON.stringify(stored))];
    this.#growth.profiles += before ? 0 : 1;
    this.#growth.bytes += body.length - (before?.length ?? 0);
    this.#database.put(key, body);
  }
}
