// The options that several commands share, and what they stand for.
import { Option } from "commander";
import { openStateFolder, type StateFolder } from "../../base/keys/state-folder.ts";
import { printable } from "../../base/text/printable.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Config } from "../../engine/config/config.ts";
import { loadConfig } from "../../engine/config/load.ts";
import { createLogger } from "../../platform/telemetry/logger.ts";
import { writeOrSkip } from "../../platform/telemetry/output.ts";
import type { Logger } from "../../sdk/components/context.ts";
import { registry } from "../registry/registry.ts";

export const configOption = (): Option =>
  new Option("-c, --config <file>", "the YAML config (default: the default chain)").argParser(
    (file, earlier?: string) => {
      // The Collector merges several, so its users would not expect all but the last to be ignored.
      if (earlier !== undefined) throw new UserError("--config was given twice. Merge the files into one.");
      return file.replace(/^file:(?:\/\/)?/, "");
    },
  );

export const stateDirOption = (): Option =>
  new Option("--state-dir <folder>", "where the key and queues live (default: SPANWARD_STATE_DIR, or the platform's)");

export function stateFolder({ stateDir }: { stateDir?: string }): StateFolder {
  const state = openStateFolder(stateDir, process.env);
  if (state.warning) warn(state.warning);
  return state;
}

export function warn(message: string): void {
  process.stderr.write(`warning: ${printable(message, 2000)}\n`);
}

export async function configOf(options: {
  config?: string;
  export?: string[];
  keepContent?: boolean;
}): Promise<Config> {
  const config = await loadConfig(options.config, {
    registry,
    env: process.env,
    exportUrls: options.export,
    keepContent: options.keepContent,
  });
  config.warnings.forEach(warn);
  return config;
}

export function loggerOf(config: Config): Logger {
  const { level, encoding = process.stderr.isTTY ? "console" : "json" } = config.service.telemetry.logs;
  return createLogger({ level, encoding, clock: Date.now, write: (line) => writeOrSkip(process.stderr, line) });
}
