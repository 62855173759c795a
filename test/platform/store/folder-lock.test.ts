import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { askLockHolder, lockFolder } from "../../../src/platform/store/folder-lock.ts";
import { serve } from "../../support/cli.ts";
import { relayConfig } from "../../support/configs.ts";
import { tempDir } from "../../support/files.ts";

test("of many that start at once after a crash, one gets the folder", async () => {
  const crashed = await serve(relayConfig({ nop: {} }));
  await crashed.stop("SIGKILL");
  const start = async () => {
    const lock = await lockFolder(crashed.stateDir);
    lock.serve(async () => "here");
    return lock;
  };

  const results = await Promise.allSettled(Array.from({ length: 5 }, start));

  const locks = results.flatMap((result) => result.value ?? []);
  for (const lock of locks) lock.release();
  expect(locks).toHaveLength(1);
  expect(results.filter(({ reason }) => /another spanward/.test(reason?.message))).toHaveLength(4);
});

test("a short command that has the folder is waited for, by a collector and by another command", async () => {
  const dir = tempDir();
  const command = await lockFolder(dir);
  const asked = askLockHolder(dir, { action: "status" });
  const collector = lockFolder(dir);
  expect(await Promise.race([collector, sleep(100, "still waiting")])).toBe("still waiting");

  command.release();

  expect(await asked).toBeUndefined();
  (await collector).release();
});

test("a crash in the middle of taking the lock does not keep it", async () => {
  const dir = tempDir();
  writeFileSync(join(dir, "run.turn"), "");
  utimesSync(join(dir, "run.turn"), 0, 0);

  const lock = await lockFolder(dir);

  lock.serve(async () => "here");
  expect(await askLockHolder(dir, {})).toBe("here");
  lock.release();
});
