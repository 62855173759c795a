import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { UserError } from "../../base/util/errors.ts";
import { valueHash } from "../../judge/flow/value-hash.ts";
import { stateDirOption, stateFolder } from "./state-option.ts";

export function register(program: Command): void {
  program
    .command("hash")
    .description("print the hash under which a value appears in flow events, to search a back end for it")
    .argument("<value>", "the value, or - to read it from standard input and keep it out of the shell's history")
    .addOption(stateDirOption())
    .action(async (written: string, options: { stateDir?: string }) => {
      const value = (written === "-" ? await text(process.stdin) : written).trim();
      if (value === "") throw new UserError("the value is empty");
      process.stdout.write(`${valueHash(value, stateFolder(options).key.hash)}\n`);
    });
}
