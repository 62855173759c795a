import { constants, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { packageFile } from "../../base/util/package.ts";
import type { ServerChange } from "../../gate/host-settings.ts";
import { print } from "../output/terminal.ts";

interface Options {
  config?: string;
  stateDir?: string;
  shadow?: boolean;
  undo?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

const readSettings = (file: string): string =>
  new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(file));

/** Every path is absolute, since a host has its own working folder and seldom the shell's variables. */
async function gateCommand({ config, shadow, stateDir = process.env.SPANWARD_STATE_DIR }: Options): Promise<string[]> {
  // A mistake in the config would keep every server from starting.
  (await import("../../gate/config.ts")).loadGateConfig(config, process.env);
  return [
    process.execPath,
    packageFile("dist/src/cli/main.js"),
    "gate",
    ...(config ? ["--config", resolve(config)] : []),
    ...(stateDir ? ["--state-dir", resolve(stateDir)] : []),
    ...(shadow ? ["--shadow"] : []),
    "--",
  ];
}

function show(change: ServerChange): void {
  if ("skipped" in change) return print([`${change.name}: unchanged, as ${change.skipped}.`]);
  // The server's own arguments do not change, and may hold a credential.
  const hidden = Math.min(change.before.length, change.after.length) - 1;
  const line = (words: string[]): string => words.slice(0, words.length - hidden).join(" ") + (hidden > 0 ? " …" : "");
  print([`${change.name}:`, `  - ${line(change.before)}`, `  + ${line(change.after)}`]);
}

async function isApproved(): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question("Change the file? [y/N] ").catch(() => "");
  terminal.close();
  return /^y/i.test(answer.trim());
}

async function edit(file: string, gate: string[] | undefined, { dryRun, yes }: Options): Promise<void> {
  const { unwrapServers, withChanges, wrapServers } = await import("../../gate/host-settings.ts");
  const text = readSettings(file);
  const changes = gate ? wrapServers(text, gate) : unwrapServers(text);
  changes.forEach(show);
  const changed = withChanges(text, changes);
  if (changed === text || dryRun || (process.stdin.isTTY && !yes && !(await isApproved()))) {
    return print(["Nothing was changed."]);
  }
  if (readSettings(file) !== text) throw new UserError("another program has just changed it. Try again");
  const backup = `${file}.${new Date().toISOString().replaceAll(/[-:.]/g, "")}.bak`;
  copyFileSync(file, backup, constants.COPYFILE_EXCL);
  writeFileSync(file, changed);
  print([`Changed ${file}, and kept the old one as ${backup}. Restart the host.`]);
}

export function registerWrap(parent: Command): void {
  parent
    .command("wrap")
    .description("put a gate in front of each stdio server in a host's settings")
    .argument("<file>", "the JSON settings of Claude, Cursor or VS Code")
    .option("--undo", "take the gates out again")
    .option("--dry-run", "only show the change")
    .option("-y, --yes", "do not ask first")
    .configureHelp({ showGlobalOptions: true })
    .action(async (file: string, _: unknown, command: Command) => {
      const options = command.optsWithGlobals<Options>();
      const gate = options.undo ? undefined : await gateCommand(options);
      await edit(file, gate, options).catch((error: unknown) => {
        const code = errorCode(error);
        const problem =
          error instanceof UserError ? error.message : code.includes("ENCODING") ? "it is not UTF-8" : code;
        throw new UserError(`cannot change ${file}: ${problem}.`);
      });
    });
}
