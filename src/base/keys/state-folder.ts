import { randomBytes } from "node:crypto";
import {
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { shellWord } from "../text/shell-word.ts";
import type { Environment } from "../util/environment.ts";
import { errorCode, UserError } from "../util/errors.ts";
import { MasterKey } from "./key.ts";

const MIN_KEY_LENGTH = 16;

export interface StateFolder {
  readonly dir: string;
  readonly key: MasterKey;
  /** All the keys that stored data may need: `key`, and then the folder's key file if `SPANWARD_KEY` has replaced it. */
  readonly keys: readonly MasterKey[];
  readonly warning?: string | undefined;
  /** `--state-dir PATH`, quoted for a shell, where the user chose the folder. A command that we suggest needs it. */
  readonly option?: string | undefined;
}

type Location = Pick<StateFolder, "dir" | "warning">;

function inHome(...path: string[]): string {
  try {
    if (isAbsolute(homedir())) return join(homedir(), ...path, "spanward");
  } catch {
    // A container's user may have no entry in /etc/passwd.
  }
  throw new UserError("there is no home folder for the state folder. Give --state-dir, or set SPANWARD_STATE_DIR.");
}

/** MCP clients pass few variables on to a gate, so the default depends on none but those that name the home folder. */
function defaultLocation({ LOCALAPPDATA, XDG_STATE_HOME }: Environment): Location {
  if (process.platform === "win32")
    return { dir: LOCALAPPDATA ? join(LOCALAPPDATA, "spanward") : inHome("AppData", "Local") };
  if (process.platform === "darwin") return { dir: inHome("Library", "Application Support") };
  const earlier = XDG_STATE_HOME && resolve(XDG_STATE_HOME, "spanward");
  if (earlier && existsSync(earlier)) return linkedFromHome(earlier);
  const dir = inHome(".local", "state");
  // `mkdir` fails on a link whose target was deleted, so the target itself is returned.
  const isBrokenLink = !existsSync(dir) && lstatSync(dir, { throwIfNoEntry: false })?.isSymbolicLink();
  return { dir: isBrokenLink ? resolve(dirname(dir), readlinkSync(dir)) : dir };
}

/**
 * Keeps using the folder that version 0.1.0 made under XDG_STATE_HOME, and links the default path to it so that gates
 * find it too.
 */
function linkedFromHome(dir: string): Location {
  try {
    const link = inHome(".local", "state");
    mkdirSync(dirname(link), { recursive: true, mode: 0o700 });
    if (!existsSync(link)) symlinkSync(dir, link);
    if (realpathSync(link) === realpathSync(dir)) return { dir };
    const problem = `gates that an MCP client starts use ${link}, and this command uses ${dir}`;
    return { dir, warning: `${problem}. Move away the one that you do not need.` };
  } catch {
    // The home folder cannot be written, so no gate has a state folder there either.
    return { dir };
  }
}

/** Creates the folder and its key on first use. Any number of processes may do so at once. */
export function openStateFolder(option: string | undefined, env: Environment): StateFolder {
  const named = option || env.SPANWARD_STATE_DIR;
  const { dir, warning }: Location = named ? { dir: resolve(named) } : defaultLocation(env);
  const keyFile = join(dir, "key");
  const keys = env.SPANWARD_KEY ? [checkedKey(env.SPANWARD_KEY, "SPANWARD_KEY")] : [];
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    if (keys.length === 0 && !existsSync(keyFile)) createKeyFile(keyFile);
    if (existsSync(keyFile)) keys.push(checkedKey(readFileSync(keyFile, "utf8"), keyFile));
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`cannot use the state folder ${dir} (${errorCode(error)}). Choose another with --state-dir.`);
  }
  return { dir, key: keys[0]!, keys, warning, option: named ? `--state-dir ${shellWord(dir)}` : undefined };
}

function checkedKey(text: string, origin: string): MasterKey {
  if (text.trim().length >= MIN_KEY_LENGTH) return new MasterKey(text.trim());
  throw new UserError(
    `${origin} must hold at least ${MIN_KEY_LENGTH} characters. Make a key with: openssl rand -hex 32`,
  );
}

/**
 * Writes the key to a draft and then hard-links it. No reader sees half a key, and if two processes race, the first one
 * wins.
 */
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
