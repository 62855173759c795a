import type { Command } from "commander";
import { calibrateInto } from "../../../processors/calibrate/index.ts";
import { newProfiles } from "../../../processors/calibrate/profiles.ts";
import { UserError } from "../../base/util/errors.ts";
import type { LearnedTool } from "../../calls/profile/learned-tool.ts";
import type { Config } from "../../engine/config/config.ts";
import { ProfileStore } from "../../platform/store/profile-store.ts";
import { toolsSectionOf } from "../learn/tools-section.ts";
import { readsCaptures, runCaptures, type CaptureCommandOptions } from "./offline.ts";
import { configOf, loggerOf } from "./config-option.ts";
import { stateFolder } from "./state-option.ts";

const FILES = "captured OTLP, as for `process` (-: standard input; nothing: what the state folder has learned)";

export function register(program: Command): void {
  readsCaptures(program.command("learn"), FILES)
    .description("print a `tools` section from what tools have returned, with the evidence as comments")
    .action(async (files: string[], options: CaptureCommandOptions) => {
      const config = await configOf(options);
      const tools = await (files.length > 0 ? fromCaptures(files, config, options) : fromStateFolder(config, options));
      process.stdout.write(toolsSectionOf(tools));
    });
}

async function fromCaptures(files: string[], config: Config, options: CaptureCommandOptions): Promise<LearnedTool[]> {
  const stages = [...config.processors].filter(([, { definition }]) => definition.type === "calibrate");
  if (stages.length === 0) throw new UserError("this config has no calibrate stage. Add one, or leave --config out.");
  const profiles = newProfiles(stateFolder(options).key);
  const processors = new Map(config.processors);
  for (const [id, stage] of stages) processors.set(id, { ...stage, definition: calibrateInto(profiles) });
  await runCaptures(files, { ...config, processors }, options, { output: () => {} });
  return profiles.all();
}

async function fromStateFolder(config: Config, options: CaptureCommandOptions): Promise<LearnedTool[]> {
  const { dir, keys } = stateFolder(options);
  const store = await ProfileStore.open<LearnedTool>({
    stateDir: dir,
    keys,
    clock: Date.now,
    logger: loggerOf(config),
  });
  const tools = [...store.all()];
  await store.close();
  if (tools.length > 0) return tools;
  throw new UserError(
    `no tool has been seen in ${dir}. Name a file of captured OTLP (- for standard input), or use --state-dir.`,
  );
}
