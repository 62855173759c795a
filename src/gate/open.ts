import { randomBytes } from "node:crypto";
import { MasterKey } from "../base/keys/key.ts";
import { openStateFolder, type StateFolder } from "../base/keys/state-folder.ts";
import { UserError } from "../base/util/errors.ts";
import { createLogger } from "../platform/telemetry/logger.ts";
import type { Logger } from "../sdk/components/context.ts";
import { loadGateConfig } from "./config.ts";
import type { Gate } from "./gate.ts";

export interface OpenOptions {
  readonly config?: string;
  readonly stateDir?: string;
  readonly shadow?: boolean;
}

/** A gate with no state folder still enforces its rules, so it starts. */
function folderOrNone(stateDir: string | undefined, logger: Logger): StateFolder {
  try {
    return openStateFolder(stateDir, process.env);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    logger.error("this gate has no state folder", { problem: error.message });
    const key = new MasterKey(randomBytes(32).toString("hex"));
    return { dir: "", key, keys: [key] };
  }
}

/** Reads the config at once, so that a mistake in it shows before any server starts. The rest can load meanwhile. */
export function openGate({ config: file, stateDir, shadow }: OpenOptions, target: string): () => Promise<Gate> {
  const { env, stderr } = process;
  const encoding = stderr.isTTY ? "console" : "json";
  const logger = createLogger({ level: "info", encoding, clock: Date.now, write: (line) => stderr.write(line) });
  const config = loadGateConfig(file, env);
  if (shadow) config.settings.shadow = true;
  return async () => {
    const { Gate } = await import("./gate.ts");
    const folder = folderOrNone(stateDir, logger);
    if (folder.warning) logger.warn(folder.warning);
    return Gate.open({ config, folder, env, logger, target });
  };
}
