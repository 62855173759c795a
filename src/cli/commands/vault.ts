import { userInfo } from "node:os";
import type { Command } from "commander";
import { encodeJson } from "../../base/otlp/codec.ts";
import { UserError } from "../../base/util/errors.ts";
import type { VaultRequest, Vault } from "../../io/vault/vault.ts";
import { print } from "../output/terminal.ts";
import { stateDirOption, stateFolder } from "./state-option.ts";

interface Options {
  stateDir?: string;
  all?: boolean;
}

const TOKEN_HELP = "\nThe reader's token comes from SPANWARD_VAULT_TOKEN, so that it shows in no process list.";

function checked(ref: string, form: RegExp, expected: string): string {
  const lowered = ref.trim().toLowerCase();
  if (!form.test(lowered)) throw new UserError(`expected ${expected}`);
  return lowered;
}

function accountName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid ${process.getuid?.()}`;
  }
}

const asker = (): Omit<VaultRequest, "ref"> => ({
  token: process.env.SPANWARD_VAULT_TOKEN?.trim(),
  user: accountName(),
});

async function withVault(options: Options, use: (vault: Vault) => string[]): Promise<void> {
  const { openVault } = await import("../../io/vault/open.ts");
  const { dir, keys } = stateFolder(options);
  const vault = await openVault({ stateDir: dir, keys, clock: Date.now, create: false });
  try {
    for (const line of use(vault)) print([line], Infinity);
  } finally {
    await vault.close();
  }
}

function get(ref: string, vault: Vault): string[] {
  const expected = "a trace id (32 hex digits), or a spanward.vault.ref such as <trace id>/<span id>";
  const batches = vault.read({ ...asker(), ref: checked(ref, /^[\da-f]{32}(?:\/[\da-f]{16})?$/, expected) });
  if (batches.length === 0)
    throw new UserError("the vault has nothing under that id: it never came, expired or was erased");
  return batches.map(encodeJson);
}

function purge(traceId: string | undefined, { all }: Options, vault: Vault): string[] {
  if (traceId === undefined && !all) return [`Deleted ${vault.expire()} expired items.`];
  if (traceId !== undefined && all) throw new UserError("give a trace id or --all, not both");
  const ref = traceId === undefined ? undefined : checked(traceId, /^[\da-f]{32}$/, "a trace id (32 hex digits)");
  return [`Erased ${vault.erase({ ...asker(), ref })} items.`];
}

function audit(vault: Vault): string[] {
  const { entries, head, broken } = vault.auditLog();
  const verdict =
    broken.length > 0
      ? `The audit log was tampered with. Missing or changed entries: ${broken.slice(0, 20).join(", ")}`
      : `The audit log is intact: ${head.entries} entries, last hash ${head.hash}`;
  process.stderr.write(`${verdict}\n`);
  if (broken.length > 0) process.exitCode = 1;
  return entries.map((entry) => JSON.stringify(entry));
}

export function register(program: Command): void {
  const vault = program.command("vault").description("read, erase and audit the full payloads in the vault");
  vault
    .command("get")
    .description("print a trace, or one span with its logs, as OTLP/JSON lines")
    .argument("<ref>", "a trace id, or the value of spanward.vault.ref")
    .addOption(stateDirOption())
    .addHelpText("after", TOKEN_HELP)
    .action((ref: string, options: Options) => withVault(options, (opened) => get(ref, opened)));
  vault
    .command("purge")
    .description("erase one trace, or everything; with neither, delete what has expired")
    .argument("[trace-id]")
    .option("--all", "erase everything but the audit log")
    .addOption(stateDirOption())
    .addHelpText("after", TOKEN_HELP)
    .action((id: string | undefined, options: Options) => withVault(options, (opened) => purge(id, options, opened)));
  vault
    .command("audit")
    .description("print the audit log as JSON lines, and check that it is intact")
    .addOption(stateDirOption())
    .action((options: Options) => withVault(options, audit));
}
