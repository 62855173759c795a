// A command of the program in this process, which is many times quicker than `spanward` of cli.ts. Use that where the
// process is what is tested: its standard input, its signals, its surroundings or the words before the command.
import { jest } from "@jest/globals";
import { Command } from "commander";
import { UserError } from "../../src/base/util/errors.ts";
import { tempDir } from "./files.ts";

/** It takes over the standard streams and the environment, so run one at a time. */
export async function runCommand(args, { stateDir = tempDir(), env = {} } = {}) {
  const program = new Command().exitOverride();
  (await import(`../../src/cli/commands/${args[0]}.ts`)).register(program);
  const { process } = productGlobals;
  const result = { stdout: "", stderr: "" };
  const realEnv = process.env;
  process.env = { PATH: realEnv.PATH, SPANWARD_STATE_DIR: stateDir, ...env };
  const spies = ["stdout", "stderr"].map((name) =>
    jest.spyOn(process[name], "write").mockImplementation((text) => ((result[name] += text), true)),
  );
  try {
    await program.parseAsync(args, { from: "user" });
    return { ...result, code: process.exitCode ?? 0 };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...result, code: 1, stderr: `${result.stderr}${error.message}\n` };
  } finally {
    process.exitCode = undefined;
    process.env = realEnv;
    for (const spy of spies) spy.mockRestore();
  }
}

/** What `spanward queue … --json` prints. It asks a collector that is running on the folder over its socket. */
export async function queueCommand({ stateDir }, ...args) {
  const { code, stdout, stderr } = await runCommand(["queue", ...args, "--json"], { stateDir });
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}
