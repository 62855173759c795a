import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import { ProfileStore } from "../../../src/platform/store/profile-store.ts";
import { START_MS } from "../../support/builders.ts";
import { tempDir } from "../../support/files.ts";
import { TEST_KEY } from "../../support/pipeline.ts";

const storeIn = (stateDir, clock = () => START_MS, warn = () => {}) =>
  ProfileStore.open({ stateDir, keys: [TEST_KEY], clock, logger: { warn } });

test("stored profiles expire, are bounded, and survive a damaged file by starting again", async () => {
  const [dir, warnings] = [tempDir(), []];
  let nowMs = START_MS;
  const store = await storeIn(dir, () => nowMs++);
  store.save("collector", new Map([["oldest", {}]]));
  store.save("collector", new Map(Array.from({ length: 10_000 }, (_, n) => [`tool ${n}`, { n }])));

  expect([store.load("collector", "oldest"), store.load("collector", "tool 7"), store.load("gate", "tool 7")]).toEqual([
    undefined,
    { n: 7 },
    undefined,
  ]);
  nowMs += 31 * 86_400_000;
  expect(store.load("collector", "tool 7")).toBeUndefined();
  await store.close();

  writeFileSync(join(dir, "profiles-v1", "data.mdb"), "not a database");
  await (await storeIn(dir, Date.now, (message) => warnings.push(message))).close();
  expect(warnings).toEqual([expect.stringContaining("damaged")]);
});
