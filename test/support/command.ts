// A command of the program in this process, which is many times quicker than `spanward` of cli.ts. Use that where the
// process is what is tested: its standard input, its signals, its surroundings or the words before the command.
import { pathToFileURL } from "node:url";
import { Command } from "commander";
import { UserError } from "../../src/base/util/errors.ts";
import { packageFile } from "../../src/base/util/package.ts";
import { tempDir } from "./files.ts";
import { captureOutput } from "./output.ts";

/** It takes over the standard streams and the environment, so run one at a time. */
export async function runCommand(args, { stateDir = tempDir(), env = {} } = {}) {
  const program = new Command().exitOverride();
  (await importOnce(pathToFileURL(packageFile(`src/cli/commands/${args[0]}.ts`)).href)).register(program);
  const { process } = productGlobals;
  const [stdout, stderr] = ["stdout", "stderr"].map(captureOutput);
  const realEnv = process.env;
  process.env = { PATH: realEnv.PATH, SPANWARD_STATE_DIR: stateDir, ...env };
  try {
    await program.parseAsync(args, { from: "user" });
    return { code: process.exitCode ?? 0, stdout: stdout.text, stderr: stderr.text };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { code: 1, stdout: stdout.text, stderr: `${stderr.text}${error.message}\n` };
  } finally {
    process.exitCode = undefined;
    process.env = realEnv;
    stdout.stop();
    stderr.stop();
  }
}

/** What `spanward queue … --json` prints. It asks a collector that is running on the folder over its socket. */
export async function queueCommand({ stateDir }, ...args) {
  const { code, stdout, stderr } = await runCommand(["queue", ...args, "--json"], { stateDir });
  if (code !== 0) throw new Error(stderr);
  return JSON.parse(stdout);
}
