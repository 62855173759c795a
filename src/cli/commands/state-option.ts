// Apart from `config-option.ts`, so that a command which reads no config does not load every component.
import { Option } from "commander";
import { openStateFolder, type StateFolder } from "../../base/keys/state-folder.ts";
import type { LogFields, Logger } from "../../sdk/components/context.ts";
import { warn } from "../output/terminal.ts";

export const stateDirOption = (): Option =>
  new Option("--state-dir <folder>", "where the key and queues live (default: SPANWARD_STATE_DIR, or the platform's)");

export function stateFolder({ stateDir }: { stateDir?: string }, report = warn): StateFolder {
  const state = openStateFolder(stateDir, process.env);
  if (state.warning) report(state.warning);
  return state;
}

/** Adds the folder's option to each warning or error that suggests `spanward queue`, which would look in another. */
export function namingStateFolder(logger: Logger, { option }: StateFolder): Logger {
  if (!option) return logger;
  const at = (level: keyof Logger) => (message: string, fields?: LogFields) =>
    logger[level](message.includes("spanward queue") ? `${message} (add ${option})` : message, fields);
  return { ...logger, warn: at("warn"), error: at("error") };
}
