import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { SharedDatabase } from "../../src/gate/state/shared-database.ts";
import { TtlStore } from "../../src/gate/state/ttl-store.ts";
import { openDatabase } from "../../src/platform/store/database.ts";
import { SealedDatabase } from "../../src/platform/store/sealed-database.ts";
import { Sealer } from "../../src/platform/store/sealed-record.ts";
import { afterTest } from "../support/after-test.ts";
import { newTrace } from "../support/builders.ts";
import { tempDir } from "../support/files.ts";
import { data, openWire, ruleIn } from "../support/gate/wire.ts";
import { TEST_KEY } from "../support/pipeline.ts";

function openStore(maxBytes) {
  const file = openDatabase(join(tempDir(), "data.mdb"), { flush: false });
  const sealed = new SealedDatabase(file, new Sealer([TEST_KEY], "gate"));
  const seen = { ms: 0, faults: 0, evicted: [] };
  const database = new SharedDatabase(sealed, () => seen.faults++);
  afterTest(() => database.close());
  const options = { database, clock: () => seen.ms, onEvict: (key) => seen.evicted.push(key) };
  return { file, sealed, database, seen, store: new TtlStore("s", maxBytes, options) };
}

test("a store holds each key's latest value until it expires, and leaves nothing behind", () => {
  const { file, seen, store } = openStore(2 ** 20);
  const step = fc.tuple(fc.constantFrom("put", "put", "remove", "sweep"), fc.constantFrom("a", "ab", "b c"), fc.nat(9));
  fc.assert(
    fc.property(fc.array(step, { minLength: 10 }), (steps) => {
      const model = new Map();
      for (const [n, [action, key, forMs]] of steps.entries()) {
        store[action](key, n, ++seen.ms + forMs);
        if (action !== "sweep") model.set(key, action === "put" ? [n, seen.ms + forMs] : []);
        for (const [one, [value, untilMs]] of model) expect(store.get(one)).toBe(untilMs > seen.ms ? value : undefined);
      }
      seen.ms += 10;
      store.sweep();
      expect([...file.getKeys()]).toEqual(["s="]);
    }),
    { seed: 3, numRuns: 30 },
  );
  expect(seen).toMatchObject({ faults: 0, evicted: [] });
});

test("a full store drops what expires soonest and says so, even after its totals are lost", () => {
  const { file, seen, store } = openStore(10_000);
  store.put("long", 0, 9000);
  const keys = Array.from({ length: 200 }, (_, n) => {
    if (n === 100) file.removeSync("s=");
    return store.append("run ", n, 1000 + n);
  });
  const kept = store.keys("run ");
  expect([...seen.evicted, ...kept]).toEqual(keys);
  expect([kept.length, store.get("long"), store.keys("run ", keys[198])]).toEqual([23, 0, [keys[199]]]);
});

test("records of version 0.1.0 are read, and expire", () => {
  const { file, sealed, seen, store } = openStore(10_000);
  sealed.putJson("s+run", [0, 100, "halted"]);
  sealed.putJson("s@000000000000", [["run"], 100, 420]);
  sealed.putJson("s#", { first: 0, next: 1, bytes: 420, dueMs: 100 });
  expect(store.get("run")).toBe("halted");
  store.sweep();
  expect(store.get("run")).toBe("halted");
  seen.ms = 100;
  store.sweep();
  expect([...file.getKeys()]).toEqual(["s="]);
});

test("a store reports a damaged record and a failed write, and keeps what it could not write", () => {
  const { file, database, seen, store } = openStore(10_000);
  file.putSync("s+run", Buffer.from("garbage"));
  expect([store.get("run", "halted"), seen.faults]).toEqual(["halted", 1]);
  const transaction = file.transactionSync.bind(file);
  file.transactionSync = (work) =>
    transaction(() => {
      work();
      throw Object.assign(new Error(), { code: "ENOSPC" });
    });
  database.exclusively(() => store.put("other", "halted", 100));
  expect([store.get("other"), store.keys(), seen.faults]).toEqual(["halted", ["run"], 2]);
});

test("the state folder holds no content, even under its seal", async () => {
  const wire = await openWire({ tools: { "*": { writes: "create", idempotency_key: "key" } } });
  const sent = { key: "canary-1234567", member_id: "canary-7654321" };
  await wire.call("pay", sent, data({ claim_id: "canary-99999", claim_status: "canary" }));
  const stored = wire.gate.state.calls
    .read((all) => Array.from(all.keys(""), (key) => `${key} ${all.get(key)}`))
    .join();
  expect(stored).toMatch(/mark\+.*results\+.*values\+/);
  expect(stored).not.toContain("canary");
  const files = readdirSync(wire.dir, { recursive: true }).filter((name) => name.endsWith(".mdb"));
  expect(files.map((name) => readFileSync(join(wire.dir, name), "latin1")).join()).not.toMatch(/canary|claim_id/);
});

const tools = { "*": { read_only: true, entity: ["member_id"] } };
const claim = (member_id, claim_status) => data({ member_id, claim_status });

test("interleaved runs each keep their memory, and none is read again from the start", async () => {
  const claims = await openWire({ tools, gate: { export: false } });
  const billing = await openWire({ tools, gate: { export: false } }, claims);
  const runs = Array.from({ length: 80 }, newTrace);
  const { results } = billing.gate.state;
  const entriesOf = results.entriesOf.bind(results);
  const replayed = [];
  results.entriesOf = (...from) => Array.from(entriesOf(...from), (entry) => (replayed.push(entry), entry));
  for (const run of runs) await claims.call("claims", {}, claim("M-1", "approved"), run);
  for (const run of runs) await billing.call("billing", {}, claim("M-2", "denied"), run);
  for (const run of runs)
    expect(ruleIn(await billing.call("billing", {}, claim("M-1", "denied"), run))).toBe("contradiction");
  expect(replayed).toHaveLength(runs.length);
});

test("where the state cannot be written, the gate says so once and judges on what it remembers", async () => {
  const wire = await openWire({ tools });
  wire.gate.state.calls.read((database) => {
    database.put = () => {
      throw Object.assign(new Error(), { code: "ENOSPC" });
    };
  });
  await wire.call("claims", {}, claim("M-1", "approved"));
  expect(ruleIn(await wire.call("billing", {}, claim("M-1", "denied")))).toBe("contradiction");
  expect(await wire.recorded("state_failed")).toEqual(["true", "true"]);
  expect(wire.logLines.filter((line) => line.includes("shared state failed"))).toHaveLength(1);
});

test("a run whose first results were pushed out is not judged as if it were whole", async () => {
  const first = await openWire({ tools });
  await first.call("claims", {}, claim("M-1", "approved"));
  first.gate.state.results.append("other", {
    value: "x".repeat(2 ** 25),
    size: 1,
    expiresMs: first.time.ms + 7_200_000,
  });
  const second = await openWire({ tools }, first);
  await second.call("billing", {}, claim("M-1", "denied"), first);
  expect(await second.recorded("calibration.memory", "calibration.contradiction")).toEqual(["lost -"]);
});
