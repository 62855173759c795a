import type { MasterKey } from "../../src/base/keys/key.ts";
import { errorCode } from "../../src/base/util/errors.ts";
import type { LearnedTool } from "../../src/calls/profile/learned-tool.ts";
import { LearnedTools } from "../../src/calls/profile/learned-tools.ts";
import { ProfileStore, type Owner, type ProfileStoreOptions } from "../../src/platform/store/profile-store.ts";
import { isFieldName } from "../../src/privacy/redaction/words.ts";

const SAVE_MS = 1000;

/** Profiles that start empty. They keep a payload's key only where tier `metadata` would let it out. */
export const newProfiles = (key: MasterKey): LearnedTools => new LearnedTools(isFieldName, key.hash);

/** Keeps the profiles in the state folder until the returned function is called. Where it cannot, they stay in memory. */
export async function keepOnDisk(
  profiles: LearnedTools,
  owner: Owner,
  options: ProfileStoreOptions,
): Promise<(() => Promise<void>) | undefined> {
  const store = await ProfileStore.open<LearnedTool>(options).catch((error: unknown) => {
    options.logger.warn("tool profiles cannot be stored, and start empty", { error: errorCode(error) });
  });
  if (!store) return undefined;
  profiles.storage = { load: (key) => store.load(owner, key), save: (tools) => store.save(owner, tools) };
  const timer = setInterval(() => profiles.save(), SAVE_MS).unref();
  return () => {
    clearInterval(timer);
    profiles.save();
    profiles.storage = undefined;
    return store.close();
  };
}
