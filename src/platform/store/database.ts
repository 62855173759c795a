import { execFile } from "node:child_process";
import { renameSync, rmSync, statSync } from "node:fs";
import { promisify } from "node:util";
import type { RootDatabase } from "lmdb";
import { loadDependency, packageFile } from "../../base/util/package.ts";

const PROBE_TIMEOUT_MS = 300_000;
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

export type Database = RootDatabase<Buffer, string> & { readonly path: string };

const lmdb = () => loadDependency<typeof import("lmdb")>("lmdb");

/** An LMDB file of binary values. With `flush`, a commit resolves only once it is on disk. */
export function openDatabase(path: string, { flush = true } = {}): Database {
  const options = {
    path,
    noSubdir: true,
    encoding: "binary",
    overlappingSync: false,
    noSync: !flush,
    eventTurnBatching: false,
    permissionsMode: 0o600,
  } as const;
  return Object.assign(lmdb().open<Buffer, string>(options), { path });
}

/** LMDB keeps a list of free pages between writes, and leaks it when the file is closed. An aborted write frees it. */
export function dropFreePageList(database: Database): void {
  database.transactionSync(() => lmdb().ABORT);
}

export function removeDatabase(path: string): void {
  for (const file of [path, `${path}-lock`]) rmSync(file, { force: true });
}

/**
 * Renames a damaged file so that a new one can take its place, and returns its new path. Use it only for data that may
 * be lost.
 */
export function setAside(path: string): string {
  const keptAs = `${path}.unreadable`;
  renameSync(path, keptAs);
  rmSync(`${path}-lock`, { force: true });
  return keptAs;
}

/** Reads a value without copying it. The buffer is valid only until the next read. */
export function peek(database: Database, key: string): Buffer | undefined {
  // Despite its type, LMDB returns a shared buffer whose `length` is overridden, or for a large value a plain
  // Uint8Array.
  const shared = database.getBinaryFast(key);
  return shared && Buffer.from(shared.buffer, shared.byteOffset, shared.length);
}

/** Writes in one transaction, off the main thread. A key with no value is removed. */
export async function commitBatch(
  database: Database,
  writes: readonly (readonly [string, Buffer | undefined])[],
): Promise<void> {
  try {
    await database.batch(() => {
      for (const [key, value] of writes) void (value ? database.put(key, value) : database.remove(key));
    });
  } catch (error) {
    // LMDB gives the cause as a second rejected promise. Awaiting it throws that cause, and prevents an unhandled
    // rejection.
    await (error as { commitError?: Promise<unknown> }).commitError;
    throw error;
  }
}

/** Whether all of these files can be read without a crash. One child process, `probe.ts`, checks them all. */
export async function isSafeToOpen(...paths: string[]): Promise<boolean> {
  if (paths.length === 0) return true;
  if (paths.some((path) => statSync(path).size === 0)) return false;
  const probe = packageFile("dist/src/platform/store/probe.js");
  return promisify(execFile)(process.execPath, [probe, ...paths], {
    timeout: PROBE_TIMEOUT_MS * paths.length,
    killSignal: "SIGKILL",
  }).then(
    () => true,
    (error: { code?: unknown; signal?: string }) => {
      // A terminal or a service manager signals all our processes at once. That says nothing about the file, so probe
      // again.
      if (STOP_SIGNALS.includes(error.signal ?? "")) return isSafeToOpen(...paths);
      // A code that is a string means that the probe could not be started, which says nothing about the file either.
      if (typeof error.code === "string") throw error;
      return false;
    },
  );
}
