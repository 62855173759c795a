import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { loadGateConfig } from "../../src/gate/config.ts";
import { maskCredentials } from "../../src/gate/credentials.ts";
import { hasRepeatedKeys, withMember } from "../../src/gate/mcp/messages.ts";
import { Shelf } from "../../src/gate/state/shelf.ts";
import { createGate, GateRefusal } from "../../src/index.ts";
import { openDatabase } from "../../src/platform/store/database.ts";
import { Sealer } from "../../src/platform/store/sealed-record.ts";
import { configFile } from "../support/cli.ts";
import { cleanUps, newTrace } from "../support/gate/sdk.ts";
import { data, openWire } from "../support/gate/wire.ts";
import { loadTestConfig, tempDir, TEST_KEY } from "../support/pipeline.ts";
import { startSink } from "../support/sink.ts";

test("setting or removing a member of any JSON text changes only that member", () => {
  const key = fc.constantFrom("a", "b", '"}', "\\");
  const object = (values) => fc.dictionary(key, values, { noNullPrototype: true });
  const objects = object(fc.oneof(fc.jsonValue({ maxDepth: 2 }), object(fc.jsonValue({ maxDepth: 2 }))));
  fc.assert(
    fc.property(objects, key, key, fc.constantFrom(0, 1), (value, outer, inner, indent) => {
      const text = JSON.stringify(value, null, indent);
      const { [outer]: held, ...others } = JSON.parse(text);
      const kept = typeof held === "object" && !Array.isArray(held) ? held : {};
      expect(JSON.parse(withMember(text, [outer, inner], "7"))).toEqual({
        ...others,
        [outer]: { ...kept, [inner]: 7 },
      });
      expect(JSON.parse(withMember(text, [outer], undefined))).toEqual(others);
    }),
    { seed: 6, numRuns: 300 },
  );
});

function openShelf(maxBytes) {
  const database = openDatabase(join(tempDir(), "data.mdb"), { flush: false });
  const seen = { ms: 0, faults: 0 };
  const options = {
    database,
    sealer: new Sealer([TEST_KEY], "gate"),
    clock: () => seen.ms,
    onFault: () => seen.faults++,
  };
  return { database, seen, shelf: new Shelf("s", maxBytes, options) };
}

test("JSON with no repeated key is never taken for one that has", () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value, null, 1);
      const twice = `{"a":${text},"a":${text}}`;
      expect([text, twice].map((one) => hasRepeatedKeys(one, JSON.parse(one)))).toEqual([false, true]);
    }),
    { seed: 1 },
  );
});

test("a shelf stays within its size, and what expires leaves the file", async () => {
  const { database, seen, shelf } = openShelf(10_000);
  for (let n = 0; n < 200; n++) shelf.put(`k${n}`, n, 100);
  shelf.put("k190", "again", 200);
  expect([shelf.get("k0"), shelf.get("k199"), shelf.keys().length < 25]).toEqual([undefined, 199, true]);
  seen.ms = 100;
  expect(shelf.get("k199")).toBeUndefined();
  database.removeSync("s#");
  shelf.sweep();
  expect([shelf.keys(), shelf.get("k190"), database.getKeysCount(), seen.faults]).toEqual([["k190"], "again", 3, 0]);
  await database.close();
});

test("appended records keep their order and their bound, and those with no receipt are found", async () => {
  const { database, seen, shelf } = openShelf(50_000);
  for (let n = 0; n < 1000; n++) shelf.append("run", n, 1000 + n);
  const kept = shelf.keys("run").map((key) => shelf.get(key));
  expect([kept.slice(-2), kept.length < 160]).toEqual([[998, 999], true]);
  seen.ms = 5000;
  shelf.removeStrays();
  expect(shelf.keys()).toEqual([]);
  await database.close();
});

test("a shelf reports a damaged record and a failed write, and keeps what it could not write", async () => {
  const { database, seen, shelf } = openShelf(10_000);
  database.putSync("s+run", Buffer.from("garbage"));
  expect([shelf.get("run", "halted"), seen.faults]).toEqual(["halted", 1]);
  database.putSync = () => {
    throw Object.assign(new Error(), { code: "ENOSPC" });
  };
  shelf.exclusively(() => shelf.put("other", "halted", 100));
  expect([shelf.get("other"), seen.faults]).toEqual(["halted", 2]);
  await database.close();
});

test("the state folder holds no content, even under its seal", async () => {
  const wire = await openWire({
    tools: { "*": { writes: "create", idempotency_key: "key" } },
    gate: { shadow_when: "size(flows) > 0" },
  });
  await wire.call(
    "pay",
    { key: "canary-1234567", member_id: "canary-7654321" },
    data({ claim_id: "canary-99999", claim_status: "canary" }),
  );
  const { steps, marks } = wire.gate.state;
  const stored = [
    steps.entriesOf(wire.traceId, 0, 0).map((entry) => steps.read(wire.traceId, entry)),
    marks.keys().map((key) => [key, marks.get(key)]),
  ];
  expect(Object.keys(stored[0][0])).toEqual(["turn", "result", "flow"]);
  expect(stored.map((records) => records.length)).toEqual([1, 1]);
  expect(JSON.stringify(stored)).not.toContain("canary");
  const files = readdirSync(wire.dir, { recursive: true }).filter((name) => /\.(?:mdb|log)$/.test(name));
  expect(files.map((name) => readFileSync(join(wire.dir, name), "latin1")).join()).not.toMatch(/canary|claim_id/);
});

