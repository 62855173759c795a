#!/usr/bin/env node
import { Command } from "commander";
import { printable } from "../base/text/printable.ts";
import { errorCode, UserError } from "../base/util/errors.ts";
import { VERSION } from "../base/util/package.ts";

const COMMANDS: Record<string, () => Promise<{ register(program: Command): void }>> = {
  run: () => import("./commands/run.ts"),
  validate: () => import("./commands/validate.ts"),
  process: () => import("./commands/process.ts"),
  explain: () => import("./commands/explain.ts"),
  learn: () => import("./commands/learn.ts"),
  demo: () => import("./commands/demo.ts"),
  gate: () => import("./commands/gate.ts"),
  check: () => import("./commands/check.ts"),
  bundle: () => import("./commands/bundle.ts"),
  vault: () => import("./commands/vault.ts"),
  queue: () => import("./commands/queue.ts"),
  hash: () => import("./commands/hash.ts"),
};

const program = new Command("spanward")
  .description("An OpenTelemetry pipeline for agent traces: scrub, judge, redact and fan out.")
  .version(VERSION)
  .showHelpAfterError("Run spanward --help for usage.");

/** Only the command that was asked for is loaded, so that each starts quickly. */
function commandsFor(word = "run"): (typeof COMMANDS)[string][] {
  if (word === "--version" || word === "-V") return [];
  return Object.hasOwn(COMMANDS, word) ? [COMMANDS[word]!] : Object.values(COMMANDS);
}
for (const load of commandsFor(process.argv[2])) (await load()).register(program);

// A reader such as `head` may leave early. A collector carries on without it, and any other command is done.
const isServing = (): boolean => process.listenerCount("SIGTERM") > 0;
process.stdout.on("error", (error) => isServing() || process.exit(errorCode(error) === "EPIPE" ? process.exitCode : 1));
process.stderr.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  for (const line of error.message.split("\n")) process.stderr.write(`${printable(line, 2000)}\n`);
  process.exitCode = 1;
}
