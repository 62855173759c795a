import { execFile } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { packageFile } from "../../src/base/util/package.ts";
import { SharedLog } from "../../src/gate/state/log.ts";
import { Sealer } from "../../src/platform/store/sealed-record.ts";
import { cleanUps } from "../support/gate/sdk.ts";
import { data, openWire, ruleIn } from "../support/gate/wire.ts";
import { tempDir, TEST_KEY, TEST_KEY_TEXT } from "../support/pipeline.ts";

function shared(maxBytes = 2 ** 20) {
  const [folder, seen] = [tempDir(), { ms: 0, faults: 0 }];
  const open = () => {
    const sealer = new Sealer([TEST_KEY], "gate");
    const log = new SharedLog(maxBytes, { folder, sealer, clock: () => seen.ms, onFault: () => seen.faults++ });
    cleanUps.push(() => log.close());
    return log;
  };
  const valuesIn = (log, name = "run") => (
    log.catchUp(),
    log.entriesOf(name, 0, seen.ms).map((entry) => log.read(name, entry))
  );
  const bytes = () => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  return { folder, seen, open, valuesIn, bytes };
}

test("every reader finds the latest records in order, within the bound, whoever wrote them", () => {
  const write = fc.tuple(fc.nat(2), fc.nat(500));
  fc.assert(
    fc.property(fc.array(write, { minLength: 150, maxLength: 200 }), (writes) => {
      const { seen, open, valuesIn, bytes } = shared(24_000);
      const logs = [open(), open(), open()];
      const values = writes.map(([, length], n) => `${n} `.padEnd(length));
      for (const [n, [writer]] of writes.entries()) logs[writer].append("run", values[n], 100);
      for (const log of [...logs, open()]) {
        const kept = valuesIn(log).filter((value) => value !== undefined);
        expect(kept.length).toBeGreaterThan(8);
        expect(kept).toEqual(values.slice(-kept.length));
        log.close();
      }
      // Each file may also hold a record from each writer that had not yet seen its end.
      expect([bytes() < 36_000, seen.faults]).toEqual([true, 0]);
    }),
    { seed: 3, numRuns: 8, endOnFailure: true },
  );
});

test("processes that append at once lose nothing, and each knows of all that came before its record", async () => {
  const { folder, seen, open } = shared(2 ** 22);
  const url = (path) => JSON.stringify(pathToFileURL(packageFile("dist", "src", path)));
  const writer = `
    import { SharedLog } from ${url("gate/state/log.js")};
    import { Sealer } from ${url("platform/store/sealed-record.js")};
    import { MasterKey } from ${url("base/keys/key.js")};
    const [folder, key] = process.argv.slice(1);
    const onFault = (error) => { throw error; };
    const log = new SharedLog(2 ** 22, { folder, sealer: new Sealer([new MasterKey(key)], "gate"), clock: () => 0, onFault });
    const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    log.append("ready", 0, 1);
    for (let tries = 0; tries < 20000 && log.entriesOf("ready", 0, 0).length < 3; tries++) pause(), log.catchUp();
    const ranks = Array.from({ length: 300 }, (_, n) => {
      const place = log.append("run", "x".repeat((n * 37) % 4500), 1);
      return [place, log.entriesOf("run", 0, 0).findIndex((entry) => entry.place === place)];
    });
    console.log(JSON.stringify(ranks));`;
  const run = () => promisify(execFile)(process.execPath, ["--input-type=module", "-e", writer, folder, TEST_KEY_TEXT]);
  const ranks = (await Promise.all([run(), run(), run()])).flatMap(({ stdout }) => JSON.parse(stdout));
  const log = open();
  log.catchUp();
  const entries = log.entriesOf("run", 0, 0);
  expect(ranks.sort(([a], [b]) => a - b)).toEqual(entries.map(({ place }, rank) => [place, rank]));
  expect(entries.filter((entry) => log.read("run", entry) !== undefined)).toHaveLength(900);
  expect([readdirSync(folder).length > 3, seen.faults]).toEqual([true, 0]);
});

test("a record larger than one read is found whole", () => {
  const { open, valuesIn } = shared(2 ** 24);
  const value = "x".repeat(300_000);
  open().append("run", value, 100);
  expect(valuesIn(open())).toEqual([value]);
});

test("what expires is not found, and leaves the disk", () => {
  const { seen, open, valuesIn, bytes } = shared();
  const log = open();
  log.append("run", "early", 100);
  log.append("run", "late", 200);
  seen.ms = 100;
  log.sweep();
  expect(valuesIn(open())).toEqual(["late"]);
  seen.ms = 200;
  log.sweep();
  expect([valuesIn(log), bytes()]).toEqual([[], 0]);
});

test("a record that is kept for long holds no later file on the disk", () => {
  const { folder, seen, open, valuesIn } = shared();
  const [log, idle] = [open(), open()];
  idle.append("run", "kept", 1e9);
  for (let n = 0; n < 20; n++) {
    log.append("run", n, seen.ms + 100);
    seen.ms += 100;
    log.sweep();
  }
  expect(readdirSync(folder).sort()).toEqual(["1.log", "21.log"]);
  idle.append("run", "last", 1e9);
  for (const reader of [log, idle, open()]) expect(valuesIn(reader)).toEqual(["kept", "last"]);
});

