import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect, jest, test } from "@jest/globals";
import { packageFile } from "../../../src/base/util/package.ts";
import { openDatabase } from "../../../src/platform/store/database.ts";
import { openDiskStore } from "../../../src/platform/store/disk-store.ts";
import { SealedDatabase } from "../../../src/platform/store/sealed-database.ts";
import { Sealer } from "../../../src/platform/store/sealed-record.ts";
import { tempDir } from "../../support/files.ts";
import { seededRandom } from "../../support/fuzz.ts";
import { TEST_KEY } from "../../support/pipeline.ts";

const open = (path = join(tempDir(), "data.mdb")) =>
  new SealedDatabase(openDatabase(path), new Sealer([TEST_KEY], "test"));
const contents = (database) =>
  new Map([...database.keys()].map((key) => [key, database.get(key).toString("hex", 0, 8)]));

/** 200 records of 64 KB, which a compaction copies in several slices. */
async function filled() {
  const database = open();
  await database.commit(Array.from({ length: 200 }, (_, index) => [`key ${index}`, randomBytes(2 ** 16)]));
  return database;
}

test("compacting shrinks the file, and leaves nothing of a removed record in it", async () => {
  const database = await filled();
  const sealed = Buffer.from(database.peekSealed("key 0")).subarray(100, 200);
  await database.commit([...database.keys()].filter((key) => key !== "key 7").map((key) => [key]));
  expect(readFileSync(database.path).includes(sealed)).toBe(true);

  await database.compact();

  expect(readFileSync(database.path).includes(sealed)).toBe(false);
  expect(statSync(database.path).size).toBeLessThan(2 ** 18);
  expect([[...database.keys()], database.staleSince]).toEqual([["key 7"], undefined]);
  await database.close();
});

test.each([
  ["commits", (database, key, body) => database.commit([[key, body]])],
  ["transactions", (database, key, body) => setImmediate(body ? database.put(key, body) : database.remove(key))],
])("%s that are made during a compaction all hold", async (_, write) => {
  const database = await filled();
  const expected = contents(database);
  const random = seededRandom(1);
  let isDone = false;
  let writes = 0;
  const compaction = database.compact().finally(() => (isDone = true));
  for (; !isDone; writes++) {
    const [key, body] = [`key ${random(250)}`, writes % 2 ? randomBytes(100) : undefined];
    await write(database, key, body);
    if (body) expected.set(key, body.toString("hex", 0, 8));
    else expected.delete(key);
  }
  await compaction;
  await database.close();

  const reopened = open(database.path);
  expect(writes).toBeGreaterThan(2);
  expect(contents(reopened)).toEqual(expected);
  await reopened.close();
});

test("a compaction of thousands of records catches up with as many that are written meanwhile", async () => {
  const database = open();
  const write = (from, body) => database.commit(Array.from({ length: 2500 }, (_, at) => [`key ${from + at}`, body]));
  await write(0, Buffer.from("old"));
  await write(2500, Buffer.from("old"));
  await Promise.all([database.compact(), write(4000, Buffer.from("new")), write(-1500, undefined)]);

  const bodies = Array.from({ length: 6500 }, (_, at) => database.get(`key ${at}`)?.toString());
  expect(bodies).toEqual([...Array(1000), ...Array(3000).fill("old"), ...Array(2500).fill("new")]);
  await database.close();
});

test("closing gives up a compaction, and leaves the file whole and no draft", async () => {
  const database = await filled();
  await Promise.all([database.compact(), database.close()]);

  expect(readdirSync(dirname(database.path))).toEqual(["data.mdb", "data.mdb-lock"]);
  const reopened = open(database.path);
  expect(contents(reopened).size).toBe(200);
  await reopened.close();
});

/** Runs `script` in another process, with the closed `database` open again there. Copying records needs no key. */
function inChild({ path }, script, limit = "unlimited") {
  const source = (name) => pathToFileURL(packageFile(`dist/src/platform/store/${name}.js`));
  const program = `import { openDatabase } from "${source("database")}";
    import { SealedDatabase } from "${source("sealed-database")}";
    const database = new SealedDatabase(openDatabase(process.argv[1]));
    ${script}`;
  const command = [process.execPath, "--input-type=module", "-e", program, path];
  return spawnSync("sh", ["-c", `ulimit -f ${limit}; exec "$@"`, "sh", ...command], { encoding: "utf8" });
}

test.each([
  ["while it copies", `database.remap = die;`],
  ["before the new file takes the name", `fs.renameSync = die;`],
  ["just after that", `fs.fsyncSync = die;`],
])("a compaction that is killed %s loses nothing", async (_, trap) => {
  const database = await filled();
  const expected = contents(database);
  await database.close();
  const { signal } = inChild(
    database,
    `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const die = () => process.kill(process.pid, "SIGKILL");
    ${trap}
    syncBuiltinESMExports();
    await database.compact();`,
  );

  const reopened = open(database.path);
  await reopened.compact();
  expect([signal, contents(reopened)]).toEqual(["SIGKILL", expected]);
  await reopened.close();
});

test("a compaction that runs out of disk loses nothing, and gives its space back", async () => {
  const database = await filled();
  const expected = contents(database);
  await database.close();
  // A limit on file size makes writes fail as a full disk does.
  const script = `await database.compact().catch(() => console.log("failed with", [...database.keys()].length));`;
  const { stdout, status } = inChild(database, script, 10_000);

  expect([status, stdout]).toEqual([0, expect.stringContaining("failed with 200")]);
  expect(readdirSync(dirname(database.path))).toEqual(["data.mdb", "data.mdb-lock"]);
  const reopened = open(database.path);
  expect(contents(reopened)).toEqual(expected);
  await reopened.close();
});

test("a store that is closed during a compaction keeps nothing of what was removed", async () => {
  const dir = tempDir();
  const store = await openDiskStore({ dir, keys: [TEST_KEY] }, console);
  const path = join(dir, "store-v1/data-1.mdb");
  await store.commit([["removed", randomBytes(2 ** 20)]]);
  await store.commit([["removed"]]);
  const later = jest.spyOn(performance, "now").mockReturnValue(performance.now() + 600_000);
  const compaction = store.compactIfDue(0);
  later.mockRestore();
  await Promise.all([compaction, store.close(0)]);

  expect(statSync(path).size).toBeLessThan(2 ** 18);
});
