import { randomBytes } from "node:crypto";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "@jest/globals";
import { packageFile } from "../../../src/base/util/package.ts";
import { span, traceIdOf, traces } from "../../support/builders.ts";
import { serve } from "../../support/cli.ts";
import { queueCommand } from "../../support/command.ts";
import { relayConfig } from "../../support/configs.ts";
import { askDashboard } from "../../support/dashboard.ts";
import { eventually } from "../../support/eventually.ts";
import { tempFile } from "../../support/files.ts";

const MIB = 2 ** 20;

/** Makes the state folder look like a volume of `DISK_BYTES`. SIGUSR2 moves the clock on by nine minutes. */
const SMALL_DISK = `
  const fs = require("node:fs");
  const dir = process.env.SPANWARD_STATE_DIR;
  const sizeOf = (name) => fs.statSync(dir + "/" + name, { throwIfNoEntry: false })?.size ?? 0;
  const used = () => fs.readdirSync(dir, { recursive: true }).reduce((sum, name) => sum + sizeOf(name), 0);
  fs.statfsSync = () => ({ bsize: 1, bavail: Math.max(0, process.env.DISK_BYTES - used()) });
  require("node:module").syncBuiltinESMExports();
  const now = performance.now.bind(performance);
  let skipped = 0;
  performance.now = () => now() + skipped;
  process.on("SIGUSR2", () => (skipped += 540_000));`;

/** Remembers 200 KB of each trace. */
const REMEMBERING = `import { z } from "${pathToFileURL(packageFile("dist/src/index.js"))}";
export default {
  type: "remember", description: "", config: z.object({}),
  create: () => ({ trace: ({ memory }) => void memory.slot("notes", () => ["x".repeat(200_000)]) }),
};`;

async function onDisk(diskBytes) {
  const processors = {
    group_by_trace: { settle: "1ms" },
    remember: { module: tempFile("remember.mjs", REMEMBERING) },
    redact: { tier: "full" },
  };
  const config = relayConfig(
    { nop: {} },
    { processors, extensions: { dashboard: { endpoint: "127.0.0.1:0" } }, service: { extensions: ["dashboard"] } },
  );
  config.exporters.dashboard = {};
  config.service.pipelines.traces.exporters.push("dashboard");
  const env = { NODE_OPTIONS: `--require "${tempFile("disk.cjs", SMALL_DISK)}"`, DISK_BYTES: diskBytes };
  const server = await serve(config, { env });
  const status = () => askDashboard(server, "status");
  let sent = 0;
  return Object.assign(server, {
    status,
    fileBytes: (path) => statSync(join(server.stateDir, path)).size,
    /** Resolves with the answer's status once the dashboard has the last of them. */
    async sendRuns(count, attributes = () => ({})) {
      const runs = Array.from({ length: count }, () => span({ traceId: traceIdOf(++sent), attributes: attributes() }));
      const answer = await server.post(traces(runs));
      const url = `http://${server.ready["dashboard.http"]}/api/runs/${traceIdOf(sent)}`;
      if (answer.ok) await eventually(async () => (await fetch(url)).ok);
      return answer.status;
    },
  });
}

test("on a small disk, trace memory and the dashboard give way, and no sender is refused", async () => {
  const server = await onDisk(64 * MIB);
  const statuses = new Set();
  // Kept whole, the memory alone would take 40 MB.
  for (let round = 0; round < 20; round++)
    statuses.add(await server.sendRuns(10, () => ({ noise: randomBytes(50_000) })));
  const { traceMemory, disk } = await queueCommand(server, "status");

  expect(statuses).toEqual(new Set([200]));
  expect(traceMemory.traces).toBeGreaterThan(10);
  expect(traceMemory.bytes).toBeLessThan(11 * MIB);
  expect(disk.folders["dashboard-v1"]).toBeGreaterThan(2 * MIB);

  // Another program takes what was free.
  writeFileSync(join(server.stateDir, "other"), Buffer.alloc(30 * MIB));
  await eventually(async () => (await server.status()).traces === 1);
  await eventually(async () => (await queueCommand(server, "status")).traceMemory.traces === 0);
  server.child.kill("SIGUSR2");
  await eventually(() => server.fileBytes("dashboard-v1/data.mdb") + server.fileBytes("store-v1/data-1.mdb") < MIB);

  // Free space is measured ten times a second, so the first answers may still go by the full disk.
  await eventually(async () => (await server.sendRuns(1)) === 200, "a sender to be let in again");
  await server.stop();
});

test("much trace memory does not keep delivered content in the store", async () => {
  const server = await onDisk(2 ** 40);
  await server.sendRuns(400);
  const file = () => statSync(join(server.stateDir, "store-v1/data-1.mdb"));
  const before = file();
  server.child.kill("SIGUSR2");

  await eventually(() => file().ino !== before.ino, "the store to be written anew");
  expect(before.size).toBeGreaterThan(64 * MIB);
  expect((await queueCommand(server, "status")).traceMemory.traces).toBe(400);
  await server.stop();
});