test("the gate and the collector each load the file without the other's variables", async () => {
  const config = {
    tools: { pay: { verify: { http: { url: "https://bank.example/x", headers: { authorization: "${env:BANK}" } } } } },
    gate: { reviewer: { url: "${env:REVIEWER}" } },
  };
  expect(loadGateConfig(configFile(config), { REVIEWER: "http://localhost:1" }).settings.reviewer.mode).toBe("shadow");
  expect(() => loadGateConfig(configFile(config), {})).toThrow(/REVIEWER is not set/);
  await expect(loadTestConfig(config, { env: { BANK: "x" } })).resolves.toHaveProperty("tools");

  const processors = { "calibrate/a": {}, "calibrate/b": { block_when: "true" } };
  expect(() => loadGateConfig(configFile({ processors }), {})).toThrow(/gate.calibrate.*calibrate\/a or calibrate\/b/);
  expect(loadGateConfig(configFile({ processors, gate: { calibrate: "calibrate/b" } }), {}).policy.block).toHaveLength(
    3,
  );
});

test("a wrapped function goes through the same gate", async () => {
  const sink = await startSink();
  cleanUps.push(() => sink.close());
  const tools = { billing: { entity: ["member_id"] }, pay: { irreversible: true } };
  const config = configFile({ tools, gate: { export: { endpoint: sink.url } } });
  const flags = [];
  const confirm = (call) => call.arguments.amount < 100;
  const gate = await createGate({ config, stateDir: tempDir(), confirm, onFlag: (flag) => flags.push(flag) });
  const { traceId, traceparent } = newTrace();
  const inRun = { traceparent: () => traceparent };
  const paid = [];
  const hints = () => ({ data_age_seconds: 9, freshness_horizon_seconds: 10 });
  const claims = gate.wrap("claims", ({ member_id }) => ({ member_id, claim_status: "approved" }), { ...inRun, hints });
  const billing = gate.wrap("billing", async ({ member_id }) => ({ member_id, claim_status: "denied" }), inRun);
  const pay = gate.wrap("pay", ({ amount }, note) => paid.push([amount, note]), inRun);
  const thrown = new RangeError("no");

  await expect(gate.wrap("broken", () => Promise.reject(thrown))()).rejects.toBe(thrown);
  expect(await pay({ amount: 5 }, "extra")).toBe(1);
  await expect(pay({ amount: 500 })).rejects.toMatchObject({ reason: "not_confirmed" });
  expect(await claims({ member_id: "M-1" })).toEqual({ member_id: "M-1", claim_status: "approved" });
  await expect(billing({ member_id: "M-1" })).rejects.toMatchObject({
    action: "withhold",
    rule: "contradiction",
    runId: traceId,
  });
  await expect(pay({ amount: 6 })).rejects.toBeInstanceOf(GateRefusal);
  await gate.close();
  expect([paid, flags]).toEqual([[[5, "extra"]], [{ tool: "claims", tier: "review", rule: "stale" }]]);
  const actions = sink.spans().map(({ name, attributes }) => `${name} ${attributes.get("spanward.gate.action")}`);
  expect(actions.join().replaceAll("execute_tool ", "")).toBe(
    "broken pass,pay pass,pay refuse,claims flag,billing withhold,pay refuse",
  );
});

test.each(["one/two+three==", "one%2Ftwo%2Bthree", "one\\/two+three", "one/two\\u002Bthree"])(
  "a token that is spelled %s is masked, in text and in JSON within JSON",
  (spelling) => {
    const mask = (text) => maskCredentials(text, ["Bearer one/two+three==", "one/two+th", "short"]);
    expect(mask(`short ${spelling}`)).toMatch(/^short \[credential\]=*$/);
    const { text } = JSON.parse(mask(JSON.stringify({ text: `{"seen":"${spelling}"}` })));
    expect(JSON.parse(text).seen).toMatch(/^\[credential\]=*$/);
  },
);

test("masking leaves JSON valid, and leaves the key that tells the scrubber of a password", () => {
  expect(maskCredentials('{"password":1.12345678}', ["12345678", "password"])).toBe('{"password":1.99999999}');
});

test.each([
  ['sid="words-of-ann"', "words-of-ann", "[credential]"],
  ["'words-of-ann'", "words-of-ann", "[credential]"],
  ["a=1; sid=s%3Awords%2Fof", "s:words/of", "[credential]"],
  ["open sesame", "open sesame", "[credential]"],
  ["seen=1700000000.25", 1700000000.25, 9999999999.99],
])("the credential %s is masked as a server reads it, and JSON stays valid", (credential, seen, masked) => {
  expect(JSON.parse(maskCredentials(JSON.stringify({ seen }), [credential]))).toEqual({ seen: masked });
});

test("a token that the server quotes back is not captured", async () => {
  const wire = await openWire({ gate: { capture_content: true } });
  const credential = "Bearer plain-words-of-ann";
  await wire.call("whoami", {}, data({ seen: "it was plain-words-of-ann" }), { credential });
  await wire.request("tools/list", {}, { error: { code: 1, message: "plain-words-of-ann ran out" } }, credential);
  const [call, list] = await wire.spans();
  expect(call.attributes.get("gen_ai.tool.call.result")).toContain("it was [credential]");
  expect(list.statusMessage).toBe("[credential] ran out");
});
