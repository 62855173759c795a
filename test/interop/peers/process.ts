import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { eventually } from "../../support/eventually.ts";

/** Distinct loopback addresses, as `host:port`, on which nothing listens. */
export async function freeAddresses(count: number) {
  const probes = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(probes.map((probe) => once(probe, "listening")));
  const addresses = probes.map((probe) => `127.0.0.1:${(probe.address() as AddressInfo).port}`);
  await Promise.all(probes.map((probe) => once(probe.close(), "close")));
  return addresses;
}

/**
 * Runs a program in a new folder that holds `files`, and waits until `isReady(output)`.
 * Only `env` reaches the program, so it finds no proxy or credentials.
 */
export async function startProgram(binary: string, args: string[], { files = {}, env, isReady, timeoutMs = 30_000 }) {
  const folder = mkdtempSync(join(tmpdir(), "spanward-peer-"));
  for (const [name, text] of Object.entries<string>(files)) writeFileSync(join(folder, name), text);
  const child = spawn(binary, args, { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", (text) => (output += text));

  async function stop() {
    child.kill();
    const impatience = setTimeout(() => child.kill("SIGKILL"), 60_000);
    await closed;
    clearTimeout(impatience);
    rmSync(folder, { recursive: true, force: true });
  }

  try {
    const hasStarted = () => {
      if (child.exitCode !== null) throw new Error(`It exited with ${child.exitCode}`);
      return isReady(output);
    };
    await eventually(hasStarted, "it to be ready", timeoutMs);
  } catch (error) {
    await stop();
    throw new Error(`${binary} did not start. ${error.message}.\n${output}`, { cause: error });
  }
  return { pid: child.pid, output: () => output, stop };
}

/** Runs a program that is built on the Collector, and waits until it serves. `config` is YAML text or an object. */
export const startCollectorProgram = (binary: string, config: string | object, env = {}) =>
  startProgram(binary, ["--config", "config.yaml"], {
    files: { "config.yaml": typeof config === "string" ? config : stringify(config) },
    env,
    isReady: (output) => output.includes("Everything is ready"),
  });
