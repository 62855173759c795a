import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { readText } from "../text/read-text.ts";
import type { Environment } from "../util/environment.ts";
import { errorCode, UserError } from "../util/errors.ts";
import { MasterKey } from "./key.ts";

const MIN_KEY_LENGTH = 16;

export interface StateFolder {
  readonly dir: string;
  readonly key: MasterKey;
  /** `key`, then the folder's own key if `SPANWARD_KEY` has taken over from it: older data still opens. */
  readonly keys: readonly MasterKey[];
}

function platformStateDir(env: Environment): string {
  if (process.platform === "win32") return env.LOCALAPPDATA || join(homedir(), "AppData", "Local");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return env.XDG_STATE_HOME || join(homedir(), ".local", "state");
}

/** Creates the folder and its key on first use. Any number of processes may do so at once. */
export function openStateFolder(option: string | undefined, env: Environment): StateFolder {
  const dir = resolve(option || env.SPANWARD_STATE_DIR || join(platformStateDir(env), "spanward"));
  const keyFile = join(dir, "key");
  const keys = env.SPANWARD_KEY ? [checkedKey(env.SPANWARD_KEY, "SPANWARD_KEY")] : [];
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (keys.length === 0 && !existsSync(keyFile)) createKeyFile(keyFile);
    if (existsSync(keyFile)) keys.push(checkedKey(readText(keyFile), keyFile));
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`cannot use the state folder ${dir} (${errorCode(error)}). Choose another with --state-dir.`);
  }
  return { dir, key: keys[0]!, keys };
}

function checkedKey(text: string, origin: string): MasterKey {
  if (text.trim().length >= MIN_KEY_LENGTH) return new MasterKey(text.trim());
  throw new UserError(
    `${origin} must hold at least ${MIN_KEY_LENGTH} characters. Make a key with: openssl rand -hex 32`,
  );
}

/** A link appears whole or not at all, and fails if another process was first. */
function createKeyFile(keyFile: string): void {
  const draft = `${keyFile}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flush: true });
    linkSync(draft, keyFile);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}