test("after its file is deleted, a log is shared again with one that starts later", () => {
  const { folder, open, valuesIn } = shared();
  const [first, second] = [open(), open()];
  first.append("old", 0, 100);
  rmSync(join(folder, "1.log"));
  for (const log of [second, first, second]) log.sweep();
  first.append("run", 1, 100);
  second.append("run", 2, 100);
  for (const log of [first, second]) expect(valuesIn(log)).toEqual([1, 2]);
});

test("a record that is being written waits, and a torn one is reported and spoils no other", () => {
  const { folder, seen, open, valuesIn } = shared();
  const [log, file] = [open(), join(folder, "1.log")];
  log.append("run", 1, 100);
  const line = readFileSync(file, "latin1");
  appendFileSync(file, line.slice(0, 40));
  expect(valuesIn(log)).toEqual([1]);
  appendFileSync(file, line.slice(40) + line.slice(0, 40));
  expect([valuesIn(log), seen.faults]).toEqual([[1, 1], 0]);
  log.append("run", 2, 100);
  expect([valuesIn(log), seen.faults]).toEqual([[1, 1, undefined, 2], 1]);
});

test.each([
  ["cut short", (file) => truncateSync(file, 0)],
  ["overwritten", (file) => writeFileSync(file, Buffer.alloc(20_000, 7))],
])("after its file is %s, a log reports that, and is shared again", (_, damage) => {
  const { folder, seen, open, valuesIn } = shared();
  const [first, second] = [open(), open()];
  for (const log of [first, second]) log.append("old", "x".repeat(1000), 100);
  damage(join(folder, "1.log"));
  first.append("run", 1, 100);
  second.append("run", 2, 100);
  expect(seen.faults).toBeGreaterThan(0);
  for (const log of [first, second]) expect(valuesIn(log)).toEqual([1, 2]);
});

test("a reader that missed the end of a damaged file moves on when it sweeps", () => {
  const { folder, open, valuesIn } = shared();
  const [first, second] = [open(), open()];
  for (const log of [first, second]) log.append("old", "x".repeat(1000), 100);
  truncateSync(join(folder, "1.log"), 0);
  first.append("run", 1, 100);
  second.sweep();
  expect(valuesIn(second)).toEqual([1]);
});

const tools = { billing: { entity: ["member_id"] } };
const [APPROVED, DENIED] = ["approved", "denied"].map((claim_status) => data({ member_id: "M-1", claim_status }));

test("a result is compared with one that another gate shared while it was being read", async () => {
  const claims = await openWire({ tools });
  const billing = await openWire({ tools }, claims);
  const params = { name: "claims", _meta: { traceparent: claims.traceparent } };
  await claims.send(JSON.stringify({ id: 1, method: "tools/call", params }));
  const { steps } = billing.gate.state;
  const append = steps.append.bind(steps);
  steps.append = (...step) => (claims.relay.fromServer(JSON.stringify({ id: 1, ...APPROVED })), append(...step));
  expect(ruleIn(await billing.call("billing", {}, DENIED, claims))).toBe("contradiction");
});

test("where the log cannot be written, the gate says so once and judges on what it remembers", async () => {
  const first = await openWire({ tools });
  await first.close();
  const steps = join(
    first.dir,
    readdirSync(first.dir, { recursive: true }).find((name) => name.endsWith("steps")),
  );
  rmSync(steps, { recursive: true });
  writeFileSync(steps, "");
  const wire = await openWire({ tools }, first);
  await wire.call("claims", {}, APPROVED);
  expect(ruleIn(await wire.call("billing", {}, DENIED))).toBe("contradiction");
  expect(await wire.recorded("state_failed")).toEqual(["true", "true"]);
  expect(wire.logLines.filter((line) => line.includes("shared state failed"))).toHaveLength(1);
});

test("a run whose first steps were pushed out is not judged as if it were whole", async () => {
  const first = await openWire({ tools });
  await first.call("claims", {}, APPROVED);
  for (let n = 0; n < 34; n++) first.gate.state.steps.append("other", "x".repeat(750_000), first.time.ms + 60_000);
  await first.call("claims", {}, data({ member_id: "M-2", claim_status: "approved" }));
  const second = await openWire({ tools }, first);
  await second.call("billing", {}, DENIED, first);
  expect(await second.recorded("calibration.memory", "calibration.contradiction")).toEqual(["lost -"]);
});

test("a busy log does not push out one gate's wish that the others follow flows", async () => {
  const config = { tools: { send: { outbound: true } }, gate: { refuse_when: "contract.outbound && size(flows) > 0" } };
  const mail = await openWire(config);
  await mail.close();
  const busy = await openWire({}, mail);
  for (let n = 0; n < 34; n++) {
    busy.gate.runs.keepUp();
    busy.gate.state.steps.append("other", "x".repeat(750_000), mail.time.ms + 60_000);
  }
  await (await openWire({}, mail)).call("find", {}, data({ ssn: "078-05-1120" }), mail);
  mail.time.ms += 10;
  const later = await openWire(config, mail);
  expect(ruleIn(await later.call("send", { body: "It is 078-05-1120." }, data({}), mail))).toBe("refuse_when_1");
});
