import type { Command } from "commander";
import { stopRequested } from "./signals.ts";

export function register(program: Command): void {
  program
    .command("demo")
    .description("play a few agent runs through the gate and the pipeline, and open the dashboard on them")
    .option("--exit", "print the runs and exit, without leaving the dashboard open")
    .action(async ({ exit = false }: { exit?: boolean }) => {
      const { showDemo } = await import("../demo/demo.ts");
      await showDemo(exit, stopRequested());
    });
}
