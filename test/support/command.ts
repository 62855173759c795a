// A command of the program in this process, which spares a test the start of another.
import { jest } from "@jest/globals";
import { Command } from "commander";
import { UserError } from "../../src/base/util/errors.ts";
import { tempDir } from "./pipeline.ts";

/** `command` is a module of src/cli/commands. It takes over the standard streams, so run one at a time. */
export async function runCommand(command, args, stateDir = tempDir()) {
  const program = new Command().exitOverride();
  command.register(program);
  const result = { code: 0, stdout: "", stderr: "" };
  const spies = ["stdout", "stderr"].map((name) =>
    jest.spyOn(process[name], "write").mockImplementation((text) => ((result[name] += text), true)),
  );
  try {
    await program.parseAsync([...args, "--state-dir", stateDir], { from: "user" });
    return { ...result, code: productGlobals.process.exitCode ?? 0 };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...result, code: 1, stderr: result.stderr + error.message };
  } finally {
    productGlobals.process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}
