import { once } from "node:events";
import type { Command } from "commander";
import { encodeJson } from "../../base/otlp/codec.ts";
import { readsCaptures, runCaptures, type CaptureCommandOptions } from "./offline.ts";
import { configOf } from "./config-option.ts";

export function register(program: Command): void {
  readsCaptures(program.command("process"))
    .description("run captured OTLP through the stages, and print it as OTLP/JSON lines")
    .action(async (files: string[], options: CaptureCommandOptions) => {
      await runCaptures(files, await configOf(options), options, {
        output: (batch) => void process.stdout.write(`${encodeJson(batch)}\n`),
        pace: () => (process.stdout.writableNeedDrain ? once(process.stdout, "drain") : undefined),
      });
    });
}
