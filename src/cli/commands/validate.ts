import type { Command } from "commander";
import { printable } from "../../base/text/printable.ts";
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
      for (const line of [`${options.config} is valid`, ...lines]) process.stdout.write(`${printable(line, 2000)}\n`);
    });
}
