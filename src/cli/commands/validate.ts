import type { Command } from "commander";
import { print } from "../output/terminal.ts";
import { configOf, configOption } from "./config-option.ts";

export function register(program: Command): void {
  program
    .command("validate")
    .description("check a config and list every problem, with its line and fix")
    .addOption(configOption().makeOptionMandatory())
    .action(async (options: { config: string }) => {
      const { pipelines } = await configOf(options);
      const lines = pipelines.map(({ id, receivers, processors, exporters }) => {
        return `  ${id}: ${[receivers.join(", "), ...processors, exporters.join(", ")].join(" > ")}`;
      });
      print([`${options.config} is valid`, ...lines]);
    });
}
