// The config option that several commands share, and what it stands for.
import { Option } from "commander";
import { UserError } from "../../base/util/errors.ts";
import type { Config } from "../../engine/config/config.ts";
import { loadConfig } from "../../engine/config/load.ts";
import { createLogger } from "../../platform/telemetry/logger.ts";
import { writeOrSkip } from "../../platform/telemetry/output.ts";
import type { Logger } from "../../sdk/components/context.ts";
import { warn } from "../output/terminal.ts";
import { registry } from "../registry/registry.ts";

export const configOption = (): Option =>
  new Option("-c, --config <file>", "the YAML config (default: the default chain)").argParser(
    (file, earlier?: string) => {
      // The Collector merges several, so its users would not expect all but the last to be ignored.
      if (earlier !== undefined) throw new UserError("--config was given twice. Merge the files into one.");
      return file.replace(/^file:(?:\/\/)?/, "");
    },
  );

export interface ConfigOptions {
  config?: string;
  export?: string[];
  keepContent?: boolean;
}

/** Leaves its warnings to the caller. */
export const readConfig = ({ config, export: exportUrls, keepContent }: ConfigOptions): Promise<Config> =>
  loadConfig(config, { registry, env: process.env, exportUrls, keepContent });

export async function configOf(options: ConfigOptions): Promise<Config> {
  const config = await readConfig(options);
  config.warnings.forEach(warn);
  return config;
}

export function loggerOf(config: Config): Logger {
  const { level, encoding = process.stderr.isTTY ? "console" : "json" } = config.service.telemetry.logs;
  return createLogger({ level, encoding, clock: Date.now, write: (line) => writeOrSkip(process.stderr, line) });
}
